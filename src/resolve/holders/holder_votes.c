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
    bool is_clear;            /* few votes speak against the result */
    struct holder_set result; /* until the votes are counted, what the allocation's code says */
};

struct holder_key {
    const char *text, *function;
};

struct known_holder {
    struct holder_key key;
    bool is_sampled;
    bool has_first_block;  /* the code of a sampled allocation gives it a block */
    struct holder partner; /* that it is seen to take turns with; it may have no text */
};

struct holder_votes holder_votes_make(void)
{
    return (struct holder_votes){TABLE_OF(struct poll), .holders = TABLE_OF(struct known_holder)};
}

void holder_votes_clear(struct holder_votes *votes)
{
    table_clear(&votes->polls);
    table_clear(&votes->holders);
    vec_clear(&votes->votes);
}

/* Valid until the next call. */
static struct known_holder *known_of(struct holder_votes *votes, const struct holder *holder)
{
    return table_insert(&votes->holders, &(struct holder_key){holder->text, holder->function},
                        NULL);
}

static struct holder_vote *vote_at(const struct holder_votes *votes, uint32_t number)
{
    return number ? &votes->votes.items[number - 1] : NULL;
}

static struct holder_vote *first_of(const struct holder_votes *votes, const struct poll *poll)
{
    return vote_at(votes, poll->first_vote);
}

static void add_vote(struct holder_votes *votes, struct poll *poll, const struct holder *holder,
                     uint64_t count)
{
    for (struct holder_vote *vote = first_of(votes, poll); vote;
         vote = vote_at(votes, vote->next)) {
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

void holder_votes_add(struct holder_votes *votes, const struct holder_evidence *evidence)
{
    const struct holder_set *set = evidence->by_access;
    bool is_new_block = false;
    for (unsigned is_whole = 0; is_whole < 2; is_whole++) {
        struct poll_key key = {is_whole ? 0 : evidence->block, evidence->allocation};
        struct poll *poll = table_insert(&votes->polls, &key, is_whole ? NULL : &is_new_block);
        poll->blocks += is_new_block;
        poll->result = *evidence->by_allocation;
        for (unsigned i = 0; i < set->count; i++) {
            struct holder holder = set->all[i];
            /* Code that may have got its pointer from any of several says little of one block. */
            if (set->count > 1 && !set->take_turns)
                holder.rank = MIN(holder_set_rank(set), RANK_PASSING);
            add_vote(votes, poll, &holder, 1);
        }
    }
    for (unsigned i = 0; i < set->count; i++)
        known_of(votes, &set->all[i])->is_sampled = true;
    if (is_new_block && evidence->by_allocation->count == 1)
        known_of(votes, evidence->by_allocation->all)->has_first_block = true;
}

static bool is_better(const struct holder_vote *a, const struct holder_vote *b)
{
    if (!b || a->holder.rank != b->holder.rank)
        return !b || a->holder.rank > b->holder.rank;
    return a->count != b->count ? a->count > b->count : strcmp(a->holder.text, b->holder.text) < 0;
}

/* Two variables of one function, or two members, may take turns. A variable of another function has
 * handed the block over, or is another name for the same object. So has one that no sample names,
 * unless the winner gave up a block of its own. */
static bool is_rival(struct holder_votes *votes, const struct holder *other,
                     const struct holder *winner)
{
    if (other->text == winner->text || other->rank != winner->rank ||
        (other->rank == RANK_MEMBER_OF_ALIAS && other->member == winner->member))
        return false;
    bool are_neighbours = other->function == winner->function ||
                          (other->rank != RANK_ALIAS && (!other->function || !winner->function));
    return are_neighbours &&
           (known_of(votes, other)->is_sampled || known_of(votes, winner)->has_first_block);
}

static void demote_borrowers(struct holder_votes *votes, const struct poll *poll)
{
    for (struct holder_vote *vote = first_of(votes, poll); vote;
         vote = vote_at(votes, vote->next)) {
        for (struct holder_vote *other = first_of(votes, poll); other;
             other = vote_at(votes, other->next)) {
            if (holder_borrows(&vote->holder, &other->holder))
                vote->holder = (struct holder){vote->holder.text, .rank = RANK_NONE};
        }
    }
}

static const struct holder_vote *winner_of(struct holder_votes *votes, const struct poll *poll)
{
    const struct holder_vote *best = NULL, *sampled = NULL, *vote = NULL;
    for (vote = first_of(votes, poll); vote; vote = vote_at(votes, vote->next)) {
        best = is_better(vote, best) ? vote : best;
        sampled = vote->count && is_better(vote, sampled) ? vote : sampled;
    }
    /* The first owner is no name for a block that is seen to change hands. */
    for (vote = first_of(votes, poll); vote && sampled && poll->key.block;
         vote = vote_at(votes, vote->next)) {
        if (vote->count && vote->holder.rank != RANK_PASSING &&
            is_rival(votes, &vote->holder, &sampled->holder))
            return sampled;
    }
    return best;
}

static void count_poll(struct holder_votes *votes, struct poll *poll, bool has_many_blocks)
{
    struct holder_set by_allocation = poll->result;
    for (unsigned i = 0; i < by_allocation.count; i++) {
        struct holder holder = by_allocation.all[i];
        if (holder.rank == RANK_LOCAL && !holder.member && has_many_blocks)
            holder.rank = RANK_PASSING;
        add_vote(votes, poll, &holder, 0);
    }
    demote_borrowers(votes, poll);
    const struct holder_vote *winner = winner_of(votes, poll);
    if (!winner)
        return;
    poll->result = holder_set_of(winner->holder);
    /* A local that is seen to keep this very block outranks a member of an alias, such as a
     * thread's argument. */
    bool is_kept = poll->key.block && winner->count && winner->holder.rank >= RANK_LOCAL;
    enum holder_rank silent = is_kept ? RANK_MEMBER_OF_ALIAS : RANK_PASSING;
    uint64_t agreeing = 0, all = 0;
    bool fits = true;
    for (struct holder_vote *vote = first_of(votes, poll); vote;
         vote = vote_at(votes, vote->next)) {
        const struct holder *holder = &vote->holder;
        struct holder_set one = holder_set_of(*holder);
        bool is_beside = !winner->count && holder_set_has(&by_allocation, holder->text) &&
                         holder->rank == winner->holder.rank;
        if (is_beside || is_rival(votes, holder, &winner->holder))
            fits &= holder_set_add(&poll->result, &one);
        bool agrees = holder_set_has(&poll->result, holder->text) ||
                      (holder->member && holder->member == winner->holder.member);
        agreeing += agrees ? vote->count : 0;
        all += agrees || holder->rank > RANK_LOCAL || (holder->member && holder->rank > silent)
                   ? vote->count
                   : 0;
    }
    poll->result = fits ? poll->result : NO_HOLDER;
    poll->is_clear = fits && agreeing * 10 >= all * MAJORITY_TENTHS;
}

/* An element stands for many pointers, of which only some may be swapped. */
static bool is_one_owner(const struct holder *holder)
{
    return holder->rank >= RANK_LOCAL && !strpbrk(holder->text, "[(");
}

static void count_votes(struct holder_votes *votes)
{
    votes->is_counted = true;
    TABLE_FOR(struct poll, poll, &votes->polls) {
        const struct poll *whole =
            table_find(&votes->polls, &(struct poll_key){0, poll->key.allocation});
        count_poll(votes, poll, whole->blocks > MAX_BLOCKS_OF_LOCAL);
        const struct holder *pair = poll->result.all;
        if (poll->key.block && poll->result.count == 2 && is_one_owner(pair) &&
            is_one_owner(pair + 1)) {
            known_of(votes, &pair[0])->partner = pair[1];
            known_of(votes, &pair[1])->partner = pair[0];
        }
    }
    /* The block that goes the other way may have been sampled under just one of the names. */
    TABLE_FOR(struct poll, poll, &votes->polls) {
        if (poll->result.count != 1)
            continue;
        struct holder_set partner = holder_set_of(known_of(votes, poll->result.all)->partner);
        holder_set_add(&poll->result, &partner);
    }
}

/* Whether what a poll has found is a better name for what less evidence says. */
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

static const struct poll *counted_poll(struct holder_votes *votes, uint64_t block,
                                       const struct allocation *allocation)
{
    if (!votes->is_counted)
        count_votes(votes);
    return table_find(&votes->polls, &(struct poll_key){block, allocation});
}

bool holder_votes_leave_doubt(struct holder_votes *votes, uint64_t block,
                              const struct allocation *allocation)
{
    const struct poll *poll = counted_poll(votes, block, allocation);
    return !poll || !poll->result.count || !poll->is_clear;
}

struct holder_set holder_votes_decide(struct holder_votes *votes,
                                      const struct holder_evidence *evidence)
{
    const struct poll *whole = counted_poll(votes, 0, evidence->allocation);
    const struct poll *block = counted_poll(votes, evidence->block, evidence->allocation);
    const struct holder_set *own = evidence->by_access;
    if (block && block->result.count && (block->is_clear || !own->all->member))
        own = &block->result;
    else if (!whole && evidence->by_allocation->count && stands_for(evidence->by_allocation, own))
        own = evidence->by_allocation;
    return whole && whole->is_clear && stands_for(&whole->result, own) ? whole->result : *own;
}
