/* The code that a trace ran through, as blocks that end at the first transfer of control. */
#pragma once

#include "arch/intel_pt.h"
#include "process/machine.h"

struct code_block {
    enum transfer transfer; /* of its last instruction */
    int32_t distance;       /* of a direct target, from its end */
    uint32_t count;
    uint16_t offsets[]; /* of each instruction, and then of its end */
};

static inline uint64_t code_block_end(const struct code_block *block, uint64_t start)
{
    return start + block->offsets[block->count];
}

/** Why there is no block at an address. */
struct absent_code {
    enum {
        ABSENT_MAPPING, /* none is known there */
        ABSENT_FILE,
        ABSENT_ANONYMOUS, /* it was made at run time */
        ABSENT_KERNEL,
        ABSENT_INSTRUCTION, /* the file's bytes are none that memprof knows */
    } cause;
    const char *name;            /* of the file; interned, or NULL */
    struct catalog_entry *entry; /* of a binary that was looked for, or NULL */
};

struct traced_code;

/** Borrows the catalog. `kcore` is the path of a copy of the kernel's memory, which may be absent.
 */
struct traced_code *traced_code_new(struct catalog *catalog, const char *kcore);
void traced_code_free(struct traced_code *code);

/** The block that starts at the address, valid as long as `code`; or NULL. The space may be NULL.
 */
const struct code_block *traced_code_block(struct traced_code *code,
                                           const struct address_space *space, uint64_t address);
struct absent_code traced_code_absence(struct traced_code *code, const struct address_space *space,
                                       uint64_t address);
