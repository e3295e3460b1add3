/* The threads and mappings that were there before the recording, of which the kernel says nothing.
 *
 * They are read at the start and told only when their process first does something, so that the
 * binaries of a machine's idle processes are neither opened nor stored. */
#pragma once

#include "record/targets.h"
#include "sample/record.h"

struct synthesizer;

/** Take it once the kernel reports changes, so that none falls between the two. */
struct synthesizer *synthesizer_new(const struct targets *targets);
void synthesizer_free(struct synthesizer *synthesizer);

/** Gives the sink what must come before the event. */
struct error *synthesize_before(struct synthesizer *synthesizer, const struct record *record,
                                struct record_sink sink) MUST_CHECK;
