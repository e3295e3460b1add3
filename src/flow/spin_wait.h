/* Recognises a spin-wait: a short loop that carries nothing from one iteration to the next, so that
 * only a store by another thread can end it. */
#pragma once

#include "flow/code_cache.h"

/** Whether the instruction at a link-time address runs as part of a spin-wait. */
enum spinning {
    SPINS_NEVER,
    SPINS_ALWAYS,
    SPINS_ON_FAILURE, /* an exchange that is retried; one that succeeds has not waited */
};

/** It decodes a few instructions, and seldom needs the whole function. */
enum spinning spinning_at(struct code_cache *cache, struct binary *binary, uint64_t address);
/** For SPINS_ON_FAILURE. False if the registers do not show it. */
bool spinning_has_failed(const struct binary *binary, uint64_t address,
                         const struct registers *registers);
