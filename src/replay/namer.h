/* The stages that one recording's events pass once they are read: track, complete, name, filter.
 * Any thread may use it, one at a time. */
#pragma once

#include "replay/event_stats.h"
#include "replay/packing.h"
#include "replay/replay.h"

/** All of it is borrowed. The recording is the last of the overview's. */
struct namer_setting {
    struct replay_options *options;
    struct names *names;
    struct sample_sink sink;
    struct overview *overview;
    struct event_stats *stats;
};

struct namer;

/** `modified` is when the recording was last written. */
struct namer *namer_new(const struct namer_setting *setting, const struct recording *recording,
                        struct timespec modified);
void namer_free(struct namer *namer);

/** Follows an event that is no sample. */
void namer_apply(struct namer *namer, struct record *record);
/** Takes a sample that has not waited in a list, and so comes in time order. */
struct error *namer_take(struct namer *namer, const struct bundle *one) MUST_CHECK;
/** Takes those that have been packed. */
struct bundle_sink namer_sink(struct namer *namer);
/** Tells the sink that the recording has ended. */
void namer_finish(struct namer *namer);
