#include "record/output_file.h"

#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

char *output_file_expand(const char *pattern, pid_t pid)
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

static struct error *open_special(struct output_file *output_file, const struct stat *status)
{
    bool is_stream = S_ISFIFO(status->st_mode) || S_ISSOCK(status->st_mode);
    if (!is_stream) {
        output_file->fd = open(output_file->name, O_WRONLY | O_CLOEXEC | O_NOCTTY);
        if (output_file->fd < 0)
            return error_errno("cannot write %s", output_file->name);
    }
    if (is_stream || lseek(output_file->fd, 0, SEEK_SET) < 0)
        return error_new("cannot write %s: a recording needs a file, not a pipe or a terminal",
                         output_file->name);
    return NULL;
}

static struct error *open_temporary(struct output_file *output_file)
{
    /* A symbolic link stays, and the file behind it is replaced. */
    output_file->target = realpath(output_file->name, NULL);
    if (!output_file->target)
        output_file->target = string_copy(output_file->name);
    int directory_length = (int)(path_base_name(output_file->target) - output_file->target);
    OWNED_MEMORY char *temporary =
        string_format("%.*smemprof.XXXXXX", directory_length, output_file->target);
    output_file->fd = mkostemp(temporary, O_CLOEXEC);
    if (output_file->fd < 0)
        return error_errno("cannot write %s", output_file->name);
    output_file->temporary = TAKE(temporary);
    return NULL;
}

struct error *output_file_open(const char *path, struct output_file **out)
{
    OWNED(output_file) *output_file = NEW(struct output_file);
    *output_file = (struct output_file){.fd = -1, .name = string_copy(path)};
    struct stat status;
    bool exists = stat(path, &status) == 0;
    if (!exists && errno != ENOENT)
        return error_errno("cannot write %s", path);
    TRY(exists && !S_ISREG(status.st_mode) ? open_special(output_file, &status)
                                           : open_temporary(output_file));
    *out = TAKE(output_file);
    return NULL;
}

void output_file_free(struct output_file *output_file)
{
    if (!output_file)
        return;
    if (output_file->temporary)
        unlink(output_file->temporary);
    descriptor_release(&output_file->fd);
    free(output_file->name);
    free(output_file->target);
    free(output_file->temporary);
    free(output_file);
}

void output_file_put_in_place(struct output_file *output_file)
{
    OWNED_MEMORY char *temporary = TAKE(output_file->temporary);
    if (!temporary)
        return;
    OWNED_MEMORY char *old = string_format("%s.old", output_file->target);
    struct stat status;
    bool is_worth_keeping = stat(output_file->target, &status) == 0 && status.st_size > 0;
    if ((!is_worth_keeping || rename(output_file->target, old) == 0) &&
        rename(temporary, output_file->target) == 0)
        return;
    warning("cannot replace %s (%s), so the recording goes to %s", output_file->name,
            strerror(errno), temporary);
    free(output_file->name);
    output_file->name = TAKE(temporary);
}
