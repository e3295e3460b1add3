#include "binary/jit_map.h"

#include "base/error.h"
#include "base/file.h"

#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* "START SIZE NAME", the numbers in hexadecimal. */
static void add_line(struct jit_map *map, const char *line, struct names *names)
{
    char *after_start = NULL, *after_size = NULL;
    uint64_t start = strtoull(line, &after_start, 16);
    uint64_t size = strtoull(after_start, &after_size, 16);
    const char *name = after_size + strspn(after_size, " \t");
    size_t length = strcspn(name, "\r\n");
    if (start + size > start && name > after_size && length)
        vec_push(
            &map->functions.all,
            (struct symbol){start, size, .raw_name = names_intern_length(names, name, length)});
}

/* Anyone can write to /tmp. Root reads the maps of the users whose programs it profiles. */
static bool is_trusted(int fd)
{
    struct stat status;
    return fstat(fd, &status) == 0 && (!geteuid() || !status.st_uid || status.st_uid == geteuid());
}

void jit_map_load(struct jit_map *map, uint32_t pid, struct names *names)
{
    OWNED_MEMORY char *path = string_format("/tmp/perf-%" PRIu32 ".map", pid);
    *map = (struct jit_map){0};
    OWNED_FD int fd = file_open_regular(path);
    if (fd < 0)
        return;
    SCOPED(buffer) text = {0};
    if (!is_trusted(fd) || !file_read_rest(fd, &text)) {
        warning("%s is another user's or cannot be read, so JIT code has no names", path);
        return;
    }
    char *rest = (char *)buffer_text(&text);
    for (const char *line; (line = strsep(&rest, "\n"));)
        add_line(map, line, names);
    vec_sort_by_key(&map->functions.all);
    uint64_t furthest_end = 0;
    VEC_FOR(function, &map->functions.all) {
        furthest_end = MAX(furthest_end, function->start + function->size);
        function->furthest_end = furthest_end;
    }
}

void jit_map_clear(struct jit_map *map)
{
    symbol_list_clear(&map->functions);
}

const struct symbol *jit_map_find(const struct jit_map *map, uint64_t address)
{
    const struct symbol *all = map->functions.all.items, *found = NULL;
    size_t count = vec_count_up_to(&map->functions.all, address);
    for (; count && all[count - 1].furthest_end > address; count--) {
        const struct symbol *function = &all[count - 1];
        if (address - function->start >= function->size)
            continue;
        if (found && found->raw_name != function->raw_name)
            return NULL;
        found = function;
    }
    return found;
}
