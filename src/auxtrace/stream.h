/* The bytes that one AUX buffer received, from the chunks in which they were copied out. */
#pragma once

#include "perfdata/aux_data.h"

struct aux_piece {
    struct span bytes;  /* empty if the stream has none left */
    uint64_t offset;    /* in the stream */
    uint64_t reference; /* as in struct aux_chunk */
    /* It goes on from the last piece's last byte, perhaps in the middle of a packet. If not, it is
     * the first, or bytes were lost. */
    bool is_continued;
};

struct aux_stream {
    uint32_t cpu;      /* NO_CPU if it follows a thread */
    uint32_t pid, tid; /* that thread, or the one last seen to run on the CPU; or NO_TASK */
    void *state;       /* the decoder's; NULL at first */

    /* Private. */
    const struct aux_data *data;
    bool is_snapshot;
    VEC(struct aux_chunk) chunks;
    size_t next_chunk;
    VEC(uint64_t) breaks; /* ascending offsets */
    struct buffer loaded; /* the chunk before `next_chunk` */
    size_t taken;         /* of its bytes */
    uint64_t offset, reference;
};

void aux_stream_clear(struct aux_stream *stream);
/** The next bytes, valid until the next call. The last ones may be followed by zeros. */
struct error *aux_stream_next(struct aux_stream *stream, struct aux_piece *out) MUST_CHECK;
