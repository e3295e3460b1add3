/* What one instruction says about a sample that has its address but no registers.
 *
 * That seldom takes the function around it, whose decoding and dataflow cost far more. */
#pragma once

#include "base/table.h"
#include "process/address_space.h"

struct bare_accesses {
    struct table instructions, functions, binaries;
};

struct bare_accesses bare_accesses_make(void);
void bare_accesses_clear(struct bare_accesses *accesses);

/** Adds the operation, the width and whether it is in the frame, if the instruction at the sample's
 *  ip can have made the access. False if only the whole function can tell. */
bool bare_access_describe(struct bare_accesses *accesses, const struct address_space *space,
                          struct sample *sample);
/** Starts to fetch what it knows of up to TABLE_BATCH_ENTRIES instructions. */
void bare_accesses_expect(const struct bare_accesses *accesses, const struct code_place *places,
                          size_t count);
