/* Watches run ahead of the recording's other records. So the writes that they caught wait here,
 * and are completed when mappings and heap blocks have been followed up to their time. */
#pragma once

#include "record/bursts/watch/watch.h"
#include "record/heap/tracker.h"
#include "record/scrub/scrubber.h"
#include "recover/completer.h"
#include "sample/watched_write.h"

/** Zero-initialised, it is empty. */
struct caught_writes {
    VEC(struct caught_write) waiting; /* in time order */
};

/** What completes a sample. All are borrowed. */
struct write_completion {
    struct machine *machine;
    struct completer *completer;
    struct heap_tracker *heap;
    struct scrubber *scrubber;
};

void caught_writes_add(struct caught_writes *writes, const struct watch *watch);
/** Moves those up to the time to `out`, but for any whose bytes the code does not tell. */
void caught_writes_complete(struct caught_writes *writes, uint64_t time,
                            struct write_completion completion, struct watched_writes *out);
void caught_writes_clear(struct caught_writes *writes);
