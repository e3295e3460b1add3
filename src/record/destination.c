#include "record/destination.h"

#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

char *destination_expand(const char *pattern, pid_t pid)
{
    struct utsname host = {0};
    uname(&host);
    SCOPED(buffer) path = {0};
    for (const char *at = pattern; *at; at++) {
        bool is_escape = at[0] == '%' && at[1] && strchr("ph%", at[1]);
        at += is_escape;
        if (is_escape && *at == 'p')
            buffer_decimal(&path, (uint64_t)pid);
        else if (is_escape && *at == 'h')
            buffer_puts(&path, host.nodename);
        else
            buffer_append(&path, at, 1);
    }
    return string_copy(buffer_text(&path));
}

static struct error *open_special(struct destination *destination, const struct stat *status)
{
    bool is_stream = S_ISFIFO(status->st_mode) || S_ISSOCK(status->st_mode);
    if (!is_stream) {
        destination->fd = open(destination->name, O_WRONLY | O_CLOEXEC | O_NOCTTY);
        if (destination->fd < 0)
            return error_errno("cannot write %s", destination->name);
    }
    if (is_stream || lseek(destination->fd, 0, SEEK_SET) < 0)
        return error_new("cannot write %s: a recording needs a file, not a pipe or a terminal",
                         destination->name);
    return NULL;
}

static struct error *open_temporary(struct destination *destination)
{
    /* A symbolic link stays, and the file behind it is replaced. */
    destination->target = realpath(destination->name, NULL);
    if (!destination->target)
        destination->target = string_copy(destination->name);
    int directory_length = (int)(path_base_name(destination->target) - destination->target);
    OWNED_MEMORY char *temporary =
        string_format("%.*smemprof.XXXXXX", directory_length, destination->target);
    destination->fd = mkostemp(temporary, O_CLOEXEC);
    if (destination->fd < 0)
        return error_errno("cannot write %s", destination->name);
    destination->temporary = TAKE(temporary);
    return NULL;
}

struct error *destination_open(const char *path, struct destination **out)
{
    OWNED(destination) *destination = NEW(struct destination);
    *destination = (struct destination){.fd = -1, .name = string_copy(path)};
    struct stat status;
    bool exists = stat(path, &status) == 0;
    if (!exists && errno != ENOENT)
        return error_errno("cannot write %s", path);
    TRY(exists && !S_ISREG(status.st_mode) ? open_special(destination, &status)
                                           : open_temporary(destination));
    *out = TAKE(destination);
    return NULL;
}

void destination_free(struct destination *destination)
{
    if (!destination)
        return;
    if (destination->temporary)
        unlink(destination->temporary);
    descriptor_release(&destination->fd);
    free(destination->name);
    free(destination->target);
    free(destination->temporary);
    free(destination);
}

void destination_put_in_place(struct destination *destination)
{
    OWNED_MEMORY char *temporary = TAKE(destination->temporary);
    if (!temporary)
        return;
    OWNED_MEMORY char *old = string_format("%s.old", destination->target);
    struct stat status;
    bool is_worth_keeping = stat(destination->target, &status) == 0 && status.st_size > 0;
    if ((!is_worth_keeping || rename(destination->target, old) == 0) &&
        rename(temporary, destination->target) == 0)
        return;
    warning("cannot replace %s (%s), so the recording goes to %s", destination->name,
            strerror(errno), temporary);
    free(destination->name);
    destination->name = TAKE(temporary);
}
