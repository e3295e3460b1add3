/* Call stacks, from a sample's registers, its stack dump and the kernel's chain of frame pointers.
 * doc/stacks.md says what each can vouch for. */
#pragma once

#include "flow/code_cache.h"
#include "process/machine.h"
#include "sample/call_stack.h"

struct unwinder;

/** Borrows `code`. */
struct unwinder *unwinder_new(struct code_cache *code);
void unwinder_free(struct unwinder *unwinder);

/** Fills in sample->calls. The frames last until the next call. */
void unwinder_run(struct unwinder *unwinder, const struct address_space *space,
                  struct sample *sample);
