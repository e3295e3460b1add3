/* Looks up every file that any command could need for a recording, and warns of those that are
 * missing. An archive that is being written gets each file as it is found. */
#pragma once

#include "resolve/resolved_sample.h"

struct needed_files {
    struct table sampled;       /* binaries */
    uint64_t nameless;          /* samples in code that no file is known for */
    const char *first_nameless; /* their first mapping */
};

struct needed_files needed_files_make(void);
void needed_files_clear(struct needed_files *needed);
struct sample_sink needed_files_sink(struct needed_files *needed);
