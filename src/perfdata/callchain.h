/* Rewrites a sample's callchain in this machine's byte order, and adds the user frames that the
 * kernel deferred to a later record (`perf record --call-graph fp,defer`). */
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"

/** Whether the user frames are deferred; if so, gives the cookie of the record that has them. */
bool callchain_is_deferred(struct span chain, bool swapped, uint64_t *cookie);
/** Whether this is that record; if so, gives its frames. */
bool callchain_in_record(struct span record, bool swapped, uint64_t cookie, struct span *frames);
/** Rewrites the chain into `storage`, with `deferred` in place of its cookie if that has frames. */
struct span callchain_rewrite(struct span chain, struct span deferred, bool swapped,
                              struct buffer *storage);
