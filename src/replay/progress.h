/* A line on standard error that says how far long work has come. Only a terminal gets it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct progress {
    bool is_wanted, is_shown;
    uint64_t due_ns;
};

struct progress progress_start(bool is_wanted);
/** Erases the line. */
void progress_clear(struct progress *progress);
/** Cheap enough for every few hundred samples. `fraction` is 0 if it is not known. */
void progress_update(struct progress *progress, uint64_t samples, double fraction);
