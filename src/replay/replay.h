/* The one driver that reads. Each record of a recording goes through the same stages, in time
 * order: the machine follows mappings and threads, the completer adds what the recorder did not,
 * and each sample then goes through the filter to the command's sink. */
#pragma once

#include "analyze/filter.h"
#include "analyze/overview.h"

/** Strings are borrowed. */
struct replay_options {
    VEC(const char *) paths; /* none for the default file */
    const char *symfs;
    struct kernel_files kernel_files;
    struct filter filter;
    struct stack_options stacks;
    struct wrapper_globs wrappers;
    bool cost_is_weight;
    bool hides_progress;
    bool warns_of_notes;  /* as the output has no heading for them */
    bool hides_arguments; /* the overview's commands name the program alone */
};

void replay_options_clear(struct replay_options *options);

/** Passes each sample that the filter keeps to the sink, one recording after another, and fills
 *  in the overview. Those of one recording come in time order. */
struct error *replay_run(struct replay_options *options, struct names *names,
                         struct sample_sink sink, struct overview *overview) MUST_CHECK;
