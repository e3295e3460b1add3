/* The kernel's list of its symbols, in the form of /proc/kallsyms or System.map. */
#pragma once

#include "base/buffer.h"
#include "base/vec.h"

#include <stdbool.h>

struct kallsyms_entry {
    uint64_t start;
    uint64_t size; /* a guess from its neighbours; 0 for a label that marks a section's edge */
    const char *name;
    const char *module; /* "[ext4]"; NULL in the kernel proper */
    bool is_data, is_local;
};

struct kallsyms {
    struct buffer text;
    VEC(struct kallsyms_entry) entries; /* by address */
    bool is_cut_short;                  /* it ends inside a line, or before the end of the code */
};

void kallsyms_clear(struct kallsyms *kallsyms);
/** Makes the entries from `text`, and changes that. Addresses that the kernel hid make none. */
void kallsyms_parse(struct kallsyms *kallsyms);
/** The address of a symbol of the kernel proper, or 0. */
uint64_t kallsyms_address(const struct kallsyms *kallsyms, const char *name);
