/* The driver for reading: recordings in, named samples out. */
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
};

void replay_options_clear(struct replay_options *options);

/** Passes each sample that the filter keeps to the sink, one recording after another, and fills
 *  in the overview. They come in time order unless the sink ignores time. */
struct error *replay_run(struct replay_options *options, struct names *names,
                         struct sample_sink sink, struct overview *overview) MUST_CHECK;
