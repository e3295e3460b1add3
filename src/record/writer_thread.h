/* The thread that turns the kernel's records into a recording: it orders them, follows the
 * processes, completes the samples and writes them. */
#pragma once

#include "base/queue.h"
#include "record/evlist.h"
#include "record/heap/tracker.h"
#include "record/options.h"
#include "record/output_file.h"

struct recorder_totals {
    uint64_t samples, lost_samples, lost_sideband, throttles, bytes;
};

struct writer_thread;

/** Writes the header and starts to empty the queue. The evlist describes the records in it.
 *  Borrows all of them. */
struct error *writer_thread_start(const struct record_options *options, const struct evlist *evlist,
                                  const struct output_file *output_file, struct queue *queue,
                                  struct heap_tracker *heap, struct notes *notes,
                                  struct held_files *held, struct writer_thread **out) MUST_CHECK;
void writer_thread_free(struct writer_thread *writer);
DEFINE_OWNED(writer_thread)

/** Whether it has given up. writer_thread_join() says why. */
bool writer_thread_has_failed(const struct writer_thread *writer);
/** Closes the queue and waits until all of it is written. The functions below come after it. */
struct error *writer_thread_join(struct writer_thread *writer) MUST_CHECK;
/** How many lost records have been charged to the evsel so far. */
uint64_t writer_thread_losses(const struct writer_thread *writer, const struct evsel *evsel);
/** Writes losses that no LOST record has counted. */
struct error *writer_thread_add_losses(struct writer_thread *writer, const struct evsel *evsel,
                                       uint64_t count) MUST_CHECK;
/** Stores the part of the time for which the evsel held a counter. */
void writer_thread_set_running(struct writer_thread *writer, const struct evsel *evsel,
                               double part);
/** Stores the notes as they are by now. */
struct error *writer_thread_finish(struct writer_thread *writer, struct recorder_totals *totals)
    MUST_CHECK;
