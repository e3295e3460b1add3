/* The way from a variable to a heap block, as a search of the code finds it. */
#pragma once

#include "flow/offsets.h"
#include "resolve/declaration.h"
#include "resolve/holders/holder.h"
#include "resolve/pointee.h"

#include <xxhash.h>

/** A pointer is loaded, and a distance is added to it. The sum is the address of the next load, or
 *  after the last one a place in the block. */
struct load_step {
    struct pointee place; /* where it is loaded from, as the code that loads it sees that */
    struct distance distance;
    bool is_overwritten;  /* that code stores there too */
    bool is_advanced;     /* with a pointer that it got from this one, as a pool hands out memory */
    bool is_in_container; /* a container's method has it: the place is that container's start */
    bool is_stored;       /* the code is seen to store the pointer there, not to load it */
    const struct load_step *next;
    const struct activation *in; /* that makes the load, at this instruction */
    uint32_t instruction;
};

/** The first load is from a place in a variable. */
struct holder_path {
    struct declaration root;
    struct distance distance;
    const struct load_step *loads;
    /* RANK_OWNER for a global or a local object. For a pointer, how it got its value. */
    enum holder_rank origin;
};

/** Stands for all that the path's name depends on, which is not the code that makes the loads. */
XXH128_hash_t holder_path_hash(const struct holder_path *path);
