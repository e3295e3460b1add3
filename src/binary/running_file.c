#include "binary/running_file.h"

#include "base/clock.h"
#include "base/file.h"
#include "binary/locate.h"

#include <inttypes.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

enum place {
    PLACE_PROGRAM,
    PLACE_MAPPING,
    PLACE_ROOT,
    PLACE_PATH,
    PLACE_COUNT,
};

static char *path_of(enum place place, uint32_t pid, const struct mmap_record *mapping)
{
    switch (place) {
    case PLACE_PROGRAM:
        return string_format("/proc/%" PRIu32 "/exe", pid);
    case PLACE_MAPPING:
        return string_format("/proc/%" PRIu32 "/map_files/%" PRIx64 "-%" PRIx64, pid,
                             mapping->start, mapping->start + mapping->size);
    case PLACE_ROOT:
        return string_format("/proc/%" PRIu32 "/root%s", pid, mapping->path);
    default:
        return string_copy(mapping->path);
    }
}

struct elf_file *running_file_identified(uint32_t pid, const struct mmap_record *mapping)
{
    struct elf_file *file = NULL;
    for (enum place place = 0; !file && place < PLACE_COUNT; place++) {
        OWNED_MEMORY char *path = path_of(place, pid, mapping);
        file = elf_file_keep_if(elf_file_open(path), &mapping->identity);
    }
    return file;
}

/* By now the links in /proc may lead to a later mapping or program. */
static bool leads_to(const char *link, const struct mmap_record *mapping)
{
    char target[PATH_MAX] = "";
    if (readlink(link, target, sizeof target - 1) < 0)
        return false;
    OWNED_MEMORY char *linked = mapping_plain_path(target);
    OWNED_MEMORY char *wanted = mapping_plain_path(mapping->path);
    return strcmp(linked, wanted) == 0;
}

struct running_file running_file_open(uint32_t pid, const struct mmap_record *mapping)
{
    struct running_file file = {.fd = -1};
    for (enum place place = 0; file.fd < 0 && place < PLACE_COUNT; place++) {
        OWNED_MEMORY char *path = path_of(place, pid, mapping);
        bool is_link = place == PLACE_PROGRAM || place == PLACE_MAPPING;
        if (is_link && !leads_to(path, mapping))
            continue;
        /* Only root may open the link of a mapping, but its owner may read it. */
        file.is_mapped |= is_link;
        OWNED_FD int fd = file_open_regular(path);
        if (fd >= 0 && inode_likeness(fd, &mapping->inode) != LIKENESS_CHANGED) {
            file.times = file_times_of(fd);
            file.is_program = place == PLACE_PROGRAM;
            file.fd = descriptor_take(&fd);
        }
    }
    return file;
}

void running_file_clear(struct running_file *file)
{
    descriptor_release(&file->fd);
}

bool running_file_is_intact(const struct running_file *file, uint64_t mapped_ns)
{
    struct file_times times = file_times_of(file->fd);
    uint64_t now = clock_read_ns(CLOCK_REALTIME);
    uint64_t mapped = mapped_ns ? wall_time_of(mapped_ns) : now;
    if (times.changed + times.granularity <= mapped)
        return true;
    /* A change in the same tick came first if the process is still using the file. */
    if (!file->is_mapped || times.changed <= mapped)
        return file->is_mapped;
    /* A file server's clock may be ahead. */
    if (file->is_program)
        return times.modified <= mapped || times.modified > now;
    /* Removing a file changes its ctime too. */
    struct stat status;
    return times.modified <= mapped && fstat(file->fd, &status) == 0 && !status.st_nlink;
}

uint64_t running_file_version(const struct running_file *file)
{
    const struct file_times *times = &file->times;
    return times->changed + times->granularity <= clock_read_ns(CLOCK_REALTIME) ? times->changed
                                                                                : 0;
}
