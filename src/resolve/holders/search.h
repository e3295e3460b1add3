/* What the parts of the search in holder_flow.h share. Each from_ function gives the holders that
 * one kind of value leads to. */
#pragma once

#include "resolve/holders/holder_variables.h"
#include "resolve/types/result_uses.h"

#define MAX_SEARCH_DEPTH 96

/** What is being followed already. `key` is a value, or else a slot or an argument. */
struct open_question {
    const struct dataflow *flow;
    enum {
        OPEN_VALUE,
        OPEN_SLOT,
        OPEN_ARGUMENT,
        OPEN_USES
    } kind;
    int64_t key;
    uint64_t activation;
    const struct lead *lead;
};

struct search {
    struct holder_namer *namer;
    struct call_chain *chain;
    unsigned steps, depth;
    struct open_question open[MAX_SEARCH_DEPTH];
    unsigned open_count;
};

/** The way from a value to the block: add a distance, then make the loads. */
struct lead {
    struct base_offset base;
    uint32_t use; /* the instruction at which the value is used */
    const struct load_step *loads;
};

/* search.c */

uint32_t value_before(const struct activation *in, uint32_t instruction, uint32_t location);
struct lead lead_from(struct lead lead, uint32_t value, uint32_t use);
struct distance distance_plus(struct distance distance, int64_t offset);
/** False if it is open already. Otherwise the caller closes it. */
bool open_question(struct search *search, struct open_question question);
struct holder_set close_question(struct search *search, struct holder_set answer);
/** What several ways find, any of which the program may have taken. It starts as DEAD_END. */
void merge_way(struct holder_set *merged, struct holder_set way);
bool has_failed(const struct holder_set *merged);
struct holder_set from_path(struct search *search, struct holder_path path);
/** Of a variable that a call gave its value. */
enum holder_rank origin_of(const struct dwarfvars_variable *variable, bool is_freed);
/** `uses` is NULL unless the value is a call's result, and so no copy of another variable's. */
struct holder_set from_variables(struct search *search, const struct activation *in,
                                 struct lead lead, const struct value_uses *uses);
/** A container keeps its own name, whatever it was moved from or will be returned to. */
struct holder_set prefer_source(struct holder_set source, struct holder_set variable);

/* callers.c */

/** For what a register held when the function was called. */
struct holder_set from_argument(struct search *search, const struct activation *in,
                                struct lead lead, uint32_t reg);
/** The caller has left an argument above the return address. */
struct holder_set from_stack_argument(struct search *search, const struct activation *in,
                                      int32_t offset, const struct load_step *load);
/** For an address in the frame, `start` being its offset. */
struct holder_set from_frame(struct search *search, const struct activation *in, int32_t start,
                             struct lead lead);

/* new_pointers.c */

/** For a new pointer that the function returns. */
struct holder_set from_return(struct search *search, const struct activation *in, struct lead lead);
const struct dwarfvars_function *function_of(const struct activation *in);
/** By the variables that get a new pointer, and the places that it is stored in or returned to. */
struct holder_set from_uses(struct search *search, const struct activation *in, struct lead lead);

/* holder_flow.c */

/** For any value. The others recur only through it, and it bounds them. */
struct holder_set follow(struct search *search, const struct activation *in, struct lead lead);
