/* Writes that the recorder's watchpoints saw while another thread, on another CPU, was using the
 * same cache line. They are no samples: they have no cost, and are not drawn at random. */
#pragma once

#include "base/buffer.h"

/** What one instruction wrote to one place in one watch. The time is that of the first write. */
struct watched_write {
    uint64_t time, ip, address;
    uint32_t pid, tid, cpu;
    uint32_t count;
    uint32_t user_tid;     /* the other thread */
    uint32_t evsel_index;  /* of the samples that made the line a suspect */
    struct buffer payload; /* as a sample's */
};

/** Those of one recording, in time order. Zero-initialised, it is empty. */
struct watched_writes {
    VEC(struct watched_write) all;
};

static inline void watched_writes_clear(struct watched_writes *writes)
{
    VEC_FOR(write, &writes->all)
        buffer_clear(&write->payload);
    vec_clear(&writes->all);
}
