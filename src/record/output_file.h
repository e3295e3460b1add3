/* The file that a recording is written to. It has a temporary name until the command has started,
 * so that a run which fails to start leaves the last recording alone. It replaces only an empty
 * file or a recording, and none that another recorder is using. */
#pragma once

#include "base/error.h"
#include "record/claim.h"

#include <sys/types.h>

struct output_file {
    int fd;
    char *name;             /* where the user will find it */
    char *target;           /* the name with its links followed; NULL for a device */
    char *temporary;        /* its name until it is put in place */
    struct claim last, old; /* of PATH and PATH.old, until then */
    pid_t pid;
};

/** Creates an empty, seekable file that only its owner can read, at the pattern with %p as the pid,
 * %h as the host's name and %% as %. Other recorders leave it alone until it is freed. */
struct error *output_file_open(const char *pattern, pid_t pid, struct output_file **out) MUST_CHECK;
/** Removes the file, unless it was put in place. */
void output_file_free(struct output_file *output_file);
DEFINE_OWNED(output_file)

/** Renames the recording at the path to PATH.old, and puts the file there. If that cannot be done,
 *  the file becomes PATH.PID, with a warning. */
void output_file_put_in_place(struct output_file *output_file);
/** Makes `name` true of the finished file, with a warning, if that was moved or removed. */
struct error *output_file_find_again(struct output_file *output_file) MUST_CHECK;
