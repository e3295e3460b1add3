/* Holds samples between the reader and their naming, so that naming waits less for memory.
 *
 * With DETAIL_TIME, a few are named at a time, in order. Without it, a second thread adds each list
 * of them to a set of bundles, and a third names a set once it is full. Where lists and sets end
 * depends on the recording alone, and sets are named one at a time. */
#pragma once

#include "replay/packing.h"

struct bundler;

struct bundler *bundler_new(const struct packing *packing, struct bundle_sink sink);
void bundler_free(struct bundler *bundler);

/** The sample must be one that can be packed. The sink may be running in another thread
 *  afterwards. */
struct error *bundler_add(struct bundler *bundler, const struct bundle *more) MUST_CHECK;
/** Waits until the sink is not running, so that the caller may use what the sink does. */
struct error *bundler_pause(struct bundler *bundler) MUST_CHECK;
/** Likewise, once the sink has had every sample so far. */
struct error *bundler_flush(struct bundler *bundler) MUST_CHECK;
