/* The thread that turns the kernel's records into a recording: it orders them, follows the
 * processes, completes the samples and writes them. */
#pragma once

#include "pipeline/heap_tracker.h"
#include "record/destination.h"
#include "record/options.h"
#include "record/probes.h"
#include "record/queue.h"

struct record_totals {
    uint64_t samples, lost_samples, lost_sideband, throttles, bytes;
};

struct record_writer;

/** Writes the header and starts to empty the queue. The probes describe the records in it.
 *  Borrows all of them. */
struct error *record_writer_start(const struct record_options *options, const struct probes *probes,
                                  const struct destination *destination, struct queue *queue,
                                  struct heap_tracker *heap, struct record_writer **out) MUST_CHECK;
void record_writer_free(struct record_writer *writer);
DEFINE_OWNED(record_writer)

/** Whether it has given up. record_writer_join() says why. */
bool record_writer_has_failed(const struct record_writer *writer);
/** Closes the queue and waits until all of it is written. The functions below come after it. */
struct error *record_writer_join(struct record_writer *writer) MUST_CHECK;
/** Records the losses that no record has told of: the kernel reports a loss only once it has room
 *  again. `lost` is the kernel's total, and `dropped` is the recorder's own. */
struct error *record_writer_settle_losses(struct record_writer *writer,
                                          const struct sampler *sampler, uint64_t lost,
                                          uint64_t dropped) MUST_CHECK;
struct error *record_writer_finish(struct record_writer *writer, struct record_totals *totals)
    MUST_CHECK;
