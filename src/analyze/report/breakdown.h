/* How each event's cost divides among the levels, snoop results and TLB results of its samples. */
#pragma once

#include "base/table.h"
#include "resolve/resolved_sample.h"

struct breakdown {
    struct table data_srcs;
};

struct portion {
    const char *name; /* interned */
    uint64_t cost;
};

struct portions {
    VEC(struct portion) all;
};

struct breakdown breakdown_make(void);
void breakdown_clear(struct breakdown *breakdown);
void breakdown_add(struct breakdown *breakdown, struct resolved_sample *resolved);

/** The values that the part took in the event's samples, costliest first. */
struct portions breakdown_portions(const struct breakdown *breakdown, uint32_t event_index,
                                   enum data_source_part part);
void portions_clear(struct portions *portions);
