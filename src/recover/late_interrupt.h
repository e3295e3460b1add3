/* Some CPUs take an interrupt only after a group of instructions has retired together with the one
 * that stalled. This looks back through that group for the access to charge. */
#pragma once

#include "recover/program_point.h"

/** An access that ran shortly before the pc. */
struct stall {
    const struct predecessor *accessor; /* has its instruction and slices */
    struct sampled_state state;         /* to solve those in, but for its `registers` */
    struct registers registers;
    bool is_certain;  /* that it ran then */
    bool keeps_flags; /* nothing since has set them */
};

/** Considers the last instruction before the link-time `pc`, and `skid` more before that one. False
 *  if none is likelier to have stalled than the last, whatever that does. */
bool late_interrupt_find_stall(struct point_cache *points, struct binary *binary, uint64_t pc,
                               unsigned skid, const struct sampled_state *state, struct stall *out);
