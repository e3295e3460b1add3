/* Maps the parts of the recorder's shared segment that a process uses. The whole would count
 * against its limits on memory. */
#pragma once

#include "sample/heap_protocol.h"

/** Maps all but the rings. NULL if the environment names no recorder, or after it has announced why
 *  the process cannot be tracked. */
struct heap_segment *segment_attach(bool can_track);
/** NULL if there is no room. */
struct heap_ring *segment_map_ring(struct heap_segment *segment, unsigned index);
/** Whether the calling process has the pid by which the recorder knows it. */
bool segment_shares_pids(const struct heap_segment *segment);
/** Needs no segment. */
void segment_announce_stop(enum heap_stop reason);
