/* How much memory one instruction touches, from the addresses of its samples. doc/levels.md gives
 * the method and its limits. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/** The bytes of all the distinct cache lines, or 0 where the evidence is too thin. Lines that
 * together have under a tenth of the samples may be left out. `stride` is 0 if the access has none.
 * Reorders the addresses. */
uint64_t footprint_estimate(uint64_t *addresses, size_t count, int64_t stride);
