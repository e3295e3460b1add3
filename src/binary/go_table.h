/* Go's pclntab, in the formats of Go 1.16 and later: the functions, lines, inlined calls and frame
 * sizes that the runtime needs for its own tracebacks. Stripping leaves it in.
 *
 * Addresses are link-time addresses. Only tables for 64-bit little-endian code are read. */
#pragma once

#include "base/cursor.h"

#include <dwarfvars.h>

/** What sets some functions of the runtime apart. */
enum go_trait {
    GO_IS_OUTERMOST = 1 << 0,   /* the first frame of a goroutine or thread */
    GO_WRITES_SP = 1 << 1,      /* it may change stacks, and the table then gives wrong sizes */
    GO_STARTS_STACK = 1 << 2,   /* it calls on an empty stack, and is not returned to */
    GO_IS_INJECTED = 1 << 3,    /* a signal handler makes it seem called by the interrupted code */
    GO_HANDLES_SIGNAL = 1 << 4, /* the kernel calls it, on an alternate stack */
    GO_IS_SYSTEMSTACK = 1 << 5, /* it runs a closure on the thread's own stack */
    GO_IS_MORESTACK = 1 << 6,   /* after it, the caller starts again */
    GO_IS_BARRIER = 1 << 7,     /* a write barrier, which keeps the caller's registers */
    GO_IS_DUFF = 1 << 8,        /* it clears or copies memory, and changes only its pointers */
    GO_VISITS_STACKS = 1 << 9,  /* it reads or writes the stacks of other goroutines */
    GO_SPILLS_ARGUMENTS = 1 << 10, /* it exists only where arguments are passed in registers */
};

struct go_function {
    uint64_t start, end;
    const char *name; /* borrowed from the binary */
    unsigned traits;
    uint32_t argument_bytes; /* that its caller keeps for arguments and results; 0 if not known */

    /* Private. */
    uint64_t offset; /* of its record */
};

/** A binary's contents. */
struct go_memory {
    void *context;
    /** From the address to the end of its segment; empty if there are none. */
    struct span (*bytes_at)(void *context, uint64_t address);
    /** The word at the address, once relocated; 0 if there is none. */
    uint64_t (*pointer_at)(void *context, uint64_t address);
};

struct go_table;

/** Looks from `start` to `end` for the runtime's moduledata, which leads to the table. NULL if
 * there is none, or it is of another format. Borrows the memory. */
struct go_table *go_table_find(struct go_memory memory, uint64_t start, uint64_t end);
void go_table_free(struct go_table *table);

/** In the order of their addresses; NULL after the last. */
const struct go_function *go_table_function(const struct go_table *table, size_t index);
/** NULL if no function holds the address. The table may be NULL. */
const struct go_function *go_table_function_at(const struct go_table *table, uint64_t address);
/** Whether arguments are passed in registers, as they are from Go 1.17 on. */
bool go_table_has_register_abi(const struct go_table *table);

/** The innermost source line at an address in the function: a path, or NULL; and its number. */
const char *go_table_line(const struct go_table *table, const struct go_function *function,
                          uint64_t address, unsigned *line);
/** The innermost call there, inlined or not, as dwarfvars_function_at() would give it. Its `file`
 *  is that of some line of it. It lasts as long as the table, and is no argument for dwarfvars. */
const struct dwarfvars_function *go_table_call(struct go_table *table,
                                               const struct go_function *function, uint64_t address)
    __attribute__((returns_nonnull));
/** How far the stack pointer has moved down there since the function's entry; negative if the
 *  table does not say. */
int32_t go_table_frame_bytes(const struct go_table *table, const struct go_function *function,
                             uint64_t address);
/** Whether a path of the table is in the standard library or a dependency, or is generated. */
bool go_table_is_library(const struct go_table *table, const char *path);
