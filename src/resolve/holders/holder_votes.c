#include "resolve/holders/holder_votes.h"

/* A local pointer holds one block at a time. If its line makes more than this, they go elsewhere.
 */
#define MAX_BLOCKS_OF_LOCAL 4
/* Blocks with no evidence of their own get a holder that has this many tenths of the votes. */
#define MAJORITY_TENTHS 9
/* Bounds the work for a stack whose blocks go everywhere. */
#define MAX_CANDIDATES 32

struct holder_vote {
    struct holder holder;
    uint64_t count;
    uint32_t next; /* one more than an index */
};

struct poll_key {
    uint64_t block; /* 0 for all blocks of the allocation */
    const struct allocation *allocation;
};

struct poll {
    struct poll_key key;
    uint32_t first_vote, candidates;
    uint32_t blocks;
    bool is_decided, is_clear;
    struct holder_set result;
};

struct sampled_text {
    const char *key;
};

struct holder_votes holder_votes_make(void)
{
    return (struct holder_votes){TABLE_OF(struct poll), .sampled = TABLE_OF(struct sampled_text)};
}

void holder_votes_clear(struct holder_votes *votes)
{
    table_clear(&votes->polls);
    table_clear(&votes->sampled);
    vec_clear(&votes->votes);
}

static struct holder_vote *vote_at(const struct holder_votes *votes, uint32_t number)
{
    return number ? &votes->votes.items[number - 1] : NULL;
}

#define FOR_VOTES(vote, votes, poll)                                                               \
    for (struct holder_vote *vote = vote_at(votes, (poll)->first_vote); /* NOLINT: a name */       \
         (vote); (vote) = vote_at(votes, (vote)->next))

static void add_vote(struct holder_votes *votes, struct poll *poll, const struct holder *holder,
                     uint64_t count)
{
    FOR_VOTES(vote, votes, poll)
    {
        if (vote->holder.text == holder->text) {
            vote->holder = holder->rank > vote->holder.rank ? *holder : vote->holder;
            vote->count += count;
            return;
        }
    }
    if (poll->candidates++ >= MAX_CANDIDATES)
        return;
    vec_push(&votes->votes, (struct holder_vote){*holder, count, poll->first_vote});
    poll->first_vote = (uint32_t)votes->votes.count;
}

/* Code that may have got its pointer from any of several says less than code that knows. */
static struct holder vote_of(const struct holder_set *set, unsigned index)
{
    struct holder holder = set->all[index];
    if (set->count > 1)
        holder.rank = MIN(holder_set_rank(set), RANK_MEMBER_OF_ALIAS);
    return holder;
}

void holder_votes_add(struct holder_votes *votes, const struct holder_evidence *evidence)
{
    const struct holder_set *set = evidence->by_access;
    bool is_new_block = false;
    for (unsigned is_whole = 0; is_whole < 2; is_whole++) {
        struct poll_key key = {is_whole ? 0 : evidence->block, evidence->allocation};
        struct poll *poll = table_insert(&votes->polls, &key, is_whole ? NULL : &is_new_block);
        poll->blocks += is_new_block;
        for (unsigned i = 0; i < set->count; i++) {
            struct holder holder = vote_of(set, i);
            add_vote(votes, poll, &holder, 1);
        }
    }
    for (unsigned i = 0; i < set->count; i++)
        table_insert(&votes->sampled, &set->all[i].text, NULL);
}

static bool is_better(const struct holder_vote *a, const struct holder_vote *b)
{
    if (a->holder.rank != b->holder.rank)
        return a->holder.rank > b->holder.rank;
    return a->count != b->count ? a->count > b->count : strcmp(a->holder.text, b->holder.text) < 0;
}

/* Two variables of one function, or two members, may take turns. A variable of another function has
 * handed the block over, or is another name for the same object. */
static bool is_rival(const struct holder_votes *votes, const struct holder_vote *vote,
                     const struct holder *winner)
{
    const struct holder *other = &vote->holder;
    if (other->text == winner->text || other->rank != winner->rank ||
        !table_find(&votes->sampled, &other->text))
        return false;
    if (other->rank == RANK_MEMBER_OF_ALIAS && other->member == winner->member)
        return false;
    return other->function == winner->function ||
           (other->rank != RANK_ALIAS && (!other->function || !winner->function));
}

static void decide(struct holder_votes *votes, struct poll *poll,
                   const struct holder_set *by_allocation, bool has_many_blocks)
{
    for (unsigned i = 0; i < by_allocation->count; i++) {
        struct holder holder = by_allocation->all[i];
        if (holder.rank == RANK_LOCAL && has_many_blocks)
            holder.rank = RANK_MEMBER_OF_ALIAS;
        add_vote(votes, poll, &holder, 0);
    }
    const struct holder_vote *winner = NULL;
    FOR_VOTES(vote, votes, poll)
    winner = !winner || is_better(vote, winner) ? vote : winner;
    poll->is_decided = true;
    if (!winner)
        return;
    poll->result = holder_set_of(winner->holder);
    uint64_t agreeing = 0, all = 0;
    bool fits = true;
    FOR_VOTES(vote, votes, poll)
    {
        struct holder_set one = holder_set_of(vote->holder);
        bool is_beside = !winner->count && holder_set_has(by_allocation, vote->holder.text) &&
                         vote->holder.rank == winner->holder.rank;
        if (is_beside || is_rival(votes, vote, &winner->holder))
            fits &= holder_set_add(&poll->result, &one);
        bool agrees = holder_set_has(&poll->result, vote->holder.text) ||
                      (vote->holder.member && vote->holder.member == winner->holder.member);
        agreeing += agrees ? vote->count : 0;
        all += agrees || vote->holder.rank > RANK_LOCAL || vote->holder.member ? vote->count : 0;
    }
    poll->result = fits ? poll->result : NO_HOLDER;
    poll->is_clear = fits && agreeing * 10 >= all * MAJORITY_TENTHS;
}

/* Whether the holder of all the blocks is a better name for what the other says. */
static bool stands_for(const struct holder_set *whole, const struct holder_set *part)
{
    enum holder_rank rank = holder_set_rank(whole);
    for (unsigned i = 0; i < part->count; i++) {
        const struct holder *holder = &part->all[i];
        bool is_weaker = holder->rank < rank && !holder->member;
        bool is_same_member = holder->rank <= RANK_MEMBER_OF_ALIAS && holder->member &&
                              holder->member == whole->all[0].member;
        if (!is_weaker && !is_same_member &&
            !(whole->count == 1 && holder_set_has(whole, holder->text)))
            return false;
    }
    return true;
}

struct holder_set holder_votes_decide(struct holder_votes *votes,
                                      const struct holder_evidence *evidence)
{
    struct poll *whole =
        table_insert(&votes->polls, &(struct poll_key){0, evidence->allocation}, NULL);
    struct poll *block =
        table_find(&votes->polls, &(struct poll_key){evidence->block, evidence->allocation});
    bool has_many_blocks = whole->blocks > MAX_BLOCKS_OF_LOCAL;
    if (!whole->is_decided)
        decide(votes, whole, evidence->by_allocation, has_many_blocks);
    if (block && !block->is_decided)
        decide(votes, block, evidence->by_allocation, has_many_blocks);
    const struct holder_set *own = evidence->by_access;
    if (block && holder_set_rank(&block->result) >= holder_set_rank(own))
        own = &block->result;
    else if (!block && holder_set_rank(evidence->by_allocation) > holder_set_rank(own) &&
             !own->all[0].member)
        own = evidence->by_allocation;
    return whole->is_clear && stands_for(&whole->result, own) ? whole->result : *own;
}
