#include "base/cpu_list.h"

#include "base/text.h"

#define MAX_CPU 65535

void cpu_list_clear(struct cpu_list *cpus)
{
    vec_clear(&cpus->numbers);
}

bool cpu_list_parse(const char *text, struct cpu_list *cpus)
{
    OWNED_MEMORY char *copy = string_copy(text);
    for (char *rest = copy; rest;) {
        char *to = strsep(&rest, ",");
        const char *from = strsep(&to, "-");
        uint64_t first = 0, last = 0;
        if (!text_to_number(from, &first) || !text_to_number(to ? to : from, &last) ||
            first > last || last > MAX_CPU || cpus->numbers.count > MAX_CPU)
            return false;
        for (uint64_t cpu = first; cpu <= last; cpu++)
            vec_push(&cpus->numbers, (unsigned)cpu);
    }
    return true;
}
