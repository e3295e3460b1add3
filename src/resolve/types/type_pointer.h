/* The `pointer` typing method: evaluates the DWARF locations of the pointer variables that are live
 * at a sample, and takes the type of one whose object holds the sampled address. */
#pragma once

#include "process/address_space.h"
#include "resolve/pointee.h"

struct live_pointers;

struct live_pointers *live_pointers_new(void);
void live_pointers_free(struct live_pointers *cache);

/** Normalized. Nothing where the sample lacks an address or trusted registers, or where two
 * pointers contradict each other. */
struct pointee type_pointer_find(struct live_pointers *cache, const struct address_space *space,
                                 const struct sample *sample);
