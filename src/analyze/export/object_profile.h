/* The analysis behind the HTML page. For each data object: when and where it was touched, and by
 * which code. */
#pragma once

#include "analyze/export/heat_map.h"
#include "analyze/export/object_layouts.h"
#include "analyze/grouping.h"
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

/** What stands for a sample's place in a heat map. */
enum heat_view {
    VIEW_TIMELINE, /* nothing, so this view has the samples with no address too */
    VIEW_OFFSET,
    VIEW_STRIDE,  /* the offset modulo STRIDE_VIEW_BYTES */
    VIEW_ADDRESS, /* where there are no offsets, or several blocks or mappings */
    VIEW_COUNT,
};

#define STRIDE_VIEW_BYTES 256

/** One line of code on one member. Strings are interned, and NULL where they are not known. */
struct object_use {
    struct object_use_key {
        uint64_t object;
        const char *symbol, *srcline, *type, *member;
    } key;
    struct amount amount;
    uint64_t number; /* its key in `use_rows` */
};

struct data_object {
    struct heat_map maps[VIEW_COUNT]; /* with no samples where a view would add nothing */
    const char *main_type;            /* the one with the most cost; or NULL */
    uint64_t type_count;
    const char *alloc_function;
    uint64_t size; /* of the variable or the largest block; 0 if it is not known */
    uint64_t loads, stores;
    const struct object_use *uses; /* costliest first */
    size_t use_count;

    /* Private. */
    uint64_t main_type_cost;
    struct object_start {
        uint64_t memory, start;
    } first;
    bool needs_addresses, has_several_memories;
};

struct object_profile {
    struct field_list keys;
    struct grouping *rows;
    VEC(struct data_object) objects; /* by row id */
    struct grouping *use_rows;
    struct row_stacks *stacks;
    struct object_layouts layouts;
    uint64_t first_ns, last_ns; /* every heat map spans them */

    /* Private. */
    struct table uses, type_costs;
};

/** Borrows the names. */
struct object_profile *object_profile_new(struct names *names);
void object_profile_free(struct object_profile *profile);
DEFINE_OWNED(object_profile)

struct sample_sink object_profile_sink(struct object_profile *profile);
/** Call it after the last sample. */
void object_profile_finish(struct object_profile *profile);
