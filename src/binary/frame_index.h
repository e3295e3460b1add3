/* The stretches of code that .eh_frame describes. They give function bounds where symbols do not.
 */
#pragma once

#include "base/vec.h"
#include "binary/elf_file.h"

struct range {
    uint64_t start, end;
};

struct frame_index {
    VEC(struct range) ranges;
};

void frame_index_load(struct frame_index *index, const struct elf_file *file);
void frame_index_clear(struct frame_index *index);
/** The range that holds the address, or NULL. */
const struct range *frame_index_find(const struct frame_index *index, uint64_t address);
