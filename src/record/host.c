#include "record/host.h"

#include "base/file.h"
#include "base/text.h"

#include <sys/utsname.h>
#include <unistd.h>

void host_online_cpus(struct cpu_list *cpus)
{
    OWNED_MEMORY char *line = file_first_line("/sys/devices/system/cpu/online");
    if (line && cpu_list_parse(line, cpus))
        return;
    /* A chroot may have no /sys. */
    cpu_list_clear(cpus);
    for (long cpu = 0, count = sysconf(_SC_NPROCESSORS_ONLN); cpu < count; cpu++)
        vec_push(&cpus->numbers, (unsigned)cpu);
}

char *host_proc_field(const char *path, const char *key)
{
    SCOPED(buffer) contents = {0};
    if (!file_read_all(path, &contents))
        return NULL;
    OWNED_MEMORY char *text = string_copy(buffer_text(&contents));
    for (char *rest = text; rest;) {
        const char *line = strsep(&rest, "\n");
        if (!text_starts_with(line, key))
            continue;
        const char *colon = line + strlen(key) + strspn(line + strlen(key), " \t");
        if (*colon == ':')
            return string_copy(colon + 1 + strspn(colon + 1, " \t"));
    }
    return NULL;
}

/* As perf writes it; NULL if it is not known. */
static char *cpuid(void)
{
    char *midr = file_first_line("/sys/devices/system/cpu/cpu0/regs/identification/midr_el1");
    if (midr)
        return midr;
    static const char *const keys[] = {"vendor_id", "cpu family", "model", "stepping"};
    SCOPED(buffer) text = {0};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        OWNED_MEMORY char *value = host_proc_field("/proc/cpuinfo", keys[i]);
        if (!value)
            return NULL;
        buffer_printf(&text, "%s%s", i ? "," : "", value);
    }
    return string_copy(buffer_text(&text));
}

struct recording *host_recording_new(void)
{
    struct recording *recording = recording_new();
    struct utsname names;
    if (uname(&names) == 0)
        recording->arch = string_copy(names.machine);
    return recording;
}

void host_describe(struct recording *recording)
{
    struct utsname names;
    if (uname(&names) == 0) {
        recording->hostname = string_copy(names.nodename);
        recording->os_release = string_copy(names.release);
    }
    recording->cpu_description = host_proc_field("/proc/cpuinfo", "model name");
    recording->cpuid = cpuid();
    recording->cpus_available = (uint32_t)sysconf(_SC_NPROCESSORS_CONF);
    recording->cpus_online = (uint32_t)sysconf(_SC_NPROCESSORS_ONLN);
}
