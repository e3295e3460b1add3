/* Follows the JIT maps of the processes that have code outside their binaries. A thread of its own
 * polls them, once there is such a process. */
#pragma once

#include "base/notes.h"
#include "process/machine.h"
#include "sample/jit_map.h"

struct jit_follower;

/** Call it before the command starts. Borrows the notes. */
struct jit_follower *jit_follower_new(struct notes *notes);
void jit_follower_free(struct jit_follower *follower);

/** Takes each record, once the machine has followed it or the sample is complete. */
void jit_follower_add(struct jit_follower *follower, struct machine *machine,
                      const struct record *record);
/** Replaces `out` with the maps. They keep only the lines that some sample needs. */
void jit_follower_finish(struct jit_follower *follower, struct jit_maps *out);
