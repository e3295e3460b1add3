/* The one driver that reads. Each record of a recording goes through the same stages, in time
 * order: the machine follows mappings and threads, the completer adds what the recorder did not,
 * and each sample then goes through the filter to the command's sink. */
#pragma once

#include "analyze/filter/filter.h"
#include "analyze/overview.h"
#include "auxtrace/itrace.h"

/** What the output says of itself. What it has no place for becomes a warning. */
enum heading {
    HEADING_TEXT,
    HEADING_DOCUMENT, /* JSON or a page: it has the notes, but is not read at once */
    HEADING_NONE,
};

/** Strings are borrowed. */
struct replay_options {
    VEC(const char *) paths; /* none for the default file */
    const char *symfs;
    struct kernel_files kernel_files;
    struct archive_writer *copy; /* gets the one recording, and each file that is found for it */
    struct itrace itrace;
    struct filter filter;
    struct stack_options stacks;
    struct wrapper_globs wrappers;
    bool cost_is_weight;
    bool hides_progress;
    bool hides_arguments; /* the overview's commands name the program alone */
    enum heading heading;
};

void replay_options_clear(struct replay_options *options);

/** Passes each sample that the filter keeps to the sink, one recording after another, and fills
 *  in the overview. Those of one recording come in time order. */
struct error *replay_run(struct replay_options *options, struct names *names,
                         struct sample_sink sink, struct overview *overview) MUST_CHECK;
