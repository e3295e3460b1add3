/* The descendants of the sampled processes, and which of them still run.
 *
 * They are known from the kernel's records of forks, so it does not matter who their parent is by
 * now, or which session they are in. Nothing is done to them. */
#pragma once

#include "base/notes.h"
#include "sample/record.h"

struct child_fork {
    uint64_t time;
    uint32_t pid, parent_pid;
};

/** Zero-initialised, it has no ancestors. */
struct children {
    VEC(uint32_t) ancestors;
    VEC(struct child_fork) forks; /* of processes; with -a, of strangers too */
};

void children_clear(struct children *children);

/** Takes the records of forks, in any order. */
void children_add_fork(struct children *children, const struct record *record);
bool children_any_running(struct children *children);
/** Names those that still run, if any does. `ancestor` is what they outlived. */
void children_note_running(struct children *children, const char *ancestor, struct notes *notes);
