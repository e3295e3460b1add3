/* The buffer that the kernel writes one CPU's records to. */
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"
#include "sample/perf_abi.h"

enum ring_role {
    RING_SAMPLES,
    RING_AUX,      /* announces the packets in its AUX buffer, which stand for samples */
    RING_SIDEBAND, /* mappings and tasks */
    RING_WAKEUP,   /* wakes the recorder when code is mapped; its records are not kept */
};

struct ring {
    int fd; /* borrowed */
    unsigned cpu;
    enum ring_role role;
    struct perf_event_mmap_page *control; /* NULL while not mapped */
    size_t size;
    uint64_t next, end;
    struct buffer joined; /* a record that runs over the ring's edge */

    /* Of a RING_AUX. */
    uint8_t *aux; /* NULL while not mapped */
    size_t aux_size;
    const struct evsel *aux_evsel;
    uint64_t aux_id; /* one of that evsel's */
};

static inline bool ring_role_samples(enum ring_role role)
{
    return role == RING_SAMPLES || role == RING_AUX;
}

/** What a ring of `size` bytes takes of locked memory. */
size_t ring_locked_bytes(size_t size);
/** `size` is a power of two of pages. Leaves the cause of a failure in errno. */
bool ring_map(struct ring *ring, size_t size);
/** Likewise for its AUX buffer, through an event that writes packets to the mapped ring. */
bool ring_map_aux(struct ring *ring, int fd, size_t size);
void ring_unmap(struct ring *ring);

/** Starts a pass over the records that are there now. */
void ring_begin(struct ring *ring);
/** Frees the last record's room and gives the next; false at the end of the pass. */
bool ring_next(struct ring *ring, struct span *record);
