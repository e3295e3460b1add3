/* Gives dwarfvars the registers and memory of a sampled frame, to evaluate DWARF locations. */
#pragma once

#include "arch/arch.h"
#include "process/address_space.h"

/** Knows the frame's stack pointer, frame pointer and CFA, and the sampled stack. Borrows the
 *  sample. */
void frame_state_init(struct dwarfvars_frame *state, const struct arch *arch,
                      const struct image *code, const struct frame *frame,
                      const struct sample *sample);
/** Adds all the sampled registers, which are those of the innermost frame. */
void frame_state_add_registers(struct dwarfvars_frame *state, const struct arch *arch,
                               const struct registers *registers);

static inline const struct arch *image_arch(const struct image *image)
{
    return image ? image->binary->arch : NULL;
}
