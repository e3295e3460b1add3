/* Inspects a call to an allocator or its wrapper: which value is the new block, and whether the
 * size was computed for an array. A call is given by its index among the function's
 * instructions. */
#pragma once

#include "flow/offsets.h"
#include "resolve/types/type_seeds.h"

/** How many objects a block holds. */
enum block_extent {
    BLOCK_UNSURE,     /* its size has to tell whether it is an array */
    BLOCK_ARRAY,      /* its size was computed as that of one */
    BLOCK_WITH_TAIL,  /* or as that of a header and its payload */
    BLOCK_FIRST_ONLY, /* other things may follow the first object */
    BLOCK_POOLED,     /* an arena or a pool kept it, and may have got it for many objects */
};

/** The call that returns to a link-time address, or NOT_FOUND. */
uint32_t call_returning_to(const struct typed_function *function, uint64_t return_address);
/** The link-time address that a call goes to, also through a constant; 0 if it is not known. */
uint64_t call_target(const struct typed_function *function, uint32_t call);
/** The raw name of the symbol that a call or jump goes to, in any binary; or NULL. */
const char *call_callee_name(const struct typed_function *function, uint32_t call);
/** Whether a call or jump goes to the function with this symbol name, in any binary. */
bool call_goes_to(const struct typed_function *function, uint32_t call, const char *name);
/** Whether it is that of MEMPROF_ALLOC, which takes the new block and then its size. */
bool call_reports_pool_block(const struct typed_function *function, uint32_t call);
/** Whether it is, in a function that returns raw memory. That is then taken to return the block,
 *  though it may work the address out anew. */
bool call_reports_result(const struct typed_function *function, uint32_t call);
/** Whether it goes to free(), operator delete or a function that is named like them. */
bool call_frees(const struct typed_function *function, uint32_t call);
/** The value that points to the new block. */
uint32_t call_block_value(const struct typed_function *function, uint32_t call);
/** An argument as a number of bytes. MEMPROF_ALLOC's size counts as its only one. */
struct distance call_size_argument(const struct typed_function *function, uint32_t call,
                                   unsigned argument);
/** Going by how the arguments are computed, for objects of the pointee's type. */
enum block_extent call_extent(const struct typed_function *function, uint32_t call,
                              const struct pointee *object);
