/* Copies records from the kernel's rings to the queue, and does nothing slow. */
#pragma once

#include "base/queue.h"
#include "binary/held_files.h"
#include "record/children.h"
#include "record/evlist.h"

/** With this much in the queue, samples are dropped and counted. */
#define QUEUE_LIMIT_BYTES ((size_t)256 << 20)

struct drain;

/** Borrows the arguments, and tells `children` of each fork and `held` of each mapping. A wait also
 * ends when `other_fd` is readable. */
struct drain *drain_new(struct evlist *evlist, struct queue *queue, struct children *children,
                        struct held_files *held, int other_fd);
void drain_free(struct drain *drain);
DEFINE_OWNED(drain)

/** Sleeps until a pass is due, a tenth of a second at most, and not past the deadline. */
void drain_wait(struct drain *drain, uint64_t deadline_ns);
/** Empties every ring into one batch. While the hardware holds packets back, a batch may take
 *  several passes. */
void drain_pass(struct drain *drain);
/** How many of the evsel's records were dropped because the queue was full, or because the
 *  record that announced their packets was lost. */
uint64_t drain_dropped(const struct drain *drain, const struct evsel *evsel);
/** Tells what else the AUX buffers have lost. */
void drain_tell_of_packets(const struct drain *drain, struct notes *notes);
