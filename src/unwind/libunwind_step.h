/* Unwinds one frame with libunwind, for the rules of .eh_frame that are DWARF expressions.
 *
 * Distributions build the library for the host's architecture alone. Such a frame of any other
 * architecture ends its stack. */
#pragma once

#include "process/address_space.h"
#include "unwind/stack_dump.h"

struct libunwind_stepper;

struct libunwind_stepper *libunwind_stepper_new(void);
void libunwind_stepper_free(struct libunwind_stepper *stepper);

/** Turns a frame's registers into those of its caller, and returns the frame's CFA; 0 if that
 *  cannot be found. `pc` is inside the frame's instruction. A register that was saved beyond the
 *  dump becomes unknown. */
uint64_t libunwind_step(struct libunwind_stepper *stepper, const struct image *image, uint64_t pc,
                        const struct stack_dump *dump, struct registers *registers);
