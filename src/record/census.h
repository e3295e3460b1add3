/* The threads and mappings that were there before the recording, of which the kernel says nothing.
 *
 * They are read at the start and told only when their process first does something, so that the
 * binaries of a machine's idle processes are neither opened nor stored. */
#pragma once

#include "record/targets.h"
#include "sample/event.h"

struct census;

/** Take it once the kernel reports changes, so that none falls between the two. */
struct census *census_take(const struct targets *targets);
void census_free(struct census *census);

/** Gives the sink what must come before the event. */
struct error *census_introduce(struct census *census, const struct event *event,
                               struct event_sink sink) MUST_CHECK;
