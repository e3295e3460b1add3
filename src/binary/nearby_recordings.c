#include "binary/nearby_recordings.h"

#include "base/clock.h"
#include "base/file.h"
#include "binary/pins.h"
#include "perfdata/header.h"
#include "perfdata/reader.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

/* Below the folders themselves, and as many again below their parents. */
#define MAX_NAMES 10000

struct seen_folder {
    struct {
        uint64_t device, inode;
    } key;
};

struct search {
    VEC(char *) folders;
    size_t next; /* among them */
    struct table seen;
    size_t names;
    uint64_t since;
};

static struct error *pin_mapping(void *pins, struct record *record)
{
    if (record->kind == RECORD_MMAP)
        pins_add(pins, &record->mapping.identity);
    return NULL;
}

static void pin_recording(const char *path)
{
    OWNED_FD int fd = file_open_regular(path);
    if (fd < 0 || !recording_kind.matches(fd))
        return;
    OWNED(pins) *pins = pins_new(fd);
    if (!pins_exist(pins)) {
        OWNED(reader) *reader = NULL;
        OWNED(error) *error = reader_open_quietly(path, &reader);
        /* perf's files have perf's cache. */
        if (!error && reader_recording(reader)->format_version)
            error_free(reader_run(reader, (struct record_sink){pin_mapping, pins, NULL}));
    }
    pins_save(pins);
}

static void search_folder(struct search *search, const char *folder)
{
    struct stat here, status;
    bool is_new = false;
    if (stat(folder, &here) == 0)
        table_insert(&search->seen, &(struct seen_folder){{here.st_dev, here.st_ino}}, &is_new);
    DIR *directory = is_new ? opendir(folder) : NULL;
    if (!directory)
        return;
    for (const struct dirent *item; search->names < MAX_NAMES && (item = readdir(directory));) {
        search->names++;
        if (fstatat(dirfd(directory), item->d_name, &status,
                    AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT) < 0)
            continue;
        OWNED_MEMORY char *path = string_format("%s/%s", folder[1] ? folder : "", item->d_name);
        if (S_ISDIR(status.st_mode) && item->d_name[0] != '.' && status.st_dev == here.st_dev)
            vec_push(&search->folders, TAKE(path));
        else if (S_ISREG(status.st_mode) && status.st_size && status.st_uid == geteuid() &&
                 timespec_ns(status.st_mtim) >= search->since)
            pin_recording(path);
    }
    closedir(directory);
}

static void search_onward(struct search *search)
{
    for (search->names = 0; search->next < search->folders.count && search->names < MAX_NAMES;)
        search_folder(search, search->folders.items[search->next++]);
    search->next = search->folders.count;
}

void nearby_recordings_pin(char *const *folders, size_t count, uint64_t since)
{
    struct search search = {.seen = TABLE_OF(struct seen_folder), .since = since};
    char *working = getcwd(NULL, 0);
    if (working)
        vec_push(&search.folders, working);
    for (size_t i = 0; i < count; i++)
        vec_push(&search.folders, string_copy(folders[i]));
    size_t roots = search.folders.count;
    search_onward(&search);
    for (size_t i = 0; i < roots; i++) {
        char *parent = string_format("%s/..", search.folders.items[i]);
        vec_push(&search.folders, parent);
    }
    search_onward(&search);
    VEC_FOR(folder, &search.folders)
        free(*folder);
    vec_clear(&search.folders);
    table_clear(&search.seen);
}
