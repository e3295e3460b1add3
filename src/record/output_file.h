/* The file that a recording is written to. It has a temporary name until the command has started,
 * so that a run which fails to start leaves the last recording alone. */
#pragma once

#include "base/error.h"

#include <sys/types.h>

struct output_file {
    int fd;
    char *name;      /* where the user will find it */
    char *target;    /* the name with its links resolved; NULL for a device */
    char *temporary; /* its name until it is put in place */
};

/** Replaces %p with the pid, %h with the host's name and %% with %. The caller frees the result. */
char *output_file_expand(const char *pattern, pid_t pid);
/** Creates an empty, seekable file that only its owner can read. */
struct error *output_file_open(const char *path, struct output_file **out) MUST_CHECK;
/** Removes the file, unless it was put in place. */
void output_file_free(struct output_file *output_file);
DEFINE_OWNED(output_file)

/** Renames what is at the path to PATH.old, and puts the file there. If that cannot be done, the
 *  file keeps its temporary name, with a warning. */
void output_file_put_in_place(struct output_file *output_file);
