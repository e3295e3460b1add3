#include "binary/running_file.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "binary/locate.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <xxhash.h>

#define MAX_DESCRIPTORS_SEARCHED 1024

struct running_mapping running_mapping_open(const struct record *record, struct held_files *held)
{
    struct running_mapping mapping = {record, held_files_take(held, record, HELD_FILE),
                                      .root_fd = held_files_take(held, record, HELD_ROOT)};
    OWNED_MEMORY char *link = string_format("/proc/%" PRIu32 "/root", record->pid);
    if (mapping.root_fd < 0)
        mapping.root_fd = open(link, O_PATH | O_CLOEXEC);
    mapping.root =
        mapping.root_fd < 0 ? string_copy("") : string_format("/proc/self/fd/%d", mapping.root_fd);
    return mapping;
}

void running_mapping_clear(struct running_mapping *mapping)
{
    descriptor_release(&mapping->held_fd);
    descriptor_release(&mapping->root_fd);
    free(TAKE(mapping->root));
}

uint64_t running_mapping_version(const struct running_mapping *mapping,
                                 const struct elf_file *opened)
{
    OWNED_MEMORY char *path = string_format("%s%s", mapping->root, mapping->record->mapping.path);
    struct stat status;
    if (mapping->held_fd >= 0 ? fstat(mapping->held_fd, &status) : stat(path, &status))
        return 0;
    if (opened && (opened->device != status.st_dev || opened->inode != status.st_ino))
        return 0;
    const uint64_t words[] = {status.st_dev, status.st_ino, status.st_size, status.st_ctim.tv_sec,
                              status.st_ctim.tv_nsec};
    return XXH3_64bits(words, sizeof words);
}

/* By now the links in /proc may lead to a later mapping or program. Their paths start at our root,
 * and the mapping's at that of the process. */
static bool leads_to(const char *link, const struct mmap_record *mapping)
{
    OWNED_MEMORY char *linked = link_plain_target(link);
    OWNED_MEMORY char *wanted = mapping_plain_path(mapping->path);
    return linked && text_ends_with(linked, wanted);
}

/* Several memfds may have one name. */
static bool is_file_of(const char *link, const struct mmap_record *mapping)
{
    OWNED_FD int fd = file_open_regular(link);
    if (fd < 0 || mapping->identity.kind == IDENTITY_NONE)
        return fd >= 0 && inode_likeness(fd, &mapping->inode) == LIKENESS_SAME;
    OWNED(elf_file) *file = elf_file_from_fd(fd, NULL);
    return file && elf_file_is(file, &mapping->identity);
}

/* A memfd has no other path. The shared ones are JIT compilers', which map them all the time. */
static char *descriptor_for(const struct record *record)
{
    OWNED_MEMORY char *folder = string_format("/proc/%" PRIu32 "/fd", record->pid);
    DIR *descriptors = record->mapping.flags & MAP_PRIVATE ? opendir(folder) : NULL;
    if (!descriptors)
        return NULL;
    char *found = NULL;
    const struct dirent *item = NULL;
    for (int i = 0; !found && i < MAX_DESCRIPTORS_SEARCHED && (item = readdir(descriptors)); i++) {
        OWNED_MEMORY char *link = string_format("%s/%s", folder, item->d_name);
        if (leads_to(link, &record->mapping) && is_file_of(link, &record->mapping))
            found = TAKE(link);
    }
    closedir(descriptors);
    return found;
}

enum place {
    PLACE_PROGRAM,
    PLACE_MAPPING,
    PLACE_HELD,
    PLACE_ROOT,
    PLACE_PATH,
    PLACE_DESCRIPTOR,
    PLACE_COUNT,
};

/* Takes over the link. */
static char *if_it_leads_to(char *link, const struct mmap_record *mapping)
{
    OWNED_MEMORY char *owned = link;
    return leads_to(link, mapping) ? TAKE(owned) : NULL;
}

/* NULL if the file is not there. */
static char *path_of(enum place place, const struct running_mapping *running)
{
    uint32_t pid = running->record->pid;
    const struct mmap_record *mapping = &running->record->mapping;
    switch (place) {
    case PLACE_PROGRAM:
        return if_it_leads_to(string_format("/proc/%" PRIu32 "/exe", pid), mapping);
    case PLACE_MAPPING:
        return if_it_leads_to(string_format("/proc/%" PRIu32 "/map_files/%" PRIx64 "-%" PRIx64, pid,
                                            mapping->start, mapping->start + mapping->size),
                              mapping);
    case PLACE_HELD:
        return running->held_fd < 0 ? NULL : string_format("/proc/self/fd/%d", running->held_fd);
    case PLACE_ROOT:
        return string_format("%s%s", running->root, mapping->path);
    case PLACE_PATH:
        return string_copy(mapping->path);
    default:
        return descriptor_for(running->record);
    }
}

struct elf_file *running_file_identified(const struct running_mapping *mapping)
{
    struct elf_file *file = NULL;
    for (enum place place = 0; !file && place < PLACE_COUNT; place++) {
        OWNED_MEMORY char *path = path_of(place, mapping);
        if (path)
            file = elf_file_keep_if(elf_file_open(path), &mapping->record->mapping.identity);
    }
    return file;
}

struct running_file running_file_open(const struct running_mapping *mapping)
{
    struct running_file file = {.fd = -1};
    for (enum place place = 0; file.fd < 0 && place < PLACE_COUNT; place++) {
        OWNED_MEMORY char *path = path_of(place, mapping);
        if (!path)
            continue;
        /* Only root may open the link of a mapping, but its owner may read it. */
        file.is_mapped |= place == PLACE_PROGRAM || place == PLACE_MAPPING;
        OWNED_FD int fd = file_open_regular(path);
        if (fd >= 0 && inode_likeness(fd, &mapping->record->mapping.inode) != LIKENESS_CHANGED) {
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
