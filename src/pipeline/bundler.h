/* Decides when bundles are named. A second thread names a full set while the next is filled.
 *
 * What is in a set depends on the recording alone, and sets are named one at a time, in order. */
#pragma once

#include "pipeline/bundles.h"

struct bundler;

struct bundler *bundler_new(const struct packing *packing, struct bundle_sink sink);
void bundler_free(struct bundler *bundler);

/** The sample must be one that can be packed. The sink may be running in another thread
 *  afterwards. */
struct error *bundler_add(struct bundler *bundler, const struct bundle *more) MUST_CHECK;
/** Waits until the sink is not running, so that the caller may use what the sink does. Where order
 *  counts, it has then had every sample so far. */
struct error *bundler_pause(struct bundler *bundler) MUST_CHECK;
/** Likewise, but it has had them in any case. */
struct error *bundler_flush(struct bundler *bundler) MUST_CHECK;
