#include "record/claim.h"

#include "base/file.h"
#include "base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

/* Far past any data, because on SMB a lock keeps readers out. */
#define LOCKED_BYTE ((off_t)1 << 62)

static struct flock lock_of_type(short type)
{
    return (struct flock){.l_type = type, .l_start = LOCKED_BYTE, .l_len = 1};
}

static bool is_locked_by_another(int fd)
{
    struct flock lock = lock_of_type(F_WRLCK);
    return fcntl(fd, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

/* A shared lock, as a file that may be renamed need not be writable. Of two who lock it at once, at
 * least one sees the other. On a file system without locks, all succeed. */
bool claim_lock(int fd)
{
    struct flock lock = lock_of_type(F_RDLCK);
    fcntl(fd, F_OFD_SETLK, &lock);
    if (!is_locked_by_another(fd))
        return true;
    lock = lock_of_type(F_UNLCK);
    fcntl(fd, F_OFD_SETLK, &lock);
    return false;
}

bool path_leads_to(const char *path, int fd)
{
    struct stat named, opened;
    return stat(path, &named) == 0 && fstat(fd, &opened) == 0 && named.st_dev == opened.st_dev &&
           named.st_ino == opened.st_ino;
}

/* NFS has only hard links for this, FAT only the flag, and a few file systems have neither. */
bool rename_to_free_name(const char *from, const char *to)
{
    if (renameat2(AT_FDCWD, from, AT_FDCWD, to, RENAME_NOREPLACE) == 0)
        return true;
    if (errno != EINVAL && errno != ENOSYS)
        return false;
    if (link(from, to) == 0) {
        unlink(from);
        return true;
    }
    /* link() looks for the name before it asks the file system. */
    return errno != EEXIST && rename(from, to) == 0;
}

void claim_note(struct claim *claim, const char *path)
{
    struct stat status;
    bool is_file = lstat(path, &status) == 0 && S_ISREG(status.st_mode);
    int fd = is_file ? file_open_regular(path) : -1;
    *claim = (struct claim){string_copy(path), fd, fd >= 0 && is_locked_by_another(fd)};
}

bool claim_take(struct claim *claim)
{
    if (claim->was_busy)
        return false;
    if (access(claim->path, F_OK) < 0)
        claim_vacate(claim);
    return claim->fd < 0 || (claim_lock(claim->fd) && path_leads_to(claim->path, claim->fd));
}

void claim_vacate(struct claim *claim)
{
    descriptor_release(&claim->fd);
    claim->fd = -1;
}

bool claim_fill(const struct claim *claim, const char *from)
{
    return claim->fd < 0 ? rename_to_free_name(from, claim->path) : rename(from, claim->path) == 0;
}

void claim_clear(struct claim *claim)
{
    if (claim->path)
        descriptor_release(&claim->fd);
    free(TAKE(claim->path));
}
