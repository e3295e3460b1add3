/* The analysis behind the HTML page. For each data object: when and where it was touched, by
 * which code, and how slowly. */
#pragma once

#include "analyze/export/latencies.h"
#include "analyze/export/object_heat.h"
#include "analyze/export/object_layouts.h"
#include "analyze/export/object_uses.h"
#include "analyze/report/advice.h"
#include "analyze/report/breakdown.h"
#include "analyze/report/coverage.h"
#include "analyze/row_stacks.h"

/** The keys of an object's row, as text shows them. */
enum object_key {
    OBJECT_KIND,
    OBJECT_DATA,
    OBJECT_DATA_OBJECT,
    OBJECT_FUNCTION,
    OBJECT_HOLDER,
    OBJECT_ALLOC_CALLER,
    OBJECT_KEY_COUNT,
};

/** Strings are interned, and NULL where they are not known. */
struct data_object {
    uint64_t size; /* of the variable or the largest block; 0 if it is not known */
    uint64_t loads, stores;
    struct latency_histogram latencies;
    struct object_heat heat; /* object_heat_finish() is left to whoever shows it */
    const char *data;        /* the field, where the key has its label */
    const char *alloc_function;
    const char *container; /* the library's function that the allocation site called */

    /* After object_profile_finish(); costliest first. */
    const struct object_use *uses;
    const struct object_type *types;
    size_t use_count, type_count;
};

struct event_profile {
    struct coverage coverage;
    struct slow_samples slowest;
};

struct object_profile {
    struct field_list keys;
    struct grouping *rows;
    VEC(struct data_object) objects;  /* by row id */
    VEC(struct event_profile) events; /* after object_profile_finish(), all of the overview's */
    struct object_uses uses;
    struct row_stacks *stacks;
    struct object_layouts layouts;
    struct breakdown breakdown;
    struct advice *advice;
    uint64_t first_ns, last_ns;
    uint64_t recorded; /* when the oldest recording's file was written, or zero */
};

/** Borrows the names. */
struct object_profile *object_profile_new(struct names *names);
void object_profile_free(struct object_profile *profile);
DEFINE_OWNED(object_profile)

struct sample_sink object_profile_sink(struct object_profile *profile);
/** Call it after the last sample. */
void object_profile_finish(struct object_profile *profile, const struct overview *overview);
/** Whether the suggestion is about that object. */
bool object_takes_advice(const struct object_profile *profile, uint32_t id,
                         const struct suggestion *suggestion);
