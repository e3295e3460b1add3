#include "binary/store.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/file.h"
#include "base/file_times.h"
#include "base/text.h"
#include "base/vec.h"
#include "binary/nearby_recordings.h"
#include "binary/pins.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define DEFAULT_LIMIT_MB 2048
/* Under the limit too, the pins of deleted recordings go once in this many recordings.
 */
#define PINS_BETWEEN_SURVEYS 512
/* What only saves time may take at most one part in this many of a disk's free space. */
#define FREE_SPACE_PARTS 4

struct store {
    char *directory; /* NULL without a home */
    uint64_t limit;
    struct pins *pins; /* NULL if it serves no recording */
    bool has_pinned, has_warned;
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
    if (!store)
        return;
    pins_free(store->pins);
    free(store->directory);
    free(store);
}

void store_serve(struct store *store, int recording_fd)
{
    pins_free(store->pins);
    store->pins = pins_new(recording_fd);
}

void store_pin(struct store *store, const struct file_identity *identity)
{
    if (!store->pins)
        return;
    pins_add(store->pins, identity);
    OWNED_MEMORY char *path = store->has_pinned ? NULL : store_path(store, identity, STORE_BINARY);
    store->has_pinned |= path && access(path, F_OK) == 0;
}

void store_save_pins(struct store *store)
{
    if (store->has_pinned)
        pins_save(store->pins);
}

const char *store_directory(const struct store *store)
{
    return store->directory;
}

/* The first binary with a build id gets that as its name, and one with other code its checksum too.
 */
static char *path_of(const struct store *store, const struct file_identity *identity,
                     enum store_role role, bool has_checksum)
{
    static const char *const suffixes[] = {
        [STORE_BINARY] = "", [STORE_DEBUG_FILE] = ".debug", [STORE_PACKAGE] = PACKAGE_SUFFIX};
    struct pin_name name = pin_name_of(identity);
    return has_checksum ? string_format("%s/%s.%04x%s", store->directory, name.text,
                                        identity->code_checksum, suffixes[role])
                        : string_format("%s/%s%s", store->directory, name.text, suffixes[role]);
}

char *store_path(const struct store *store, const struct file_identity *identity,
                 enum store_role role)
{
    if (!store->directory || identity->kind == IDENTITY_NONE)
        return NULL;
    OWNED_MEMORY char *variant = path_of(store, identity, STORE_BINARY, true);
    return path_of(store, identity, role, identity->code_checksum && access(variant, F_OK) == 0);
}

static char *path_to_keep_at(const struct store *store, const struct file_identity *identity,
                             enum store_role role)
{
    OWNED_MEMORY char *path = store_path(store, identity, role);
    OWNED(elf_file) *kept =
        path && role == STORE_BINARY && identity->code_checksum ? elf_file_open(path) : NULL;
    bool is_taken =
        kept && elf_file_is_whole(kept) && elf_file_code_checksum(kept) != identity->code_checksum;
    return is_taken ? path_of(store, identity, role, true) : TAKE(path);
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
    OWNED_MEMORY char *path = path_to_keep_at(store, identity, role);
    if (!path) {
        warn_once(store, "neither XDG_CACHE_HOME nor HOME is set");
        return;
    }
    /* First, so that no other recorder removes the entry in between. */
    store->has_pinned = store->pins != NULL;
    store_pin(store, identity);
    store_save_pins(store);
    struct stat status;
    /* A stripped file has the build id of its original; the larger one knows more. */
    if (stat(path, &status) == 0 && (uint64_t)status.st_size >= contents.size)
        utimensat(AT_FDCWD, path, NULL, 0);
    else if (contents.size > store->limit)
        warn_once(store, "one is larger than MEMPROF_STORE_MB");
    else if (!directory_create(store->directory) ||
             !file_replace(path, contents.bytes, contents.size))
        warn_once(store, strerror(errno));
}

struct entry {
    bool was_pinned; /* by a recording that is gone */
    struct timespec used;
    uint64_t size;
    char *name;
};

struct entries {
    VEC(struct entry) evictable;
    uint64_t total, in_sections;
};

static void entries_clear(struct entries *entries)
{
    VEC_FOR(entry, &entries->evictable)
        free(entry->name);
    vec_clear(&entries->evictable);
}

/* A recording that was never seen may need an entry that nothing has pinned. */
static int least_needed_first(const void *left, const void *right)
{
    const struct entry *a = left, *b = right;
    return a->was_pinned != b->was_pinned ? COMPARE(b->was_pinned, a->was_pinned)
                                          : timespec_compare(a->used, b->used);
}

/* Without pins, only sections are evictable. */
static struct entries list_entries(const struct store *store, const struct table *pins)
{
    struct entries entries = {0};
    DIR *directory = store->directory ? opendir(store->directory) : NULL;
    if (!directory)
        return entries;
    struct stat status;
    for (const struct dirent *item; (item = readdir(directory));) {
        if (fstatat(dirfd(directory), item->d_name, &status, AT_SYMLINK_NOFOLLOW) < 0 ||
            !S_ISREG(status.st_mode))
            continue;
        entries.total += (uint64_t)status.st_size;
        bool is_section = text_starts_with(item->d_name, STORE_SECTION_PREFIX);
        entries.in_sections += is_section ? (uint64_t)status.st_size : 0;
        struct pin_name name = {{0}};
        memcpy(name.text, item->d_name, MIN(strcspn(item->d_name, "."), sizeof name.text));
        const struct pin *pin = pins ? table_find(pins, &name) : NULL;
        if (pins ? !pin || !pin->holds : is_section)
            vec_push(&entries.evictable,
                     (struct entry){pin != NULL, status.st_mtim, (uint64_t)status.st_size,
                                    string_copy(item->d_name)});
    }
    closedir(directory);
    vec_sort(&entries.evictable, least_needed_first);
    return entries;
}

/* Until `left` is within the limit. Returns how many went. */
static size_t remove_entries(const struct store *store, const struct entries *entries,
                             uint64_t *left)
{
    size_t count = 0;
    VEC_FOR(entry, &entries->evictable) {
        OWNED_MEMORY char *path = string_format("%s/%s", store->directory, entry->name);
        if (*left > store->limit && unlink(path) == 0) {
            *left -= entry->size;
            count++;
        }
    }
    return count;
}

bool store_has_room(const struct store *store, uint64_t size)
{
    SCOPED(entries) entries = list_entries(store, NULL);
    struct rlimit file_size; /* a write beyond it would end the process */
    struct statvfs disk;
    return store->directory && size <= store->limit &&
           entries.total - entries.in_sections <= store->limit - size &&
           getrlimit(RLIMIT_FSIZE, &file_size) == 0 && size <= file_size.rlim_cur &&
           directory_create(store->directory) && statvfs(store->directory, &disk) == 0 &&
           size <= (uint64_t)disk.f_bavail * disk.f_frsize / FREE_SPACE_PARTS;
}

void store_evict_sections(const struct store *store)
{
    SCOPED(entries) entries = list_entries(store, NULL);
    uint64_t left = entries.total;
    remove_entries(store, &entries, &left);
}

static double megabytes(uint64_t bytes)
{
    return (double)bytes / (1 << 20);
}

static void evict(const struct store *store)
{
    OWNED_FD int lock = pins_lock();
    if (lock < 0)
        return;
    SCOPED(pin_survey) survey = pins_survey(true);
    SCOPED(entries) entries = list_entries(store, &survey.pins);
    uint64_t left = entries.total, limit_mb = store->limit >> 20;
    size_t count = remove_entries(store, &entries, &left);
    if (count)
        notice("evicted %zu file%s (%.1f MB) that no known recording needs from the store, to keep "
               "its limit of %" PRIu64 " MB",
               count, count == 1 ? "" : "s", megabytes(entries.total - left), limit_mb);
    if (left > store->limit)
        warning("the store %s has %.1f MB and cannot keep its limit of %" PRIu64 " MB, as existing "
                "recordings need all of that; delete some, after `memprof archive` if you want to "
                "keep them, or raise MEMPROF_STORE_MB",
                store->directory, megabytes(left), limit_mb);
}

void store_trim(struct store *store)
{
    store_save_pins(store);
    store_evict_sections(store);
    SCOPED(entries) entries = list_entries(store, NULL);
    bool is_survey_due = pins_count() % PINS_BETWEEN_SURVEYS == PINS_BETWEEN_SURVEYS - 1;
    if (!entries.total || (entries.total <= store->limit && !is_survey_due))
        return;
    SCOPED(pin_survey) survey = pins_survey(false);
    /* What is older than the store was not recorded with it. */
    OWNED_FD int directory = open(store->directory, O_PATH | O_CLOEXEC);
    nearby_recordings_pin(survey.folders.items, survey.folders.count,
                          file_times_of(directory).created);
    evict(store);
}
