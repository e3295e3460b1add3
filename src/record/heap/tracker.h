/* Follows the workload's heaps beside the kernel's records, and gives each sample its block.
 *
 * Every function accepts NULL for the tracker, which means that the heap is not tracked. */
#pragma once

#include "base/notes.h"
#include "process/machine.h"
#include "record/options.h"

struct heap_tracker;

/** Call it before the workload is forked, as it prepares the environment. Where the heap cannot be
 *  tracked, a note says why and the result is NULL. Borrows the notes. */
struct heap_tracker *heap_tracker_new(const struct record_options *options, struct notes *notes);
void heap_tracker_free(struct heap_tracker *tracker);
DEFINE_OWNED(heap_tracker)

/** Call it once the workload is forked. `held` gets the libraries that it is about to load, and
 *  must outlive the tracker. */
struct error *heap_tracker_start(struct heap_tracker *tracker, uint32_t workload_pid,
                                 struct held_files *held) MUST_CHECK;
/** When the kernel's rings should next be emptied: heap events wait in memory until then. */
uint64_t heap_tracker_deadline_ns(const struct heap_tracker *tracker);
/** Lets the workload run on untracked. */
void heap_tracker_stop(struct heap_tracker *tracker);

/* These three are for the thread that writes the recording. */

/** Applies the mallocs and frees up to the record's time. Call it before the record is used. */
void heap_tracker_advance_to(struct heap_tracker *tracker, struct machine *machine,
                             const struct record *record);

/** Gives a completed sample the live block that holds its address; that lasts until the next call.
 *  Any other record comes here after the machine has it, so that heaps follow fork and exec. */
void heap_tracker_process_record(struct heap_tracker *tracker, struct machine *machine,
                                 struct record *record);
/** Says that a pass over the kernel's rings, begun at this time, has been put in order. */
void heap_tracker_end_round(struct heap_tracker *tracker, uint64_t started_ns);

/** Notes which programs went untracked, and says how long threads waited if that was long. Call it
 * after the last record, while the machine's names last. */
void heap_tracker_summarize(struct heap_tracker *tracker);
