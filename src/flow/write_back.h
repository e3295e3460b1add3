/* Whether a load is one half of an update, such as `counter++` without an atomic instruction. */
#pragma once

#include "flow/code_cache.h"

/** True if the code that loads at this link-time address always stores to the same place too. */
bool load_is_written_back(struct code_cache *cache, struct binary *binary, uint64_t address);
