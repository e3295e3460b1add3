/* Where the stack pointer, the frame pointer and the return address are at each instruction of a
 * function, and which of its stack slots do not escape: only its own loads and stores reach them.
 *
 * Offsets count from the stack pointer at the function's entry. */
#pragma once

#include "flow/flow_graph.h"

#define NO_OFFSET INT32_MIN
#define IN_LINK_REGISTER INT32_MAX
/* After the stack is realigned its distance from the entry is unknown. Offsets then continue
 * this much lower, so that slots on the two sides never seem to overlap. */
#define REALIGNMENT_GAP (INT32_C(1) << 28)

struct frame_position {
    int32_t sp, fp;         /* NO_OFFSET if unknown, or if fp is an ordinary register */
    int32_t return_address; /* its slot, IN_LINK_REGISTER or NO_OFFSET */
};

static inline struct frame_position frame_position_at_entry(const struct arch *arch)
{
    return (struct frame_position){0, NO_OFFSET, arch->link == NO_REGISTER ? 0 : IN_LINK_REGISTER};
}

struct slot {
    int32_t offset;
    uint8_t width;
};

struct frame_layout {
    struct frame_position *before, *after; /* by instruction */
    VEC(struct slot) slots;                /* those that are read and do not escape, by offset */
    /* Below this, Go's callees leave results and spill their arguments. Else NO_OFFSET. */
    int32_t callees_end;
};

void frame_layout_build(struct frame_layout *layout, const struct flow_graph *graph);
void frame_layout_clear(struct frame_layout *layout);

/** The offset that the form's base and displacement give, or NO_OFFSET if it is not in the frame.
 */
int32_t frame_offset_of(const struct arch *arch, struct frame_position position,
                        const struct address_form *form);
/** The reverse: a base register and displacement for the offset. False if neither pointer is at a
 *  known distance from it. */
bool frame_address_of(const struct arch *arch, struct frame_position position, int32_t offset,
                      struct address_form *form);
