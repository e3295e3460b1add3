/* Unwinds a sample's user stack, from its registers and stack dump by the call-frame rules. Beyond
 * the dump it follows the kernel's callchain, as far as the rules show that the code keeps frame
 * pointers. doc/stacks.md says when a stack counts as complete, truncated or unreliable. */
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
