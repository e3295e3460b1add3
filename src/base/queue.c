#include "base/queue.h"

#include <errno.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <unistd.h>

struct queue {
    struct __cds_wfcq_head head;
    struct cds_wfcq_tail tail;
    sem_t news; /* one for each batch, and one for the end */
    atomic_size_t bytes;
};

void batch_free(struct batch *batch)
{
    if (batch)
        buffer_clear(&batch->records);
    free(batch);
}

struct queue *queue_new(void)
{
    struct queue *queue = NEW(struct queue);
    __cds_wfcq_init(&queue->head, &queue->tail);
    sem_init(&queue->news, 0, 0);
    return queue;
}

static size_t bytes_of(const struct batch *batch)
{
    return sizeof *batch + batch->records.size;
}

static struct batch *take_first(struct queue *queue)
{
    struct cds_wfcq_node *node =
        __cds_wfcq_dequeue_blocking(__cds_wfcq_head_cast(&queue->head), &queue->tail);
    return node ? caa_container_of(node, struct batch, node) : NULL;
}

void queue_free(struct queue *queue)
{
    if (!queue)
        return;
    for (struct batch *batch; (batch = take_first(queue));)
        batch_free(batch);
    sem_destroy(&queue->news);
    free(queue);
}

void queue_push(struct queue *queue, struct batch *batch)
{
    queue->bytes += bytes_of(batch);
    cds_wfcq_node_init(&batch->node);
    cds_wfcq_enqueue(__cds_wfcq_head_cast(&queue->head), &queue->tail, &batch->node);
    sem_post(&queue->news);
}

void queue_close(struct queue *queue)
{
    sem_post(&queue->news);
}

size_t queue_bytes(const struct queue *queue)
{
    return queue->bytes;
}

struct batch *queue_pop(struct queue *queue)
{
    TEMP_FAILURE_RETRY(sem_wait(&queue->news));
    struct batch *batch = take_first(queue);
    if (batch)
        queue->bytes -= bytes_of(batch);
    return batch;
}
