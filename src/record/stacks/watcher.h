/* Watches the threads whose stacks others may use, and keeps sightings of the frames that they did
 * use. Frames come from such a thread's own samples, and from the poller while it is blocked. */
#pragma once

#include "flow/code_cache.h"
#include "perfdata/recording.h"
#include "process/machine.h"

struct stack_watcher;

/** Borrows its arguments. */
struct stack_watcher *stack_watcher_new(const struct recording *opened, struct machine *machine,
                                        struct code_cache *code);
void stack_watcher_free(struct stack_watcher *watcher);

/** Takes each record in time order: a sample once it is complete, and any other once the machine
 *  has it. */
void stack_watcher_add(struct stack_watcher *watcher, const struct record *record);
/** Moves the sightings to `out`, which must be empty. */
void stack_watcher_finish(struct stack_watcher *watcher, struct frame_sightings *out);
