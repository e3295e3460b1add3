/* The file that a command was told to write. It appears whole or not at all, whatever fails and
 * whatever signal comes, and takes the place only of an empty file or of one of its own kind.
 *
 * A symbolic link stays, and the file behind it is replaced. Pipes, devices and the names of open
 * descriptors, such as /dev/stdout, are written as they are. For processes with one thread. */
#pragma once

#include "base/error.h"

#include <signal.h>
#include <stdbool.h>
#include <sys/types.h>

struct file_kind {
    const char *name; /* completes "FILE is not ...", as "a pprof profile" does */
    mode_t mode;      /* of a new file, before the umask; one that is replaced keeps its own */
    bool (*matches)(int fd); /* is given a regular file that is not empty, at its start */
};

struct destination {
    int fd; /* write to it; it may be a pipe */
    char *name;
    const struct file_kind *kind;
    char *target;    /* the name with its links followed; NULL if it is written as it is */
    char *temporary; /* the new file's name until the commit, if it has one */
    sigset_t held;   /* the signals that wait while it does */
};

/** Fails if the path leads to a disk, or to a regular file that is neither empty nor of this kind.
 */
struct error *file_check_kind(const char *path, const struct file_kind *kind) MUST_CHECK;

/** Refuses what destination_open() would, without making anything, so that a command can fail
 *  before its work. */
struct error *destination_check(const char *path, const struct file_kind *kind) MUST_CHECK;
/** A NULL path is standard output. Open it late: on file systems without O_TMPFILE, signals that
 *  end the process wait from here until the commit, which they then prevent. */
struct error *destination_open(const char *path, const struct file_kind *kind,
                               struct destination **out) MUST_CHECK;
/** Puts what was written at the path. */
struct error *destination_commit(struct destination *destination) MUST_CHECK;
/** Discards what was not committed. */
void destination_free(struct destination *destination);
DEFINE_OWNED(destination)
