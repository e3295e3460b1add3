/* Which of a function's variables a programmer would name for a value or a place in the frame. */
#pragma once

#include "base/table.h"
#include "resolve/code.h"
#include "resolve/types/type_seeds.h"

/** Where a frame stands. */
struct frame_point {
    const struct typed_function *function;
    const struct code_names *code;
    uint32_t instruction;
};

struct variable_chooser {
    struct table functions;
};

struct variable_chooser variable_chooser_make(void);
void variable_chooser_clear(struct variable_chooser *chooser);

/* Each gives a variable of the user's own code, from a function that is running where the frame
 * stands or at the instruction `use`. The outermost function's is preferred. */

/** Gives the seeds of those that have the value, the best first, and how many they are. */
size_t variables_with_value(struct variable_chooser *chooser, const struct frame_point *frame,
                            uint32_t value, uint32_t use, const struct seed **out, size_t room);
/** The one that is in the frame at an offset, and how far into it that is; or NULL. */
const struct dwarfvars_variable *variable_in_frame(struct variable_chooser *chooser,
                                                   const struct frame_point *frame, int32_t offset,
                                                   uint32_t use, uint64_t *inside);
/** The local that a call initialises, going by the line that declares it; or NULL. This serves one
 *  that DWARF gives no location. It is a pointer of the type that the call returns, or an object
 * whose inlined constructor makes the call. */
const struct dwarfvars_variable *variable_initialised_by(struct variable_chooser *chooser,
                                                         const struct frame_point *frame,
                                                         uint32_t call);
