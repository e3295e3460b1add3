/* One step up a sampled stack by libunwind, which evaluates every kind of rule in .eh_frame. */
#pragma once

#include "process/address_space.h"
#include "sample/sample.h"

/** A copy of the memory from `start` up. */
struct stack_dump {
    uint64_t start;
    struct span bytes;
};

static inline bool stack_dump_read(const struct stack_dump *dump, uint64_t address, uint64_t *word)
{
    uint64_t offset = address - dump->start;
    if (offset >= dump->bytes.size || dump->bytes.size - offset < sizeof *word)
        return false;
    memcpy(word, dump->bytes.bytes + offset, sizeof *word);
    return true;
}

struct libunwind_stepper;

struct libunwind_stepper *libunwind_stepper_new(void);
void libunwind_stepper_free(struct libunwind_stepper *stepper);

/** Turns a frame's registers into those of its caller, and returns the frame's CFA; 0 if that
 *  cannot be found. `pc` is inside the frame's instruction. A register that was saved beyond the
 *  dump becomes unknown. */
uint64_t libunwind_step(struct libunwind_stepper *stepper, const struct image *image, uint64_t pc,
                        const struct stack_dump *dump, struct registers *registers);
