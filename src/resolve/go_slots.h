/* Go's location lists leave a variable in its stack slot after it has died, even once the slot
 * holds something else. A variable that is in registers too gets a new entry whenever it is
 * spilled, so a store to the slot within an entry is that of another value. */
#pragma once

#include "flow/dataflow.h"

/** The pc at which a piece of the function's variable truly ends. */
uint64_t piece_true_end(const struct dataflow *flow, struct dwarfvars *vars,
                        const struct dwarfvars_live *live);
