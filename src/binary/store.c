#include "binary/store.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "base/vec.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#define DEFAULT_LIMIT_MB 2048

struct store {
    char *directory; /* NULL without a home */
    uint64_t limit;
    bool has_grown, has_warned;
};

struct store *store_new(void)
{
    struct store *store = NEW(struct store);
    store->directory = cache_path("store");
    const char *limit = getenv("MEMPROF_STORE_MB");
    uint64_t megabytes = DEFAULT_LIMIT_MB;
    if (limit && !text_to_number(limit, &megabytes)) {
        warning("MEMPROF_STORE_MB is not a number; the store's limit stays %d MB",
                DEFAULT_LIMIT_MB);
        megabytes = DEFAULT_LIMIT_MB;
    }
    store->limit = MIN(megabytes, UINT64_MAX >> 20) << 20;
    return store;
}

void store_free(struct store *store)
{
    if (store)
        free(store->directory);
    free(store);
}

const char *store_directory(const struct store *store)
{
    return store->directory;
}

char *store_path(const struct store *store, const struct file_identity *identity,
                 enum store_role role)
{
    if (!store->directory || identity->kind == IDENTITY_NONE)
        return NULL;
    return string_format("%s/%s%s%s", store->directory,
                         identity->kind == IDENTITY_CONTENT_HASH ? "xxh3-" : "",
                         identity_to_text(identity).hex, role == STORE_DEBUG_FILE ? ".debug" : "");
}

struct elf_file *store_open(const struct store *store, const struct file_identity *identity,
                            enum store_role role)
{
    OWNED_MEMORY char *path = store_path(store, identity, role);
    return path ? elf_file_open(path) : NULL;
}

static void warn_once(struct store *store, const char *cause)
{
    if (!store->has_warned)
        warning("cannot keep binaries in %s (%s); report before you rebuild them",
                store->directory ? store->directory : "the store", cause);
    store->has_warned = true;
}

void store_keep(struct store *store, const struct file_identity *identity, enum store_role role,
                struct span contents)
{
    OWNED_MEMORY char *path = store_path(store, identity, role);
    if (!path) {
        warn_once(store, "neither XDG_CACHE_HOME nor HOME is set");
        return;
    }
    struct stat status;
    /* A stripped file has the build id of its original; the larger one knows more. */
    if (stat(path, &status) == 0 && (uint64_t)status.st_size >= contents.size)
        utimensat(AT_FDCWD, path, NULL, 0);
    else if (contents.size > store->limit)
        warn_once(store, "one is larger than MEMPROF_STORE_MB");
    else if (directory_create(store->directory) &&
             file_replace(path, contents.bytes, contents.size))
        store->has_grown = true;
    else
        warn_once(store, strerror(errno));
}

struct entry {
    struct timespec used;
    uint64_t size;
    char *name;
};

static int latest_first(const void *left, const void *right)
{
    const struct entry *a = left, *b = right;
    return timespec_compare(b->used, a->used);
}

void store_trim(struct store *store)
{
    DIR *directory = store->has_grown ? opendir(store->directory) : NULL;
    if (!directory)
        return;
    OWNED_VEC VEC(struct entry) entries = {0};
    struct stat status;
    for (const struct dirent *item; (item = readdir(directory));) {
        if (fstatat(dirfd(directory), item->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
            S_ISREG(status.st_mode))
            vec_push(&entries, (struct entry){status.st_mtim, (uint64_t)status.st_size,
                                              string_copy(item->d_name)});
    }
    vec_sort(&entries, latest_first);
    uint64_t total = 0;
    VEC_FOR(entry, &entries) {
        total += entry->size;
        if (total > store->limit)
            unlinkat(dirfd(directory), entry->name, 0);
        free(entry->name);
    }
    closedir(directory);
}
