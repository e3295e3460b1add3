#include "binary/jit_names.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/file.h"
#include "base/proc_status.h"

#include <sys/stat.h>
#include <unistd.h>

/* A process that is told to end with the recording may take this long to write its map. */
#define EXIT_NS (10 * NS_PER_SECOND)

struct jit_names {
    const struct jit_maps *kept;
    const struct search_paths *search;
    struct file_times recorded;
    struct jit_maps found; /* in files */
};

struct jit_names *jit_names_new(const struct jit_maps *kept, const struct search_paths *search,
                                struct file_times recorded)
{
    struct jit_names *names = NEW(struct jit_names);
    *names =
        (struct jit_names){kept && kept->is_kept ? kept : NULL, search, recorded, jit_maps_make()};
    return names;
}

void jit_names_free(struct jit_names *names)
{
    if (names)
        jit_maps_clear(&names->found);
    free(names);
}

bool jit_map_is_trusted(int fd)
{
    struct stat status;
    return fstat(fd, &status) == 0 && (!geteuid() || !status.st_uid || status.st_uid == geteuid());
}

/* What was written after the recording is the same process's only if that ran on. */
static bool is_of_later_process(const struct jit_names *names, struct process_id process, int fd)
{
    struct file_times times = file_times_of(fd);
    uint64_t end = names->recorded.modified;
    if (!end || times.modified <= end)
        return false;
    uint64_t started = process_start_time((uint32_t)process.pid);
    if (started)
        return started > end;
    bool may_have_run_on = names->kept || !process.started_ns;
    return !may_have_run_on || (times.created ? times.created : times.modified) > end + EXIT_NS;
}

static void read_file(const struct jit_names *names, struct process_id process, const char *member,
                      struct buffer *text)
{
    OWNED_MEMORY char *path =
        string_format(JIT_MAP_DIRECTORY "/" JIT_MAP_NAME, (uint32_t)process.pid);
    if (names->search->symfs) {
        OWNED_MEMORY char *given = string_format("%s%s", names->search->symfs, path);
        OWNED_FD int fd = file_open_regular(given);
        if (fd >= 0 && file_read_rest(fd, text))
            return;
    }
    if (names->search->archive) {
        archive_read(names->search->archive, MEMBER_JIT_MAP, member, text);
        return;
    }
    OWNED_FD int fd = file_open_regular(path);
    /* The recorder has passed over whatever was there in its time. */
    if (fd < 0 || (names->kept && file_times_of(fd).modified <= names->recorded.modified))
        return;
    if (is_of_later_process(names, process, fd))
        warning("%s was written after the recording, so JIT code has no names; if it is the "
                "recorded process's, copy it to DIR%s and give --symfs DIR",
                path, path);
    else if (!jit_map_is_trusted(fd) || !file_read_rest(fd, text))
        warning("%s is another user's or cannot be read, so JIT code has no names", path);
}

static const struct jit_map *map_in_file(struct jit_names *names, struct process_id process)
{
    bool is_new = false;
    struct jit_map *map = table_insert(&names->found.all, &process, &is_new);
    if (!is_new)
        return map;
    SCOPED(buffer) text = {0};
    OWNED_MEMORY char *member =
        string_format("%" PRIu64 " %" PRIu64, process.pid, process.started_ns);
    read_file(names, process, member, &text);
    if (text.size)
        archive_add(names->search->copy, MEMBER_JIT_MAP, member,
                    (struct span){text.bytes, text.size});
    if (text.size && text.bytes[text.size - 1] != '\n')
        warning("the JIT map of process %" PRIu64 " is cut short at byte %zu, so some of its code "
                "has no name",
                process.pid, text.size);
    jit_map_parse(map, (struct span){text.bytes, text.size}, AT_ANY_TIME);
    jit_map_sort(map);
    return map;
}

const struct jit_line *jit_names_find(struct jit_names *names, struct process_id process,
                                      uint64_t address, uint64_t time)
{
    if (names->kept) {
        const struct jit_map *map = table_find(&names->kept->all, &process);
        const struct jit_line *line = jit_map_find(map, names->kept, address, time);
        if (line || !map || !map->is_left_running || map->lines.count)
            return line;
    }
    return jit_map_find(map_in_file(names, process), &names->found, address, 0);
}

bool jit_names_may_change(const struct jit_names *names, struct process_id process)
{
    return names->kept && names->kept->all.count && table_find(&names->kept->all, &process);
}
