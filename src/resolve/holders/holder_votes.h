/* Pools what many samples say of a heap block, and of all blocks of one allocation stack. So a few
 * samples with evidence name the rest, and a block has one holder wherever it is touched. */
#pragma once

#include "base/table.h"
#include "resolve/allocation.h"
#include "resolve/holders/holder.h"

struct holder_votes {
    struct table polls;   /* by block or allocation */
    struct table holders; /* what is known of each beyond one poll */
    bool is_counted;
    VEC(struct holder_vote) votes;
};

struct holder_votes holder_votes_make(void);
void holder_votes_clear(struct holder_votes *votes);

/** What is known of a sample in a tracked block. */
struct holder_evidence {
    uint64_t block;
    const struct allocation *allocation;
    const struct holder_set *by_access, *by_allocation;
};

void holder_votes_add(struct holder_votes *votes, const struct holder_evidence *evidence);

/* These come after the last vote. The sample need not have voted. */

/** Whether holder_votes_decide() has any use for a sample's `by_access` in this block. */
bool holder_votes_leave_doubt(struct holder_votes *votes, uint64_t block,
                              const struct allocation *allocation);
struct holder_set holder_votes_decide(struct holder_votes *votes,
                                      const struct holder_evidence *evidence);
