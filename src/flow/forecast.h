/* Where samples come in the order of their instructions, a second thread decodes the next few
 * functions while the present one is being named. A wrong forecast only costs time. */
#pragma once

#include "flow/code_cache.h"

struct forecast;

/** Borrows the cache, and must be freed before it. */
struct forecast *forecast_new(struct code_cache *cache);
void forecast_free(struct forecast *forecast);

/** Copies the run-time addresses that are to be sampled next, which ascend. */
void forecast_set(struct forecast *forecast, const uint64_t *ips, size_t count);
/** Says that the function at this place, sampled at `ip`, has been needed. Nothing is decoded
 *  ahead for those who never say so. */
void forecast_reach(struct forecast *forecast, struct code_place place, uint64_t ip);
