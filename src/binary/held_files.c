#include "binary/held_files.h"

#include "base/clock.h"
#include "base/table.h"
#include "base/text.h"
#include "binary/locate.h"

#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>
#include <xxhash.h>

#define MAX_HELD 256
#define HOLD_NS (500 * NS_PER_MS)

struct held_file {
    uint32_t tid;
    enum held_kind kind;
    uint64_t name, since_ns;
    int fd;
};

struct seen_file {
    uint64_t key;
};

struct held_files {
    struct table seen;
    char *own_mounts;     /* the name of the namespace; may be NULL */
    pthread_mutex_t lock; /* for the rest */
    VEC(struct held_file) all;
};

struct held_files *held_files_new(void)
{
    struct held_files *held = NEW(struct held_files);
    *held = (struct held_files){TABLE_OF(struct seen_file), link_plain_target("/proc/self/ns/mnt"),
                                .lock = PTHREAD_MUTEX_INITIALIZER};
    return held;
}

void held_files_free(struct held_files *held)
{
    if (!held)
        return;
    VEC_FOR(file, &held->all)
        close(file->fd);
    vec_clear(&held->all);
    table_clear(&held->seen);
    free(held->own_mounts);
    free(held);
}

/* Inside and outside a chroot, a file's paths agree only in their last part. */
static uint64_t name_of(const char *path)
{
    OWNED_MEMORY char *plain = mapping_plain_path(path_base_name(path));
    return XXH3_64bits(plain, strlen(plain));
}

static void hold(struct held_files *held, const char *link, struct held_file file)
{
    file.since_ns = clock_now_ns();
    pthread_mutex_lock(&held->lock);
    file.fd = held->all.count < MAX_HELD ? open(link, O_PATH | O_CLOEXEC) : -1;
    if (file.fd >= 0)
        vec_push(&held->all, file);
    pthread_mutex_unlock(&held->lock);
}

void held_files_add_descriptor(struct held_files *held, uint32_t tid, int fd)
{
    OWNED_MEMORY char *link = string_format("/proc/%" PRIu32 "/fd/%d", tid, fd);
    OWNED_MEMORY char *path = link_plain_target(link);
    if (path)
        hold(held, link, (struct held_file){tid, HELD_FILE, .name = name_of(path)});
}

void held_files_add_container(struct held_files *held, const struct record *record)
{
    const struct mmap_record *mapping = &record->mapping;
    if (!(mapping->protection & PROT_EXEC) || mapping->path[0] != '/' || mapping->path[1] == '/')
        return;
    uint64_t key = XXH3_64bits(mapping->path, strlen(mapping->path));
    key = XXH3_64bits_withSeed(&mapping->identity, sizeof mapping->identity, key);
    key = XXH3_64bits_withSeed(&mapping->inode, sizeof mapping->inode, key);
    if (table_find(&held->seen, &key))
        return;
    uint32_t tid = record->tid;
    OWNED_MEMORY char *root_link = string_format("/proc/%" PRIu32 "/root", tid);
    OWNED_MEMORY char *mounts_link = string_format("/proc/%" PRIu32 "/ns/mnt", tid);
    OWNED_MEMORY char *program_link = string_format("/proc/%" PRIu32 "/exe", tid);
    OWNED_MEMORY char *root = link_plain_target(root_link);
    OWNED_MEMORY char *mounts = link_plain_target(mounts_link);
    OWNED_MEMORY char *program = link_plain_target(program_link);
    if (!root || !mounts || !program || !held->own_mounts)
        return;
    table_insert(&held->seen, &key, NULL);
    if (strcmp(root, "/") == 0 && strcmp(mounts, held->own_mounts) == 0)
        return;
    uint64_t name = name_of(mapping->path);
    hold(held, root_link, (struct held_file){tid, HELD_ROOT, .name = name});
    /* The mounts below the root end with their namespace. */
    if (name_of(program) == name)
        hold(held, program_link, (struct held_file){tid, HELD_FILE, .name = name});
}

int held_files_take(struct held_files *held, const struct record *record, enum held_kind kind)
{
    if (!held)
        return -1;
    uint64_t name = name_of(record->mapping.path);
    int fd = -1;
    pthread_mutex_lock(&held->lock);
    for (size_t i = 0; fd < 0 && i < held->all.count; i++) {
        const struct held_file *file = &held->all.items[i];
        if (file->tid == record->tid && file->kind == kind && file->name == name) {
            fd = file->fd;
            vec_remove(&held->all, i, 1);
        }
    }
    pthread_mutex_unlock(&held->lock);
    return fd;
}

void held_files_expire(struct held_files *held, uint64_t time_ns)
{
    for (;;) {
        /* Closed outside the lock: the last close of an unlinked file frees its blocks. */
        OWNED_FD int fd = -1;
        pthread_mutex_lock(&held->lock);
        if (held->all.count && held->all.items[0].since_ns + HOLD_NS < time_ns) {
            fd = held->all.items[0].fd;
            vec_remove(&held->all, 0, 1);
        }
        pthread_mutex_unlock(&held->lock);
        if (fd < 0)
            return;
    }
}
