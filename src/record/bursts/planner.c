#include "record/bursts/planner.h"

#include "record/bursts/recent_code.h"

/* The search for a loop that can be timed takes many traps, so a block needs this much of the cost,
 * or such a loop to be known among its innermost. */
#define SEARCHING_SHARE 0.015
#define INNERMOST_LOOPS 3
#define MAX_LOOP_FAILURES 2
/* In observations. Loops are tried again sooner while windows fail too. */
#define SEARCH_INTERVAL 32
#define HOPELESS_SEARCH_INTERVAL 4
#define OFFER_INTERVAL 4
#define DOMINANT_SHARE 0.6
#define SAMPLES_DRAWN_FROM 16
#define RECENT_NS (20 * NS_PER_MS)

struct planner planner_make(struct machine *machine, struct code_cache *code, bool wants_rates)
{
    return (struct planner){machine, code, loop_plans_new(), TABLE_OF(struct tried_reference),
                            wants_rates};
}

void planner_clear(struct planner *planner)
{
    loop_plans_free(TAKE(planner->loop_plans));
    table_clear(&planner->tried_references);
}

static size_t times_observed(const struct hot_block *block, const struct site *site)
{
    const size_t remembered = 16;
    size_t count = 0;
    for (size_t i = block->observations.count - MIN(block->observations.count, remembered);
         i < block->observations.count; i++) {
        for (size_t j = 0; j < SITES_OBSERVED; j++)
            count += block->observations.items[i].sites[j].ip == site->ip;
    }
    return count;
}

/* Sites take turns, in proportion to their heat. */
static const struct site *choose_site(const struct hot_block *block, const struct site *other)
{
    const struct site *best = NULL;
    double best_claim = 0;
    VEC_FOR(site, &block->sites) {
        double claim = site->heat / (double)(times_observed(block, site) + 1);
        if (site != other && (!best || claim > best_claim)) {
            best = site;
            best_claim = claim;
        }
    }
    return best;
}

/* One of the last few, as threads take their samples in a fixed order. */
static const struct logged_sample *choose_sample(const struct sample_log *log,
                                                 const struct hot_block *block)
{
    const struct site *site = choose_site(block, NULL);
    const struct logged_sample *last = &log->samples.items[block->last_sample];
    uint64_t draw =
        (last->time * HASH_MULTIPLIER >> 32) % MIN(site->samples.count, SAMPLES_DRAWN_FROM);
    const struct logged_sample *drawn =
        &log->samples.items[vec_last(&site->samples)[-(ptrdiff_t)draw].index];
    return drawn->time + RECENT_NS > last->time ? drawn : last;
}

/* A window would see nothing else run, and no steady counter if the loop's runs are short. */
static bool is_in_hot_loop(const struct observation_plan *plan)
{
    for (size_t i = 0; i < MAX_HOT_LOOPS; i++) {
        const struct hot_loop *loop = &plan->hot_loops[i];
        if (plan->nest.depth && plan->nest.ip >= loop->start && plan->nest.ip < loop->end &&
            loop->share >= DOMINANT_SHARE && !plan->nest.loops[0].plan->has_calls)
            return true;
    }
    return false;
}

static bool is_worth_loops(const struct observer *observer, const struct sample_log *log,
                           const struct hot_block *block, const struct loop_nest *nest)
{
    const struct block_history *history = &block->history;
    bool has_induction = false, is_timed = false;
    for (unsigned i = 0; i < nest->depth; i++) {
        has_induction |= nest->loops[i].plan->current.address != 0;
        is_timed |= i < INNERMOST_LOOPS && observer_has_timed(observer, nest->loops[i].plan);
    }
    size_t interval = history->window.windows > 0 ? SEARCH_INTERVAL : HOPELESS_SEARCH_INTERVAL;
    return has_induction && (is_timed || block->heat >= SEARCHING_SHARE * log->heat) &&
           (history->loop_failures < MAX_LOOP_FAILURES * (1 + 2 * history->loop_successes) ||
            block->observations.count % interval == 0);
}

static size_t references_wanted(const struct references *references, const struct hot_block *block)
{
    if (!block->history.window.needs_reference || references_have(references, block->key.pid, true))
        return 0;
    if (!references_have(references, block->key.pid, false))
        return REFERENCES_TRIED;
    return block->observations.count % OFFER_INTERVAL == 1;
}

static void find_nest(const struct recent_code *recent, struct loaded_instruction site,
                      const struct logged_sample *sample, struct loop_nest *nest)
{
    const struct logged_callers *callers = logged_callers_of(recent->log, sample);
    recent_code_add_loops(recent, site, nest);
    for (uint32_t i = 0; i < callers->count && nest->depth < MAX_NEST_DEPTH; i++)
        recent_code_add_loops(
            recent, recent_code_at(recent, recent->log->calls.items[callers->first + i]), nest);
}

static void choose_accesses(struct planner *planner, const struct hot_block *block,
                            struct observation_plan *plan)
{
    const struct function_loops *function =
        loop_plans_function(planner->loop_plans, block->key.function);
    for (const struct site *site = NULL;
         plan->access_count < SITES_OBSERVED && (site = choose_site(block, site));) {
        plan->nest.ip = plan->access_count ? plan->nest.ip : site->ip;
        plan->accesses[plan->access_count++] = (struct loaded_access){
            &function->flow, &function->loops, site->instruction, block->key.bias};
    }
}

struct observation_plan planner_plan(struct planner *planner, const struct observer *observer,
                                     const struct sample_log *log, const struct hot_block *block)
{
    const struct logged_sample *sample = choose_sample(log, block);
    struct observation_plan plan = {.pid = block->key.pid, .tid = sample->tid};
    struct recent_code recent = {
        log, planner->code, planner->loop_plans,
        &machine_thread(planner->machine, plan.pid, plan.tid)->process->space, plan.pid};
    choose_accesses(planner, block, &plan);
    recent_code_hot_loops(&recent, plan.hot_loops);
    plan.code_spread = recent_code_spread(&recent);
    struct loaded_instruction site = {block->key.function, plan.accesses[0].instruction,
                                      block->key.bias};
    plan.pair = instruction_pair_at(site);
    if (!planner->wants_rates)
        return plan;
    find_nest(&recent, site, sample, &plan.nest);
    if (is_in_hot_loop(&plan) || is_worth_loops(observer, log, block, &plan.nest)) {
        plan.way = RATE_BY_LOOPS;
    } else if (plan.pair.ip) {
        plan.way = RATE_BY_WINDOW;
        recent_code_offer_references(&recent, plan.tid, &planner->tried_references,
                                     references_wanted(&observer->references, block),
                                     plan.references);
    }
    return plan;
}
