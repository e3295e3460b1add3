/* Tells which of the functions that share some code was called, by the call site in its caller. */
#pragma once

#include "process/address_space.h"

/** Code as one function runs it. */
struct folded_place {
    struct code_place code;
    const struct fold *fold;          /* NULL if the code is that of one function */
    const struct fold_member *member; /* NULL if it is not known which */
};

/** Whether DWARF's variables, inlined calls and call sites there are those of the function. */
static inline bool folded_place_is_described(const struct folded_place *place)
{
    return !place->fold || (place->member && place->member->is_described);
}

/** `caller` is in the last byte of the call. NULL if the call site does not tell. */
const struct fold_member *fold_member_called(const struct fold *fold,
                                             const struct folded_place *caller);
/** Likewise for the function that a frame of the stack runs. */
const struct fold_member *fold_member_in_frame(const struct fold *fold,
                                               const struct address_space *space,
                                               const struct call_stack *calls, size_t index);
/** Whether the DWARF of a frame's code is that of the function that the frame runs. */
bool frame_is_described(const struct address_space *space, const struct call_stack *calls,
                        size_t index);
