/* Runs a recording from start to end: of a command, or of processes that are already running. */
#pragma once

#include "base/error.h"
#include "record/options.h"
#include "record/output_file.h"

struct recorder_outcome {
    int exit_status; /* the command's */
    bool has_failed; /* the recording broke off while the command ran, and a message said why */
    struct output_file *file; /* kept from other recorders until the outcome is cleared */
    const char *path;         /* of a finished recording that has samples to read, or NULL */
};

void recorder_outcome_clear(struct recorder_outcome *outcome);

/** Returns when the command has ended; an error means that it never started. Takes over the
 *  process's signals, so call it while there is one thread. */
struct error *recorder_run(const struct record_options *options, struct recorder_outcome *outcome)
    MUST_CHECK;
