/* Finds the load of a read-modify-write that takes several instructions, as `counter++` may. */
#pragma once

#include "flow/code_cache.h"

/** True if the code that loads at this link-time address always stores to the same place too. */
bool load_is_read_modify_write(struct code_cache *cache, struct binary *binary, uint64_t address);
