/* The analysis behind `memprof layout`: structs with the cost of each member.
 *
 * Make a `layouts`, pass its sink to a replay, call layouts_finish(), and read `shown`. */
#pragma once

#include "analyze/grouping.h"
#include "analyze/layout/layout_advice.h"

struct heat {
    struct amount amount;
    uint64_t loads, stores;   /* samples; one that modifies counts as both */
    uint64_t straddling_cost; /* of accesses that reach into a second cache line */
};

struct layout_row {
    struct shape_slot slot;
    struct heat own;      /* of all rows, these add up to the type's */
    struct heat total;    /* with the deeper rows, and with what counts for a type inside it */
    struct row behaviour; /* of its own samples; zero if it has none */
    unsigned access_size; /* of its costliest accesses, or 0 */
    /* The path of the costliest other row whose accesses read or write this one too; or NULL. */
    const char *accessed_with;
    const struct known_type *counted_in; /* the type that its samples count for, if another */
    bool is_used; /* known to be, by code that ran, though perhaps in no sample */
};

struct holder_cost {
    const char *key; /* the holder */
    uint64_t cost;
};

/** One type under one event. */
struct layout {
    const struct known_type *type;
    uint32_t event_index; /* NO_LAYOUT_EVENT if the recordings have no event with samples */
    struct heat heat;
    struct heat total; /* with what counts for the program's own types inside it */
    uint64_t missed_cost;
    VEC(struct layout_row) rows;     /* the shape's slots, and the overlaps that were sampled */
    VEC(struct holder_cost) holders; /* the few notable ones, by falling cost */
    struct type_users users;
    struct instance_stats instances;
    struct layout_advice advice;
    struct table heat_by_place, holder_costs; /* private */
};

#define NO_LAYOUT_EVENT UINT32_MAX

struct layout_request {
    const char *type; /* NULL for the costliest ones */
    uint64_t nth;     /* of the candidates for that name, from 1; 0 if it has to be clear */
    uint64_t top;     /* types for each event, where none is named; 0 for a few notable ones */
    bool wants_only_splits; /* of types that are known to miss; this saves work */
};

struct layouts {
    /* These are filled by layouts_finish(). */
    VEC(struct layout *) shown;                /* by event, then by falling cost */
    VEC(const struct known_type *) candidates; /* for the name, the likeliest first */

    /* Private. */
    struct layout_request request;
    struct known_types types;
    struct sampled_code code;
    struct table all;
    struct grouping *members;
    VEC(uint64_t) costs; /* by event */
};

/** Borrows the names and the request's text. */
struct layouts *layouts_new(const struct layout_request *request, struct names *names);
void layouts_free(struct layouts *layouts);
DEFINE_OWNED(layouts)

void layouts_add(struct layouts *layouts, struct resolved_sample *resolved);
void layouts_end_recording(struct layouts *layouts, const struct ended_recording *recording);
/** Calls those two. */
struct sample_sink layouts_sink(struct layouts *layouts);
/** Call it after the last recording. Nothing is shown if the name means no type, or several. */
void layouts_finish(struct layouts *layouts, const struct overview *overview);
