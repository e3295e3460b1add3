/* Chooses the cache line to watch next, and the threads to watch it in.
 *
 * Any line that keeps drawing samples is a suspect if another running thread can write to it. That
 * thread need have no samples there: stores are buffered, so it is the readers that stall. */
#pragma once

#include "process/machine.h"
#include "record/bursts/watch/watch.h"

struct suspects;

/** Borrows the machine. */
struct suspects *suspects_new(struct machine *machine);
void suspects_free(struct suspects *suspects);

/** Takes a completed sample. */
void suspects_add_sample(struct suspects *suspects, const struct thread *thread,
                         const struct sample *sample);
/** False if no watch is due. */
bool suspects_choose(struct suspects *suspects, uint64_t now, struct watch_plan *out);
/** Says what came of the plan that was chosen last. */
void suspects_add_watch(struct suspects *suspects, const struct watch_plan *plan,
                        const struct watch *watch, uint64_t now);
