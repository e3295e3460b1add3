/* The analysis behind the pprof and folded exports: cost by call stack, data object and member. */
#pragma once

#include "analyze/grouping.h"
#include "analyze/row_stacks.h"

/** The keys of a row, as text shows them. */
enum profile_key {
    PROFILE_COMM,
    PROFILE_KIND,
    PROFILE_DATA,
    PROFILE_DATA_OBJECT,
    PROFILE_TYPE,
    PROFILE_MEMBER,
    PROFILE_HOLDER,
    PROFILE_ALLOC_CALLER,
    PROFILE_KEY_COUNT,
};

struct stack_profile {
    struct field_list keys;
    struct grouping *rows;
    struct row_stacks *stacks; /* holds every sample of every row */
};

struct stack_profile *stack_profile_new(void);
void stack_profile_free(struct stack_profile *profile);
DEFINE_OWNED(stack_profile)

struct sample_sink stack_profile_sink(struct stack_profile *profile);
/** Call it after the last sample. */
void stack_profile_finish(struct stack_profile *profile);

/** The row's data as the name of a frame: `aa (elem_t.real) [data]`. Replaces what `name` held.
 *  NULL for samples that were never going to have an address. */
const char *stack_profile_leaf(struct row row, struct buffer *name);
