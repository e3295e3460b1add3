/* Takes the program's data out of a complete sample, and leaves the addresses that naming needs.
 * doc/privacy.md states the rules. What is taken out is unknown to readers, and never zero. */
#pragma once

#include "flow/code_cache.h"
#include "process/address_space.h"

struct scrubber;

/** Borrows its arguments. */
struct scrubber *scrubber_new(struct code_cache *code, struct names *names);
void scrubber_free(struct scrubber *scrubber);
DEFINE_OWNED(scrubber)

/** The sample must have its heap block already. It loses its stack dump, and its frames and frame
 *  words last until the next call. */
void scrubber_run(struct scrubber *scrubber, const struct address_space *space,
                  struct sample *sample);
