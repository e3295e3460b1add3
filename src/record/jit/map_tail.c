#include "record/jit/map_tail.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/proc_status.h"
#include "base/text.h"
#include "binary/jit_names.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#define HASHED_BYTES 4096
/* stdio writes a multiple of this when its buffer is full. */
#define BLOCK_BYTES 4096
#define READ_BYTES ((size_t)1 << 20)

struct old_map {
    struct inode_key {
        uint64_t device, number;
    } key;
    struct file_mark mark;
    uint64_t modified; /* since the epoch */
    uint64_t seen_ns;
};

/* Nothing in /tmp is followed to another file, and no device is opened. */
static int open_map(int directory, const char *name)
{
    struct stat status;
    if (fstatat(directory, name, &status, AT_SYMLINK_NOFOLLOW) < 0 || !S_ISREG(status.st_mode))
        return -1;
    return openat(directory, name, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW | O_NOCTTY);
}

static struct span read_range(int fd, uint64_t start, size_t size, struct buffer *out)
{
    out->size = 0;
    ssize_t got = pread(fd, buffer_room(out, size), size, (off_t)start);
    return (struct span){out->bytes, got < 0 ? 0 : (size_t)got};
}

static struct file_mark mark_at(int fd, uint64_t size)
{
    SCOPED(buffer) room = {0};
    size_t hashed = MIN(size, HASHED_BYTES);
    struct span bytes = read_range(fd, size - hashed, hashed, &room);
    return (struct file_mark){size, XXH3_64bits(bytes.bytes, bytes.size)};
}

static bool still_has(int fd, struct file_mark mark)
{
    return !mark.size || mark_at(fd, mark.size).hash == mark.hash;
}

static void remember(struct old_maps *old, const struct stat *status, struct file_mark mark,
                     uint64_t seen_ns)
{
    struct inode_key key = {status->st_dev, status->st_ino};
    struct old_map *map = table_insert(&old->by_inode, &key, NULL);
    *map = (struct old_map){key, mark, timespec_ns(status->st_mtim), seen_ns};
}

struct old_maps old_maps_find(void)
{
    struct old_maps old = {TABLE_OF(struct old_map)};
    DIR *directory = opendir(JIT_MAP_DIRECTORY);
    if (!directory)
        return old;
    for (const struct dirent *entry; (entry = readdir(directory));) {
        if (!text_starts_with(entry->d_name, "perf-") || !text_ends_with(entry->d_name, ".map"))
            continue;
        OWNED_FD int fd = open_map(dirfd(directory), entry->d_name);
        struct stat status;
        if (fd >= 0 && fstat(fd, &status) == 0)
            remember(&old, &status, mark_at(fd, (uint64_t)status.st_size), 0);
    }
    closedir(directory);
    return old;
}

void old_maps_clear(struct old_maps *old)
{
    table_clear(&old->by_inode);
}

struct map_tail map_tail_open(struct process_id process)
{
    uint32_t pid = (uint32_t)process.pid, own_pid = process_own_pid(pid);
    OWNED_MEMORY char *path = string_format("/proc/%" PRIu32 "/root" JIT_MAP_DIRECTORY, pid);
    int directory = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (directory < 0)
        directory = open(JIT_MAP_DIRECTORY, O_PATH | O_DIRECTORY | O_CLOEXEC);
    return (struct map_tail){.process = process,
                             .name = string_format(JIT_MAP_NAME, own_pid),
                             .directory = directory,
                             .fd = -1,
                             .started = process.started_ns ? wall_time_of(process.started_ns)
                                                           : process_start_time(pid)};
}

void map_tail_clear(struct map_tail *tail)
{
    descriptor_release(&tail->fd);
    descriptor_release(&tail->directory);
    free(tail->name);
}

/* False while the file is as an earlier process left it. This one may then append to it. */
static bool find_own_part(struct map_tail *tail, struct old_maps *old, const struct stat *status,
                          struct file_times times)
{
    uint64_t size = (uint64_t)status->st_size;
    if (times.modified + times.granularity <= tail->started) {
        remember(old, status, mark_at(tail->fd, size), 0);
        return false;
    }
    const struct old_map *left =
        table_find(&old->by_inode, &(struct inode_key){status->st_dev, status->st_ino});
    /* A process that was running already may have written what was there at the start. */
    bool is_left =
        left && (tail->process.started_ns ? left->seen_ns < tail->process.started_ns
                                          : left->modified + times.granularity <= tail->started);
    if (is_left && left->mark.size == size && left->modified == times.modified)
        return false;
    bool is_appended = is_left && left->mark.size < size && still_has(tail->fd, left->mark);
    tail->mark = is_appended ? left->mark : (struct file_mark){0};
    return true;
}

/* A map that starts over with the same line is a dump of all the code that there is. */
static void note_first_line(struct map_tail *tail, struct span text)
{
    const uint8_t *end = memchr(text.bytes, '\n', text.size);
    uint64_t hash = XXH3_64bits(text.bytes, (size_t)(end - text.bytes));
    tail->is_dump = hash == tail->first_line;
    tail->first_line = hash;
}

static void read_lines(struct map_tail *tail, uint64_t size, uint64_t by_ns, struct jit_map *map)
{
    SCOPED(buffer) room = {0};
    struct span last = read_range(tail->fd, size - 1, 1, &room);
    bool was_buffered = tail->is_buffered, has_read = false;
    tail->is_buffered = size % BLOCK_BYTES == 0 || (last.size && last.bytes[0] != '\n');
    for (uint64_t at = tail->mark.size; at < size;) {
        struct span text = read_range(tail->fd, at, MIN(size - at, READ_BYTES), &room);
        const uint8_t *end = memrchr(text.bytes, '\n', text.size);
        if (!end && text.size < READ_BYTES)
            break;
        if (end) {
            text.size = (size_t)(end + 1 - text.bytes);
            if (!at)
                note_first_line(tail, text);
            /* Lines that are written in bulk tell of any time since the last such write. */
            bool is_bulk = was_buffered || tail->is_buffered || tail->is_dump;
            uint64_t after_ns = is_bulk ? tail->grown_after_ns : tail->polled_ns;
            jit_map_parse(map, text, (struct time_bounds){MIN(after_ns, by_ns), by_ns});
        }
        at += text.size;
        tail->mark.size = at;
        has_read = true;
    }
    tail->mark = mark_at(tail->fd, tail->mark.size);
    if (has_read)
        tail->grown_after_ns = tail->polled_ns;
}

static void read_growth(struct map_tail *tail, struct old_maps *old, struct jit_map *map)
{
    struct stat status;
    if (tail->fd < 0 || tail->is_refused || fstat(tail->fd, &status) < 0)
        return;
    uint64_t size = (uint64_t)status.st_size;
    if (size == tail->seen_size && timespec_ns(status.st_ctim) == tail->seen_changed)
        return;
    struct file_times times = file_times_of(tail->fd);
    uint64_t now = clock_now_ns(), wall = wall_time_of(now);
    uint64_t age = wall - MIN(wall, times.changed + times.granularity);
    /* Another write in the same tick may leave the times as they are. */
    tail->seen_changed = age ? timespec_ns(status.st_ctim) : 0;
    tail->seen_size = size;
    tail->is_own = tail->is_own || find_own_part(tail, old, &status, times);
    if (!tail->is_own)
        return;
    if (size < tail->mark.size || !still_has(tail->fd, tail->mark))
        tail->mark = (struct file_mark){0};
    if (size == tail->mark.size)
        return;
    read_lines(tail, size, now - MIN(age, now), map);
    remember(old, &status, tail->mark, now);
}

static bool is_replaced(const struct map_tail *tail)
{
    struct stat named, opened;
    return fstatat(tail->directory, tail->name, &named, AT_SYMLINK_NOFOLLOW) == 0 &&
           (tail->fd < 0 || fstat(tail->fd, &opened) < 0 || named.st_ino != opened.st_ino);
}

void map_tail_poll(struct map_tail *tail, struct old_maps *old, struct jit_map *map)
{
    uint64_t now = clock_now_ns();
    read_growth(tail, old, map);
    if (is_replaced(tail)) {
        descriptor_release(&tail->fd);
        errno = 0;
        tail->fd = open_map(tail->directory, tail->name);
        tail->is_refused = errno != ENOENT && !jit_map_is_trusted(tail->fd);
        tail->is_own = false;
        tail->mark = (struct file_mark){0};
        tail->seen_size = tail->seen_changed = 0;
        read_growth(tail, old, map);
    }
    tail->polled_ns = now;
}

void map_tail_finish(struct map_tail *tail, struct old_maps *old, struct jit_map *map,
                     struct notes *notes)
{
    map_tail_poll(tail, old, map);
    if (tail->is_refused)
        notes_warn(notes,
                   JIT_MAP_DIRECTORY "/%s is another user's, a link or cannot be read, so JIT "
                                     "code has no names",
                   tail->name);
    if (!tail->is_own || tail->seen_size <= tail->mark.size)
        return;
    SCOPED(buffer) room = {0};
    struct span rest = read_range(tail->fd, tail->mark.size,
                                  MIN(tail->seen_size - tail->mark.size, READ_BYTES), &room);
    jit_map_parse(map, rest, (struct time_bounds){tail->grown_after_ns, clock_now_ns()});
    notes_warn(notes,
               JIT_MAP_DIRECTORY "/%s was cut short at byte %" PRIu64
                                 ", so some JIT code has no name",
               tail->name, tail->seen_size);
}
