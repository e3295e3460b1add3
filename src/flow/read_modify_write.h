/* Finds the load and the store that together change one place, as in `counter++`. */
#pragma once

#include "flow/code_cache.h"

struct read_modify_write {
    /* Of the store; 0 if the access is part of none. A compiler may widen the load, but not this.
     */
    uint8_t width;
    bool is_addition; /* in a general register, so the place is one integer or pointer */
};

/** For the instruction at a link-time address, which may be the load, the store or both. */
struct read_modify_write read_modify_write_at(struct code_cache *cache, struct binary *binary,
                                              uint64_t address);
