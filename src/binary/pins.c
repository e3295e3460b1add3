#include "binary/pins.h"

#include "base/file.h"
#include "base/file_times.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

/* A file of pins is a list of strings, each ended by a zero, and only ever grows. One is a path, a
 * file handle in hexadecimal after its type, or else a pin. */
#define PATH_MARK '/'
#define HANDLE_MARK '@'

/* Whoever has the lock may have been stopped. */
#define LOCK_TRIES 200
#define LOCK_PAUSE_US 5000

struct pins {
    int recording, fd;
    char *path;       /* of the pins; NULL without a home */
    char *saved_path; /* of the recording, or NULL */
    struct table all;
};

union handle {
    struct file_handle head;
    char room[sizeof(struct file_handle) + MAX_HANDLE_SZ];
};

struct pin_name pin_name_of(const struct file_identity *identity)
{
    struct pin_name name = {{0}};
    (void)snprintf(name.text, sizeof name.text, "%s%s",
                   identity->kind == IDENTITY_CONTENT_HASH ? "xxh3-" : "",
                   identity_to_text(identity).hex);
    return name;
}

/* An inode's number is used again, and a device's may change at boot. */
static char *name_of_inode(int fd)
{
    struct stat status = {0};
    fstat(fd, &status);
    uint64_t created = file_times_of(fd).created;
    return string_format("%" PRIx64 "-%" PRIx64, (uint64_t)status.st_ino,
                         created ? created : (uint64_t)status.st_dev);
}

static int lock_directory(int how)
{
    OWNED_MEMORY char *path = cache_path("pins");
    OWNED_FD int fd =
        path && directory_create(path) ? open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
    for (int i = 0; fd >= 0 && i < LOCK_TRIES; i++) {
        if (flock(fd, how | LOCK_NB) == 0 || errno != EWOULDBLOCK)
            return descriptor_take(&fd);
        usleep(LOCK_PAUSE_US);
    }
    return -1;
}

int pins_lock(void)
{
    return lock_directory(LOCK_EX);
}

struct pins *pins_new(int recording_fd)
{
    struct pins *pins = NEW(struct pins);
    OWNED_MEMORY char *inode = name_of_inode(recording_fd);
    OWNED_MEMORY char *name = string_format("pins/%s", inode);
    *pins = (struct pins){fcntl(recording_fd, F_DUPFD_CLOEXEC, 0), -1, cache_path(name),
                          .all = TABLE_OF(struct pin)};
    return pins;
}

void pins_free(struct pins *pins)
{
    if (!pins)
        return;
    descriptor_release(&pins->fd);
    descriptor_release(&pins->recording);
    table_clear(&pins->all);
    free(pins->saved_path);
    free(pins->path);
    free(pins);
}

bool pins_exist(const struct pins *pins)
{
    return pins->path && access(pins->path, F_OK) == 0;
}

void pins_add(struct pins *pins, const struct file_identity *identity)
{
    struct pin_name name = pin_name_of(identity);
    if (identity->kind != IDENTITY_NONE)
        table_insert(&pins->all, &name, NULL);
}

/** A file of pins. The strings are NULL where it has none. */
struct pin_file {
    struct buffer bytes;
    const char *path, *handle;
    VEC(struct pin_name) names;
};

static void pin_file_clear(struct pin_file *file)
{
    buffer_clear(&file->bytes);
    vec_clear(&file->names);
}

static struct pin_file pin_file_read(int fd)
{
    struct pin_file file = {0};
    file_read_rest(fd, &file.bytes);
    const char *text = buffer_text(&file.bytes), *end = text + file.bytes.size;
    for (; text < end; text += strlen(text) + 1) {
        struct pin_name name = {{0}};
        if (text[0] == PATH_MARK)
            file.path = text;
        else if (text[0] == HANDLE_MARK)
            file.handle = text + 1;
        else if (snprintf(name.text, sizeof name.text, "%s", text) > 0)
            vec_push(&file.names, name);
    }
    return file;
}

static void append_handle(int fd, struct buffer *out)
{
    union handle handle = {.head.handle_bytes = MAX_HANDLE_SZ};
    int mount = 0;
    if (name_to_handle_at(fd, "", &handle.head, &mount, AT_EMPTY_PATH) < 0)
        return;
    buffer_printf(out, "%c%x:", HANDLE_MARK, (unsigned)handle.head.handle_type);
    for (unsigned i = 0; i < handle.head.handle_bytes; i++)
        buffer_printf(out, "%02x", handle.head.f_handle[i]);
    buffer_u8(out, 0);
}

static void open_pins(struct pins *pins, struct buffer *news)
{
    pins->fd = open(pins->path, O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    if (pins->fd < 0)
        return;
    flock(pins->fd, LOCK_SH | LOCK_NB);
    SCOPED(pin_file) file = pin_file_read(pins->fd);
    VEC_FOR(name, &file.names)
        ((struct pin *)table_insert(&pins->all, name, NULL))->is_saved = true;
    pins->saved_path = file.path ? string_copy(file.path) : NULL;
    if (!file.handle)
        append_handle(pins->recording, news);
}

void pins_save(struct pins *pins)
{
    if (!pins->path)
        return;
    int lock = lock_directory(LOCK_SH);
    SCOPED(buffer) news = {0};
    if (pins->fd < 0)
        open_pins(pins, &news);
    OWNED_MEMORY char *link = string_format("/proc/self/fd/%d", pins->recording);
    OWNED_MEMORY char *path = realpath(link, NULL);
    if (path && (!pins->saved_path || strcmp(path, pins->saved_path) != 0)) {
        buffer_append(&news, path, strlen(path) + 1);
        free(pins->saved_path);
        pins->saved_path = TAKE(path);
    }
    TABLE_FOR(struct pin, pin, &pins->all) {
        if (!pin->is_saved)
            buffer_append(&news, pin->key.text, strlen(pin->key.text) + 1);
        pin->is_saved = true;
    }
    file_write_all(pins->fd, news.bytes, news.size);
    descriptor_release(&lock);
}

static bool is_recording(int fd, const char *inode)
{
    struct stat status;
    OWNED_MEMORY char *name = name_of_inode(fd);
    return fstat(fd, &status) == 0 && S_ISREG(status.st_mode) && status.st_nlink &&
           strcmp(name, inode) == 0;
}

/* The nearest folder above the path that still exists. */
static char *folder_of(const char *path)
{
    char *folder = string_copy(path);
    do {
        char *slash = strrchr(folder, '/');
        slash[slash == folder] = 0;
    } while (folder[1] && access(folder, F_OK) < 0);
    return folder;
}

/* This finds a file anywhere on its file system, but only for root. */
static int open_by_handle(const char *text, const char *folder)
{
    union handle handle = {0};
    char *digits = NULL;
    handle.head.handle_type = (int)strtoul(text, &digits, 16);
    digits += *digits != 0;
    for (; digits[0] && digits[1] && handle.head.handle_bytes < MAX_HANDLE_SZ; digits += 2)
        handle.head.f_handle[handle.head.handle_bytes++] =
            (uint8_t)strtoul((char[]){digits[0], digits[1], 0}, NULL, 16);
    OWNED_FD int mount = geteuid() ? -1 : open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return mount < 0 ? -1 : open_by_handle_at(mount, &handle.head, O_PATH | O_CLOEXEC);
}

static bool recording_exists(const struct pin_file *file, const char *inode,
                             struct pin_survey *survey)
{
    if (!file->path)
        return false;
    char *folder = folder_of(file->path);
    vec_push(&survey->folders, folder);
    OWNED_FD int fd = open(file->path, O_PATH | O_CLOEXEC);
    if (fd < 0 ? errno != ENOENT && errno != ENOTDIR : is_recording(fd, inode))
        return true;
    OWNED_MEMORY char *old_path = string_format("%s.old", file->path);
    OWNED_FD int old = open(old_path, O_PATH | O_CLOEXEC);
    if (old >= 0 && is_recording(old, inode))
        return true;
    OWNED_FD int moved = file->handle ? open_by_handle(file->handle, folder) : -1;
    return moved >= 0 && is_recording(moved, inode);
}

static DIR *open_directory(void)
{
    OWNED_MEMORY char *path = cache_path("pins");
    return path ? opendir(path) : NULL;
}

size_t pins_count(void)
{
    DIR *directory = open_directory();
    size_t count = 0;
    for (const struct dirent *item; directory && (item = readdir(directory));)
        count += item->d_name[0] != '.';
    if (directory)
        closedir(directory);
    return count;
}

struct pin_survey pins_survey(bool forgets)
{
    struct pin_survey survey = {.pins = TABLE_OF(struct pin)};
    DIR *directory = open_directory();
    for (const struct dirent *item; directory && (item = readdir(directory));) {
        if (item->d_name[0] == '.')
            continue;
        OWNED_FD int fd = openat(dirfd(directory), item->d_name, O_RDWR | O_CLOEXEC | O_NONBLOCK);
        SCOPED(pin_file) file = pin_file_read(fd);
        bool holds = recording_exists(&file, item->d_name, &survey) ||
                     (forgets && flock(fd, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK);
        VEC_FOR(name, &file.names)
            ((struct pin *)table_insert(&survey.pins, name, NULL))->holds |= holds;
        if (forgets && !holds)
            unlinkat(dirfd(directory), item->d_name, 0);
    }
    if (directory)
        closedir(directory);
    return survey;
}

void pin_survey_clear(struct pin_survey *survey)
{
    table_clear(&survey->pins);
    VEC_FOR(folder, &survey->folders)
        free(*folder);
    vec_clear(&survey->folders);
}
