#include "base/destination.h"

#include "base/clock.h"
#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#define ACL_ATTRIBUTE "system.posix_acl_access"

struct error *file_check_kind(const char *path, const struct file_kind *kind)
{
    struct stat status;
    if (stat(path, &status) < 0)
        return errno == ENOENT ? NULL : error_errno("cannot write %s", path);
    if (S_ISBLK(status.st_mode))
        return error_usage("%s is a disk, so it is not overwritten", path);
    if (!S_ISREG(status.st_mode) || !status.st_size)
        return NULL;
    OWNED_FD int fd = file_open_regular(path);
    if (fd < 0)
        return error_errno("cannot tell whether %s is %s, so it is not replaced", path, kind->name);
    if (kind->matches(fd))
        return NULL;
    return error_usage("%s is not %s, so it is not replaced; remove it, or choose another name "
                       "with -o",
                       path, kind->name);
}

/* NULL if the path is written as it is. */
static char *find_target(const char *path)
{
    struct stat status;
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode) && !S_ISBLK(status.st_mode))
        return NULL;
    bool is_descriptor = false;
    OWNED_MEMORY char *target = path_follow_links(path, &is_descriptor);
    return is_descriptor ? NULL : TAKE(target);
}

struct error *destination_check(const char *path, const struct file_kind *kind)
{
    OWNED_MEMORY char *target = path ? find_target(path) : NULL;
    if (!target)
        return NULL;
    TRY(file_check_kind(path, kind));
    if (access(target, W_OK) < 0 && errno != ENOENT)
        return error_errno("cannot write %s", path);
    OWNED_MEMORY char *directory = path_beside(target, ".");
    if (access(directory, W_OK) < 0)
        return error_errno("cannot write %s: cannot make a file in its directory", path);
    return NULL;
}

/* Holds the signals that would end the process and leave the file behind. */
static void choose_temporary_name(struct destination *destination)
{
    sigset_t blocked;
    sigprocmask(SIG_BLOCK, NULL, &blocked);
    sigfillset(&destination->held);
    for (int number = 1; number < NSIG; number++) {
        struct sigaction action;
        bool is_harmless = number == SIGCHLD || number == SIGCONT || number == SIGURG ||
                           number == SIGWINCH || number == SIGTSTP || number == SIGTTIN ||
                           number == SIGTTOU;
        if (is_harmless || sigismember(&blocked, number) || sigaction(number, NULL, &action) < 0 ||
            action.sa_handler != SIG_DFL)
            sigdelset(&destination->held, number);
    }
    sigprocmask(SIG_BLOCK, &destination->held, NULL);
    OWNED_MEMORY char *name = string_format(".memprof.%d.%" PRIx64, (int)getpid(), clock_now_ns());
    destination->temporary = path_beside(destination->target, name);
}

static bool is_interrupted(const struct destination *destination)
{
    sigset_t pending;
    sigpending(&pending);
    for (int number = 1; number < NSIG; number++) {
        if (sigismember(&pending, number) == 1 && sigismember(&destination->held, number) == 1)
            return true;
    }
    return false;
}

/* A file without a name leaves nothing behind even after SIGKILL. It gets one through /proc. */
static int create_file(struct destination *destination, mode_t mode)
{
    OWNED_MEMORY char *directory = path_beside(destination->target, ".");
    int fd = access("/proc/self/fd", X_OK) == 0
                 ? open(directory, O_TMPFILE | O_WRONLY | O_CLOEXEC, mode)
                 : -1;
    if (fd >= 0)
        return fd;
    choose_temporary_name(destination);
    return open(destination->temporary, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, mode);
}

/* As far as the file system and our rights allow. The group's rights go to no other group. */
static void copy_permissions(int fd, const char *path, const struct stat *status)
{
    bool has_group = fchown(fd, status->st_uid, status->st_gid) == 0 ||
                     fchown(fd, (uid_t)-1, status->st_gid) == 0;
    OWNED_MEMORY char *acl = allocate(XATTR_SIZE_MAX, 1);
    ssize_t size = getxattr(path, ACL_ATTRIBUTE, acl, XATTR_SIZE_MAX);
    if (size > 0)
        fsetxattr(fd, ACL_ATTRIBUTE, acl, (size_t)size, 0);
    else
        fremovexattr(fd, ACL_ATTRIBUTE);
    mode_t mode = status->st_mode & ACCESSPERMS;
    fchmod(fd, has_group ? mode : (mode & ~(mode_t)S_IRWXG) | (mode & S_IRWXO) << 3);
}

static int open_descriptor(struct destination *destination)
{
    if (!destination->target)
        return open(destination->name, O_WRONLY | O_APPEND | O_NOCTTY | O_CLOEXEC);
    struct stat status;
    bool exists = stat(destination->target, &status) == 0;
    int fd = create_file(destination, exists ? S_IRUSR | S_IWUSR : destination->kind->mode);
    if (fd >= 0 && exists)
        copy_permissions(fd, destination->target, &status);
    return fd;
}

struct error *destination_open(const char *path, const struct file_kind *kind,
                               struct destination **out)
{
    TRY(destination_check(path, kind));
    OWNED(destination) *destination = NEW(struct destination);
    destination->name = string_copy(path ? path : "the output");
    destination->kind = kind;
    destination->target = path ? find_target(path) : NULL;
    sigemptyset(&destination->held);
    destination->fd = path ? open_descriptor(destination) : dup(STDOUT_FILENO);
    if (destination->fd < 0)
        return error_errno("cannot write %s", destination->name);
    *out = TAKE(destination);
    return NULL;
}

static bool give_name(struct destination *destination)
{
    choose_temporary_name(destination);
    OWNED_MEMORY char *self = string_format("/proc/self/fd/%d", destination->fd);
    return linkat(AT_FDCWD, self, AT_FDCWD, destination->temporary, AT_SYMLINK_FOLLOW) == 0;
}

struct error *destination_commit(struct destination *destination)
{
    if (!destination->target)
        return NULL;
    /* Some file systems report a full disk only now. */
    if (fsync(destination->fd) < 0 && errno != EINVAL)
        return error_errno("cannot write %s", destination->name);
    /* Another file may have come meanwhile. */
    TRY(file_check_kind(destination->name, destination->kind));
    if (is_interrupted(destination))
        return error_new("interrupted, so %s is not written", destination->name);
    if ((!destination->temporary && !give_name(destination)) ||
        rename(destination->temporary, destination->target) < 0)
        return error_errno("cannot write %s", destination->name);
    free(TAKE(destination->temporary));
    return NULL;
}

void destination_free(struct destination *destination)
{
    if (!destination)
        return;
    descriptor_release(&destination->fd);
    if (destination->temporary)
        unlink(destination->temporary);
    sigprocmask(SIG_UNBLOCK, &destination->held, NULL);
    free(destination->name);
    free(destination->target);
    free(destination->temporary);
    free(destination);
}
