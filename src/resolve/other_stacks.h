/* Names an address on another thread's stack, from the recording's sightings of that thread's
 * frames. doc/types.md gives the rules. */
#pragma once

#include "resolve/locals.h"
#include "sample/frame_sighting.h"

struct other_stacks;

/** Borrows its arguments. */
struct other_stacks *other_stacks_new(struct locals *locals,
                                      const struct frame_sightings *sightings);
void other_stacks_free(struct other_stacks *stacks);

/** False unless a variable is known to be at the address at the sample's time. */
bool other_stacks_find(struct other_stacks *stacks, const struct address_space *space,
                       const struct sample *sample, uint64_t address, struct local *local);

/** The start of the frame's function, if a compiler made that of an OpenMP region; else 0. */
uint64_t frame_parallel_region(const struct address_space *space, const struct frame *frame);
