/* Restores the frames of functions that left by a tail call.
 *
 * If a call leads to one function and the stack shows another, the jumps in the machine code are
 * searched for a chain from the one to the other. It may pass through the PLT, so a result holds
 * only for address spaces with the same `lookup_scope`. */
#pragma once

#include "resolve/code.h"

#define MAX_TAIL_CALLS 8

struct tail_path {
    bool is_unexplained; /* the call is of another function, and no one way leads on from that */
    /* The code does not decide how the callee was reached. The one entry is then no jump, but the
     * start of the function that was called. */
    bool is_gap;
    unsigned count;
    struct code_place jumps[MAX_TAIL_CALLS]; /* in the order that they ran */
};

struct tail_finder;

struct tail_finder *tail_finder_new(void);
void tail_finder_free(struct tail_finder *finder);

/** What lies between the call that holds `caller`'s address and the function of `callee`. Empty if
 *  nothing does, or if the call's target is not known. */
struct tail_path tail_path_between(struct tail_finder *finder, const struct address_space *space,
                                   const struct code_names *caller,
                                   const struct code_names *callee);

typedef bool import_test(const char *raw_name);
/** Likewise where the callee is any imported function that passes the test. */
struct tail_path tail_path_to_import(struct tail_finder *finder, const struct address_space *space,
                                     const struct code_names *caller, import_test *is_goal_import);
