/* Carries records from one thread to another. The first never waits for the second. */
#pragma once

#include "base/buffer.h"

#include <stdbool.h>
#include <urcu/wfcqueue.h>

struct batch {
    struct cds_wfcq_node node;
    uint64_t started_ns; /* of the pass over the rings that took them */
    struct buffer records;
};

void batch_free(struct batch *batch);
DEFINE_OWNED(batch)

struct queue;

struct queue *queue_new(void);
void queue_free(struct queue *queue);
DEFINE_OWNED(queue)

/** Takes over the batch. */
void queue_push(struct queue *queue, struct batch *batch);
/** Says that nothing more will be pushed. */
void queue_close(struct queue *queue);
/** The memory that waiting batches take. */
size_t queue_bytes(const struct queue *queue);
/** Waits for a batch and hands it over; NULL after the last. For one thread only. */
struct batch *queue_pop(struct queue *queue);
