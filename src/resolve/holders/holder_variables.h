/* Which of a function's variables a programmer would name for a value or a place in the frame. */
#pragma once

#include "resolve/holders/activations.h"
#include "resolve/holders/holder_names.h"

/* Each gives a variable of the user's own code, from a function that is running where the frame
 * stands or at the instruction `use`. The outermost function's is preferred. */

/** Gives the seeds of those that have the value, the best first, and how many they are. */
size_t variables_with_value(struct holder_namer *namer, const struct frame_point *frame,
                            uint32_t value, uint32_t use,
                            const struct seed *out[MAX_VARIABLES_TRIED]);
/** The one that is in the frame at an offset, and how far into it that is; or NULL. */
const struct dwarfvars_variable *variable_in_frame(struct holder_namer *namer,
                                                   const struct frame_point *frame, int32_t offset,
                                                   uint32_t use, uint64_t *inside);
/** The local that a call initialises, going by the line that declares it; or NULL. This serves one
 *  that DWARF gives no location. It is a pointer of the type that the call returns, or an object
 * whose inlined constructor makes the call. */
const struct dwarfvars_variable *
variable_initialised_by(struct holder_namer *namer, const struct frame_point *frame, uint32_t call);
/** The seed of `this` in the outermost method of a library's container that is running at the
 * frame, inside the user's innermost function there; or NULL. Sets *is_users if there is such a
 * function. */
const struct seed *container_at_work(struct holder_namer *namer, const struct frame_point *frame,
                                     bool *is_users);
