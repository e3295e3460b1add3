#include "record/output.h"

#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

char *output_expand(const char *pattern, pid_t pid)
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

static struct error *open_special(struct output *output, const struct stat *status)
{
    bool is_stream = S_ISFIFO(status->st_mode) || S_ISSOCK(status->st_mode);
    if (!is_stream) {
        output->fd = open(output->name, O_WRONLY | O_CLOEXEC | O_NOCTTY);
        if (output->fd < 0)
            return error_errno("cannot write %s", output->name);
    }
    if (is_stream || lseek(output->fd, 0, SEEK_SET) < 0)
        return error_new("cannot write %s: a recording needs a file, not a pipe or a terminal",
                         output->name);
    return NULL;
}

static struct error *open_temporary(struct output *output)
{
    /* A symbolic link stays, and the file behind it is replaced. */
    output->target = realpath(output->name, NULL);
    if (!output->target)
        output->target = string_copy(output->name);
    int directory_length = (int)(path_base_name(output->target) - output->target);
    OWNED_MEMORY char *temporary =
        string_format("%.*smemprof.XXXXXX", directory_length, output->target);
    output->fd = mkostemp(temporary, O_CLOEXEC);
    if (output->fd < 0)
        return error_errno("cannot write %s", output->name);
    output->temporary = TAKE(temporary);
    return NULL;
}

struct error *output_open(const char *path, struct output **out)
{
    OWNED(output) *output = NEW(struct output);
    *output = (struct output){.fd = -1, .name = string_copy(path)};
    struct stat status;
    bool exists = stat(path, &status) == 0;
    if (!exists && errno != ENOENT)
        return error_errno("cannot write %s", path);
    TRY(exists && !S_ISREG(status.st_mode) ? open_special(output, &status)
                                           : open_temporary(output));
    *out = TAKE(output);
    return NULL;
}

void output_free(struct output *output)
{
    if (!output)
        return;
    if (output->temporary)
        unlink(output->temporary);
    descriptor_release(&output->fd);
    free(output->name);
    free(output->target);
    free(output->temporary);
    free(output);
}

void output_put_in_place(struct output *output)
{
    OWNED_MEMORY char *temporary = TAKE(output->temporary);
    if (!temporary)
        return;
    OWNED_MEMORY char *old = string_format("%s.old", output->target);
    struct stat status;
    bool is_worth_keeping = stat(output->target, &status) == 0 && status.st_size > 0;
    if ((!is_worth_keeping || rename(output->target, old) == 0) &&
        rename(temporary, output->target) == 0)
        return;
    warning("cannot replace %s (%s), so the recording goes to %s", output->name, strerror(errno),
            temporary);
    free(output->name);
    output->name = TAKE(temporary);
}
