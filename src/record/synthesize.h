/* Makes COMM and MMAP records, from /proc, for the threads and mappings that existed before the
 * recording began. The kernel reports only later changes.
 *
 * /proc is read at the start, but a process's records are passed on only before the first record of
 * its own. So the binaries of idle processes are neither opened nor stored. */
#pragma once

#include "record/targets.h"
#include "sample/record.h"

struct synthesizer;

/** Reads /proc. Call it after the sideband events are enabled, so that no change is missed. */
struct synthesizer *synthesizer_new(const struct targets *targets);
void synthesizer_free(struct synthesizer *synthesizer);

/** Passes to the sink the synthesized records that must come before this one. */
struct error *synthesize_before(struct synthesizer *synthesizer, const struct record *record,
                                struct record_sink sink) MUST_CHECK;
