/* The default report's advice: gathers the accesses that miss, and lists what would help them. */
#pragma once

#include "analyze/layout/layout.h"
#include "analyze/report/remedies.h"

/** What the name of some data stands for. */
enum origin {
    ORIGIN_UNKNOWN, /* a mapping, or nothing */
    ORIGIN_VARIABLE,
    ORIGIN_ALLOCATOR,
    ORIGIN_MMAP,
};

/** One change, with the evidence of the costliest access that it would help. Strings are interned.
 */
struct suggestion {
    enum advice_kind kind;
    uint32_t event_index;
    struct amount amount; /* of all those accesses */
    const char *symbol;
    const char *data;   /* may be NULL */
    const char *holder; /* likewise */
    enum origin origin;
    bool has_small_blocks;
    const char *own_struct;
    double latency_ns; /* 0 if not known */
    struct remedies remedies;
    /* Of a split. */
    const struct layout *layout;
    const struct layout_change *change;
};

struct advice {
    VEC(struct suggestion) all; /* after advice_finish(): by event, then by falling cost */

    /* Private. */
    struct names *names;
    struct table sites, binaries, pages; /* of the recording being read */
    struct layouts *layouts;
};

struct advice *advice_new(void);
void advice_free(struct advice *advice);

void advice_add(struct advice *advice, struct resolved_sample *resolved);
void advice_end_recording(struct advice *advice, const struct ended_recording *recording);
/** Call it after the last recording. */
void advice_finish(struct advice *advice, const struct overview *overview);

const char *advice_kind_name(enum advice_kind kind);
