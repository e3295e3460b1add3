/* The thread that measures hot instructions with bursts while the workload runs, within a budget of
 * its time. doc/latency.md describes the method.
 *
 * It reads the writer thread's machine and code cache, so that thread holds the lock whenever it
 * uses those. Every function accepts NULL, which means that there are no bursts. */
#pragma once

#include "flow/code_cache.h"
#include "perfdata/recording.h"
#include "process/machine.h"
#include "record/bursts/watch/caught_writes.h"

struct bursts;

/** Borrows the arguments. *out is NULL if none of the events has a use for bursts. */
struct error *bursts_start(const struct recording *opened, struct machine *machine,
                           struct code_cache *code, struct bursts **out) MUST_CHECK;
void bursts_free(struct bursts *bursts);

void bursts_lock(struct bursts *bursts);
void bursts_unlock(struct bursts *bursts);
/** Takes a completed sample, under the lock. */
void bursts_add_sample(struct bursts *bursts, const struct thread *thread,
                       const struct sample *sample);
/** As caught_writes_complete(), under the lock. */
void bursts_complete_writes(struct bursts *bursts, uint64_t time,
                            struct write_completion completion, struct watched_writes *out);

/** Ends the thread. Samples may still be added. */
void bursts_stop(struct bursts *bursts);
/** After the last sample: hands over the estimates. */
void bursts_finish(struct bursts *bursts, struct estimates *out);
/** Notes why some bursts could not run, if that was so. */
void bursts_summarize(const struct bursts *bursts, struct notes *notes);
