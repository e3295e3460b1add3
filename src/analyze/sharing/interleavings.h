/* Detects interleavings: consecutive samples on one cache line that come from different threads.
 * Memory grows with lines and their threads, not with samples. */
#pragma once

#include "base/memory.h"

#include <stdbool.h>
#include <stdint.h>

/** Equal for two addresses exactly if they are in one line of one memory. */
struct line_id {
    uint64_t memory, address;
};

/** Who took a sample: a thread, as one event sees it. */
struct visitor {
    uint32_t thread, event;
};

/** One sample on a line. */
struct visit {
    struct visitor visitor;
    uint64_t time_ns;
    const void *object; /* any pointer that stands for the variable or allocation site */
    uint64_t block;     /* the heap block's id, or 0 */
    uint32_t cpu;       /* or NO_CPU */
    uint32_t tag;       /* the caller's own */
    uint8_t block_start, block_end; /* the block's part of the line */
    bool writes;
};

enum interleaving_kind {
    INTERLEAVING_NONE, /* the same thread as before, or a heap block that has replaced the other's
                        */
    INTERLEAVING_IN_TURN, /* another thread was there before; that is all that the samples show */
    INTERLEAVING_AT_ONCE, /* the other came, on another CPU, while this one was using the line */
};

struct interleaving {
    enum interleaving_kind kind;
    uint32_t other_tag;
    bool has_write; /* one of the two samples */
};

struct interleavings;

struct interleavings *interleavings_new(void);
void interleavings_free(struct interleavings *interleavings);
DEFINE_OWNED(interleavings)

/** Lines are numbered from 0, as they are first asked for. */
uint32_t interleavings_line_number(struct interleavings *interleavings, struct line_id id);
/** Every timer sample comes here first, with or without an address. `object` may be NULL. */
void interleavings_add_tick(struct interleavings *interleavings, struct visitor visitor,
                            const void *object, uint64_t period_ns);
/** `number` is the line's. Visits come in time order. */
struct interleaving interleavings_add_visit(struct interleavings *interleavings, uint32_t number,
                                            const struct visit *visit);
