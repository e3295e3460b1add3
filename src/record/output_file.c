#include "record/output_file.h"

#include "base/file.h"
#include "perfdata/header.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#define COPY_BYTES (1 << 30)

static char *expand(const char *pattern, pid_t pid)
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
    OWNED_MEMORY char *temporary = path_beside(output_file->target, "memprof.XXXXXX");
    output_file->fd = mkostemp(temporary, O_CLOEXEC);
    if (output_file->fd < 0)
        return error_errno("cannot write %s", output_file->name);
    output_file->temporary = TAKE(temporary);
    claim_lock(output_file->fd);
    return NULL;
}

static bool is_worth_keeping(const struct claim *last)
{
    struct stat status;
    return last->fd >= 0 && fstat(last->fd, &status) == 0 && status.st_size > 0;
}

static struct error *check_replaced_files(const struct output_file *output_file)
{
    TRY(file_check_kind(output_file->name, &recording_kind));
    if (output_file->last.was_busy || !is_worth_keeping(&output_file->last))
        return NULL;
    struct stat status;
    if (stat(output_file->old.path, &status) == 0 && !S_ISREG(status.st_mode))
        return error_usage("cannot keep the last recording as %s, which is not a regular file",
                           output_file->old.path);
    return file_check_kind(output_file->old.path, &recording_kind);
}

/* A symbolic link stays, and the file behind it is replaced. */
static struct error *open_regular(struct output_file *output_file)
{
    bool is_descriptor = false;
    output_file->target = path_follow_links(output_file->name, &is_descriptor);
    if (is_descriptor) {
        if (access(output_file->target, F_OK) < 0)
            return error_new("cannot write %s: its file has no name", output_file->name);
        /* The descriptor stays with the file that is replaced. */
        free(output_file->name);
        output_file->name = string_copy(output_file->target);
    }
    OWNED_MEMORY char *old = string_format("%s.old", output_file->target);
    claim_note(&output_file->last, output_file->target);
    claim_note(&output_file->old, old);
    TRY(check_replaced_files(output_file));
    return open_temporary(output_file);
}

struct error *output_file_open(const char *pattern, pid_t pid, struct output_file **out)
{
    OWNED(output_file) *output_file = NEW(struct output_file);
    *output_file = (struct output_file){.fd = -1, .name = expand(pattern, pid), .pid = pid};
    struct stat status;
    bool is_special = stat(output_file->name, &status) == 0 && !S_ISREG(status.st_mode) &&
                      !S_ISBLK(status.st_mode);
    TRY(is_special ? open_special(output_file, &status) : open_regular(output_file));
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
    claim_clear(&output_file->last);
    claim_clear(&output_file->old);
    free(output_file->name);
    free(output_file->target);
    free(output_file->temporary);
    free(output_file);
}

static struct error *error_in_use(const char *path)
{
    return error_new("another recorder is using %s", path);
}

static struct error *fill(const struct claim *claim, const char *from)
{
    if (claim_fill(claim, from))
        return NULL;
    return errno == EEXIST ? error_in_use(claim->path)
                           : error_errno("cannot replace %s", claim->path);
}

static struct error *keep_last(struct claim *last, struct claim *old)
{
    /* Removing these loses nothing: a symbolic link, or a second name of the last recording. */
    struct stat status;
    bool is_link = lstat(old->path, &status) == 0 && S_ISLNK(status.st_mode);
    if ((is_link || path_leads_to(old->path, last->fd)) && unlink(old->path) == 0)
        claim_vacate(old);
    if (!claim_take(old))
        return error_in_use(old->path);
    TRY(fill(old, last->path));
    claim_vacate(last);
    return NULL;
}

static struct error *replace_last(struct output_file *output_file)
{
    if (!claim_take(&output_file->last))
        return error_in_use(output_file->name);
    TRY(check_replaced_files(output_file));
    if (is_worth_keeping(&output_file->last))
        TRY(keep_last(&output_file->last, &output_file->old));
    return fill(&output_file->last, output_file->temporary);
}

static void set_name(struct output_file *output_file, const char *path)
{
    free(output_file->name);
    free(output_file->target);
    output_file->name = string_copy(path);
    output_file->target = string_copy(path);
}

/* Pids repeat, on other hosts and in containers. If all fails, the temporary name stays. */
static void take_free_name(struct output_file *output_file)
{
    OWNED_MEMORY char *temporary = TAKE(output_file->temporary);
    OWNED_MEMORY char *first = string_format("%s.%d", output_file->target, (int)output_file->pid);
    for (unsigned count = 1;; count++) {
        OWNED_MEMORY char *path =
            count == 1 ? string_copy(first) : string_format("%s.%u", first, count);
        bool is_renamed = rename_to_free_name(temporary, path);
        if (is_renamed || errno != EEXIST) {
            set_name(output_file, is_renamed ? path : temporary);
            return;
        }
    }
}

void output_file_put_in_place(struct output_file *output_file)
{
    if (!output_file->temporary)
        return;
    OWNED(error) *obstacle = replace_last(output_file);
    claim_clear(&output_file->last);
    claim_clear(&output_file->old);
    if (obstacle) {
        take_free_name(output_file);
        warning("this recording goes to %s: %s", output_file->name, obstacle->message);
    }
    free(TAKE(output_file->temporary));
}

/* A removed file cannot be given a name again. */
static struct error *write_copy(struct output_file *output_file)
{
    OWNED_FD int removed = descriptor_take(&output_file->fd);
    TRY(open_temporary(output_file));
    off_t offset = 0;
    for (ssize_t copied = 1; copied;) {
        copied = sendfile(output_file->fd, removed, &offset, COPY_BYTES);
        if (copied < 0)
            return error_errno("cannot write %s", output_file->name);
    }
    if (rename_to_free_name(output_file->temporary, output_file->target))
        free(TAKE(output_file->temporary));
    else
        take_free_name(output_file);
    return NULL;
}

struct error *output_file_find_again(struct output_file *output_file)
{
    if (!output_file->target || path_leads_to(output_file->name, output_file->fd))
        return NULL;
    OWNED_MEMORY char *lost = string_copy(output_file->name);
    OWNED_MEMORY char *self = string_format("/proc/self/fd/%d", output_file->fd);
    OWNED_MEMORY char *path = path_follow_links(self, NULL);
    if (path_leads_to(path, output_file->fd)) {
        set_name(output_file, path);
        warning("%s was moved meanwhile; this recording is now %s", lost, path);
        return NULL;
    }
    OWNED(error) *failure = write_copy(output_file);
    if (failure)
        return error_new("%s was removed meanwhile; %s", lost, failure->message);
    OWNED_MEMORY char *copy = string_copy(output_file->target);
    set_name(output_file, copy);
    warning("%s was removed meanwhile; this recording is written again, as %s", lost, copy);
    return NULL;
}
