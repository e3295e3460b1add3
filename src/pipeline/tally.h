/* Keeps the overview's events while recordings are read: which event each sampler adds to, and what
 * it has lost. Recordings merge by event name; two samplers of one recording never do. */
#pragma once

#include "analyze/overview.h"
#include "base/names.h"
#include "perfdata/recording.h"
#include "sample/event.h"

#define NO_EVENT UINT32_MAX

struct tally;

/** Borrows both. */
struct tally *tally_new(struct overview *overview, struct names *names);
void tally_free(struct tally *tally);
DEFINE_OWNED(tally)

/** Borrows the recording until tally_end(). */
void tally_begin(struct tally *tally, const struct recording *recording);
/** The index of the event that the sampler's samples belong to; NO_EVENT for a helper. */
uint32_t tally_event_of(struct tally *tally, const struct sampler *sampler);
/** Takes an EVENT_LOST or EVENT_THROTTLE. */
void tally_add_loss(struct tally *tally, const struct event *event);
/** Adds the recording's losses to its events. `name` is for messages. */
void tally_end(struct tally *tally, const char *name);
