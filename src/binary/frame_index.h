/* The stretches of code that .eh_frame describes. They give function bounds where symbols do not.
 */
#pragma once

#include "base/vec.h"
#include "binary/elf_file.h"

struct range {
    uint64_t start, end;
};

struct described_code {
    struct range range;
    uint64_t entry; /* the address of its FDE */
};

struct frame_index {
    VEC(struct described_code) ranges;
};

void frame_index_load(struct frame_index *index, const struct elf_file *file);
void frame_index_clear(struct frame_index *index);
/** The stretch that holds the address, or NULL. */
const struct described_code *frame_index_find(const struct frame_index *index, uint64_t address);
