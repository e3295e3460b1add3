/* The heat maps of one data object. */
#pragma once

#include "analyze/export/heat_map.h"
#include "resolve/resolved_sample.h"

/** What stands for a sample's place in a heat map. */
enum heat_view {
    VIEW_TIMELINE, /* nothing, so this view has the samples with no address too */
    VIEW_OFFSET,
    VIEW_STRIDE,  /* the offset modulo STRIDE_VIEW_BYTES */
    VIEW_ADDRESS, /* where there are no offsets, or several blocks or mappings */
    VIEW_COUNT,
};

#define STRIDE_VIEW_BYTES 256

struct object_heat {
    struct heat_map maps[VIEW_COUNT]; /* with no samples where a view would add nothing */

    /* Private. */
    VEC(struct heat_touch) waiting;
    struct object_start {
        uint64_t memory, start;
    } first;
    bool has_first, needs_addresses, has_several_memories;
};

struct object_heat object_heat_make(void);
void object_heat_clear(struct object_heat *heat);
void object_heat_add(struct object_heat *heat, struct resolved_sample *resolved);
/** Completes the maps. They then span those times and the object's size, which is 0 if it is not
 *  known, so that what went untouched is seen too. */
void object_heat_finish(struct object_heat *heat, uint64_t size, uint64_t first_ns,
                        uint64_t last_ns);
