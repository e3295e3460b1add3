/* A thread that fills buffers a few turns ahead of their user. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

/** Appends the next bytes, or none at the end. Only the thread calls it. */
typedef struct error *(*buffer_filler)(void *context, struct buffer *out);

struct read_ahead;

/** Free the result after a failure too. */
struct error *read_ahead_start(buffer_filler fill, void *context, struct read_ahead **out)
    MUST_CHECK;
/** Waits for the thread to stop. */
void read_ahead_free(struct read_ahead *ahead);

/** Exchanges a used buffer for the next one. After an empty one or an error, do not ask again. */
struct error *read_ahead_next(struct read_ahead *ahead, struct buffer *buffer) MUST_CHECK;
