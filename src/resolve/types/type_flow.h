/* The `dataflow` typing method: follows an access's address back through additions, phis, loads and
 * calls to a variable with a declared type. It needs only the code, so its answer holds for every
 * sample of the instruction. */
#pragma once

#include "flow/offsets.h"
#include "resolve/declaration.h"
#include "resolve/types/type_arguments.h"

/** What a value points to where an instruction uses it; normalized. */
struct pointee type_flow_of_value(const struct typed_function *function, uint32_t value,
                                  uint32_t instruction);
/** What the instruction at a link-time address accesses; normalized. Where it makes two accesses,
 *  `op` tells which is meant. */
struct pointee type_flow_of_access(const struct typed_function *function, uint64_t address,
                                   enum access_op op);
/** The largest scale of an index or step of a loop in the instruction's address, or 0. */
uint64_t type_flow_largest_scale(const struct typed_function *function, uint64_t address);
/** Likewise by the types of the arguments, and by none of the function's own variables. */
struct pointee type_flow_from_arguments(const struct typed_function *function,
                                        const struct argument_types *arguments, uint64_t address,
                                        enum access_op op);

/** The place at a distance from another; normalized. */
struct pointee pointee_moved(struct pointee pointee, const struct distance *distance);
/** The global or thread-local that the value is an address in, by its own nature. The distance is
 *  then from that variable's start. */
struct declaration type_flow_global(const struct typed_function *function,
                                    struct base_offset *base);
/** The real function whose code is at the pc, or NULL. */
const struct dwarfvars_function *real_function_at(struct dwarfvars *vars, uint64_t pc);
