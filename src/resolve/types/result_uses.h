/* What a function does with the result of an allocating call: the variables that hold it, the
 * members that it is stored in, the functions that it is passed to, and whether it is returned. */
#pragma once

#include "base/table.h"
#include "resolve/types/type_seeds.h"

/** Where a block is kept as plain memory. */
struct keeper {
    struct pointee object; /* a place in a struct; may be nothing */
    uint64_t address;      /* link-time, of a global pointer; or 0 */
};

struct result_uses {
    /* What the result points to; not normalized. A negative offset means that the object stands
     * that far into the block, after a header. */
    struct pointee pointee;
    bool is_contradicted; /* it is given types that cannot both be right */
    bool is_returned;
    int64_t returned_offset; /* added to the result before it is returned */
    bool is_carved;      /* a variable holds it as bytes, so it may be cut into several objects */
    bool is_kept;        /* stored somewhere as plain memory, as a pool keeps its chunks */
    bool is_cut;         /* a place inside it is stored so, as an arena keeps the next free byte */
    bool is_linked;      /* its first object is put on a list of its like, as a chunk's header is */
    bool has_other_type; /* a variable of an unrelated type points into it */
    /* The nearest fixed place behind the first object that a function is passed, or 0. */
    uint64_t later_part;
    struct keeper keeper;
};

/** `call` is an instruction's index. */
struct result_uses result_uses_find(struct typed_functions *functions,
                                    const struct typed_function *function, uint32_t call);
/** Adds another candidate for the result: the one at the block's start wins, then the enclosing
 * one. */
void result_uses_add_candidate(struct result_uses *uses, struct pointee candidate);

/** Where a pointer goes in a function, whatever its type. */
struct value_uses {
    VEC(uint32_t) copies;  /* the values that may equal it, itself first */
    VEC(uint32_t) insides; /* those that may be a constant away from it */
    VEC(struct value_use {
        uint32_t instruction;
        uint32_t address; /* a value */
        unsigned address_offset;
        int64_t offset; /* added to the pointer before it is stored */
    }) stores;
    bool is_freed;
    bool is_in_loop;  /* where it is made */
    bool is_returned; /* or just left in the result's register */
    int64_t returned_offset;
};

/** Finding them reads the whole function, so they are kept. */
struct table value_uses_cache_make(void);
void value_uses_cache_clear(struct table *cache);
/** Borrowed from the cache. */
struct value_uses value_uses_find(struct table *cache, const struct typed_function *function,
                                  uint32_t value);
/** Whether a call or jump goes to a function such as memset(). */
bool call_returns_first_argument(const struct typed_function *function, uint32_t call);
