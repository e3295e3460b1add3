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

/** Borrows the recording until tally_end(). */
void tally_begin(struct tally *tally, const struct recording *recording);
bool tally_has_met(const struct tally *tally, const struct sampler *sampler);
/** Settles a sampler's event, at its first sample. The overview must have all samples before. */
void tally_meet(struct tally *tally, const struct sampler *sampler);
/** The index of the event of a sampler that it has met; NO_EVENT for a helper. */
uint32_t tally_event_of(const struct tally *tally, const struct sampler *sampler);
/** Takes an EVENT_LOST or EVENT_THROTTLE. */
void tally_add_loss(struct tally *tally, const struct event *event);
/** Adds the recording's losses to its events. `name` is for messages. */
void tally_end(struct tally *tally, const char *name);
