/* The file that a recording goes to. It takes its name only once there is something to record, so
 * that a run which fails to start leaves the last recording alone. */
#pragma once

#include "base/error.h"

#include <sys/types.h>

struct destination {
    int fd;
    char *name;      /* where the user will find it */
    char *target;    /* the name with its links resolved; NULL for a device */
    char *temporary; /* its name until it is put in place */
};

/** Replaces %p with the pid, %h with the host's name and %% with %. The caller frees the result. */
char *destination_expand(const char *pattern, pid_t pid);
/** Creates an empty, seekable file that only its owner can read. */
struct error *destination_open(const char *path, struct destination **out) MUST_CHECK;
/** Removes the file, unless it was put in place. */
void destination_free(struct destination *destination);
DEFINE_OWNED(destination)

/** Renames what is at the path to PATH.old, and puts the file there. If that cannot be done, the
 *  file keeps its temporary name, with a warning. */
void destination_put_in_place(struct destination *destination);
