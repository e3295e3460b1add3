#include "base/file.h"

#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <unistd.h>

#define READ_BYTES 65536
#define MAX_LINKS 40 /* as the kernel follows */

bool file_write_all(int fd, const void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t written = TEMP_FAILURE_RETRY(write(fd, (const char *)bytes + done, size - done));
        if (written < 0)
            return false;
        done += (size_t)written;
    }
    return true;
}

bool file_replace(const char *path, const void *bytes, size_t size)
{
    OWNED_MEMORY char *temporary = string_format("%s.XXXXXX", path);
    OWNED_FD int fd = mkostemp(temporary, O_CLOEXEC);
    if (fd < 0)
        return false;
    if (file_write_all(fd, bytes, size) && rename(temporary, path) == 0)
        return true;
    int cause = errno;
    unlink(temporary);
    errno = cause;
    return false;
}

bool file_read_rest(int fd, struct buffer *out)
{
    for (;;) {
        ssize_t got = TEMP_FAILURE_RETRY(read(fd, buffer_room(out, READ_BYTES), READ_BYTES));
        if (got <= 0)
            return got == 0;
        out->size += (size_t)got;
    }
}

bool file_read_all(const char *path, struct buffer *out)
{
    OWNED_FD int fd = open(path, O_RDONLY | O_CLOEXEC);
    return fd >= 0 && file_read_rest(fd, out);
}

char *file_first_line(const char *path)
{
    SCOPED(buffer) contents = {0};
    if (!file_read_all(path, &contents))
        return NULL;
    char *line = string_copy(buffer_text(&contents));
    line[strcspn(line, "\n")] = 0;
    return line;
}

long file_number(const char *path, long otherwise)
{
    OWNED_MEMORY char *line = file_first_line(path);
    char *end = line;
    long number = line ? strtol(line, &end, 10) : 0;
    return end == line ? otherwise : number;
}

int file_open_regular(const char *path)
{
    struct stat status;
    if (stat(path, &status) < 0)
        return -1;
    if (!S_ISREG(status.st_mode)) {
        errno = EINVAL;
        return -1;
    }
    return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

char *path_beside(const char *path, const char *name)
{
    return string_format("%.*s%s", (int)(path_base_name(path) - path), path, name);
}

static bool is_in_proc(const char *path)
{
    OWNED_MEMORY char *directory = path_beside(path, ".");
    struct statfs system;
    return statfs(directory, &system) == 0 && system.f_type == PROC_SUPER_MAGIC;
}

char *path_follow_links(const char *path, bool *is_descriptor)
{
    char *current = string_copy(path);
    for (int i = 0; i < MAX_LINKS; i++) {
        char text[PATH_MAX] = {0};
        if (readlink(current, text, sizeof text - 1) < 0)
            break;
        if (is_descriptor && is_in_proc(current))
            *is_descriptor = true;
        OWNED_MEMORY char *link = current;
        current = text[0] == '/' ? string_copy(text) : path_beside(link, text);
    }
    return current;
}

char *cache_path(const char *name)
{
    const char *cache = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
    if (cache && cache[0] == '/')
        return string_format("%s/memprof/%s", cache, name);
    return home && home[0] == '/' ? string_format("%s/.cache/memprof/%s", home, name) : NULL;
}

bool directory_create(const char *path)
{
    OWNED_MEMORY char *prefix = string_format("%s/", path);
    for (char *slash = strchr(prefix + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = 0;
        if (mkdir(prefix, 0700) < 0 && errno != EEXIST)
            return false;
        *slash = '/';
    }
    return true;
}

const char *temporary_directory(void)
{
    const char *directory = getenv("TMPDIR");
    return directory && directory[0] ? directory : "/tmp";
}
