#include "perfdata/read_ahead.h"

#include "base/queue.h"

#include <errno.h>
#include <pthread.h>

#define BUFFERS 16

struct read_ahead {
    buffer_filler fill;
    void *context;
    struct queue *full, *empty; /* the thread waits for the empty ones */
    pthread_t thread;
    bool is_running;
    struct error *failure; /* the thread's, until it has closed `full` */
};

static void *run_thread(void *context)
{
    struct read_ahead *ahead = context;
    for (;;) {
        OWNED(batch) *batch = queue_pop(ahead->empty);
        if (!batch)
            break;
        batch->records.size = 0;
        ahead->failure = ahead->fill(ahead->context, &batch->records);
        if (ahead->failure || !batch->records.size)
            break;
        queue_push(ahead->full, TAKE(batch));
    }
    queue_close(ahead->full);
    return NULL;
}

struct error *read_ahead_start(buffer_filler fill, void *context, struct read_ahead **out)
{
    struct read_ahead *ahead = *out = NEW(struct read_ahead);
    *ahead = (struct read_ahead){fill, context, queue_new(), .empty = queue_new()};
    for (int i = 0; i < BUFFERS; i++)
        queue_push(ahead->empty, NEW(struct batch));
    errno = pthread_create(&ahead->thread, NULL, run_thread, ahead);
    ahead->is_running = !errno;
    return ahead->is_running ? NULL : error_errno("cannot start a thread");
}

void read_ahead_free(struct read_ahead *ahead)
{
    if (!ahead)
        return;
    queue_close(ahead->empty);
    if (ahead->is_running)
        pthread_join(ahead->thread, NULL);
    error_free(ahead->failure);
    queue_free(ahead->full);
    queue_free(ahead->empty);
    free(ahead);
}

struct error *read_ahead_next(struct read_ahead *ahead, struct buffer *buffer)
{
    struct batch *batch = queue_pop(ahead->full);
    buffer->size = 0;
    if (!batch)
        return TAKE(ahead->failure);
    struct buffer used = *buffer;
    *buffer = batch->records;
    batch->records = used;
    queue_push(ahead->empty, batch);
    return NULL;
}
