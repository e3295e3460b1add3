/* Gathers a report's rows under the data objects that they belong to. */
#pragma once

#include "analyze/report/report.h"

/** Its strings are those of the rows' keys, and may be NULL. */
struct report_object {
    struct report_object_key {
        const char *data, *holder, *alloc_caller, *data_object;
    } key;
    enum data_kind kind;
    struct amount amount;
    const char *type;  /* if that of most of the cost, and no row has another */
    bool has_namesake; /* only `alloc_caller` tells it from another */
    bool has_offsets;  /* into a variable */
    uint64_t lowest_offset, highest_offset;
    VEC(size_t) rows; /* their positions in the grouping, so the costliest first */
};

/** The costliest first, and last what is no data: code that makes no access, then the shim. */
struct report_objects {
    VEC(struct report_object) all;
    size_t data_count;
};

/** The report has finished, and `lists_objects`. */
struct report_objects report_objects_of(const struct report *report, uint32_t event_index);
void report_objects_clear(struct report_objects *objects);

/** An object whose offsets are a sort key, so that its cost is divided among many rows. */
struct spread_object {
    const char *key; /* its name */
    struct amount amount;
    size_t row_count;
    uint64_t lowest_offset, highest_offset;
};

/** The costliest first. */
struct spread_objects {
    VEC(struct spread_object) all;
};

/** Those with at least `least_cost`, of a report that has finished. */
struct spread_objects spread_objects_of(const struct report *report, uint32_t event_index,
                                        uint64_t least_cost);
void spread_objects_clear(struct spread_objects *objects);
