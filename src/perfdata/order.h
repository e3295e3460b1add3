/* Puts records in time order and decodes them, as perf's ordered_events does.
 *
 * Records come from one ring per CPU, in rounds: one pass over all rings, ended by FINISHED_ROUND.
 * When a round ends, all records up to the latest time of the round before can be delivered. */
#pragma once

#include "perfdata/recording.h"
#include "sample/record.h"

struct order;

/** Borrows the recording. */
struct order *order_new(const struct recording *recording, struct record_sink sink);
void order_free(struct order *order);
DEFINE_OWNED(order)

/** Copies in one whole record of a kernel type. With no time, a sample goes after all that are
 *  held, and any other record before them. */
struct error *order_add(struct order *order, struct span record) MUST_CHECK;
/** Ends a round, and passes on the records that nothing can precede any more. */
struct error *order_end_round(struct order *order) MUST_CHECK;
/** Passes on the records up to and at this time, for records that come in no rounds. */
struct error *order_release_through(struct order *order, uint64_t time) MUST_CHECK;
/** Lets it hold as much as for a round, when none is going to be ended. */
void order_allow_backlog(struct order *order);
/** Passes on all that is left. */
struct error *order_finish(struct order *order) MUST_CHECK;
/** How many records could not be decoded and were skipped. */
uint64_t order_malformed_count(const struct order *order);
