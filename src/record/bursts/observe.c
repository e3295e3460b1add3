#include "record/bursts/observe.h"

#include "base/clock.h"

#define USUAL_TRAP_NS 5000
/* An interrupt can make a few traps seem far slower than they are. */
#define MAX_TRAP_GROWTH 1.3
#define TRAP_TIMING_INTERVAL_NS (500 * NS_PER_MS)
#define FIRST_HIT_TIMEOUT_NS (20 * NS_PER_MS)
#define LATER_TIMEOUT_NS (2 * NS_PER_MS)

/* A block with less of the cost does not look for a loop that can be timed, which takes many traps.
 */
#define SEARCHING_SHARE 0.015
#define MAX_LOOP_FAILURES 2
#define SEARCH_INTERVAL 32 /* observations, while windows work; an eighth while they do not */
#define RECENT_SAMPLES 48
#define HOT_LOOP_SHARE 0.1
#define SMALL_LOOP_BYTES 256
/* How far on from a sample's block references are looked for. */
#define REFERENCE_BLOCKS 8
#define REFERENCE_RETRY_NS (2 * NS_PER_SECOND)

struct timed_loop {
    const struct loop_plan *key;
};

struct tried_reference {
    uint64_t key; /* its address */
    uint64_t time;
};

struct observer observer_make(struct machine *machine, struct code_cache *code, bool wants_rates)
{
    return (struct observer){machine,
                             code,
                             loop_plans_new(),
                             wants_rates,
                             TABLE_OF(struct timed_loop),
                             TABLE_OF(struct tried_reference),
                             .trap_ns = USUAL_TRAP_NS};
}

void observer_clear(struct observer *observer)
{
    loop_plans_free(TAKE(observer->loop_plans));
    table_clear(&observer->timed_loops);
    table_clear(&observer->tried_references);
}

/** An instruction, as a process has loaded it. */
struct loaded_instruction {
    struct function_code *function; /* NULL if the code cannot be read */
    uint32_t index;
    uint64_t bias;
};

static struct loaded_instruction instruction_at(const struct observer *observer,
                                                const struct address_space *space, uint64_t pc)
{
    const struct image *image = address_space_image(space, pc);
    struct function_code *function =
        image ? code_cache_function(observer->code, image->binary, pc - image->bias) : NULL;
    uint32_t index = function ? flow_graph_holding(&function->graph, pc - image->bias) : NOT_FOUND;
    return index == NOT_FOUND ? (struct loaded_instruction){0}
                              : (struct loaded_instruction){function, index, image->bias};
}

static void add_loop(struct loop_nest *nest, struct loaded_loop loop)
{
    for (unsigned i = 0; i < nest->depth; i++) {
        if (nest->loops[i].plan == loop.plan)
            return;
    }
    if (loop.plan && nest->depth < MAX_NEST_DEPTH)
        nest->loops[nest->depth++] = loop;
}

static void add_loops_around(struct observer *observer, struct loaded_instruction at,
                             struct loop_nest *nest)
{
    if (!at.function)
        return;
    const struct loops *loops = &loop_plans_function(observer->loop_plans, at.function)->loops;
    for (uint32_t header = loops->header[at.function->graph.block_of[at.index]];
         header != NOT_FOUND; header = loops->parent[header])
        add_loop(nest, (struct loaded_loop){
                           loop_plans_find(observer->loop_plans, at.function, header), at.bias});
}

/* At that instruction or, if control may not go on from there, the nearest before it in its block.
 */
static struct instruction_pair pair_at(struct loaded_instruction at)
{
    const struct flow_graph *graph = &at.function->graph;
    for (uint32_t i = at.index + 1; i-- > graph->blocks.items[graph->block_of[at.index]].first;) {
        const struct instruction *instruction = &graph->instructions.items[i];
        uint64_t ip = instruction->address + at.bias;
        if (instruction->flow == FLOW_NEXT && !instruction->is_repeated && !instruction->is_padding)
            return (struct instruction_pair){ip, ip + instruction->length};
    }
    return (struct instruction_pair){0};
}

static bool is_untried(struct observer *observer, struct instruction_pair pair)
{
    struct tried_reference *tried = table_insert(&observer->tried_references, &pair.ip, NULL);
    uint64_t now = clock_now_ns();
    if (!pair.ip || (tried->time && now < tried->time + REFERENCE_RETRY_NS))
        return false;
    tried->time = now;
    return true;
}

/* Code that runs seldom has few samples, but lies next to code that has. */
static void choose_references(struct observer *observer, const struct sample_log *log,
                              const struct address_space *space, size_t wanted,
                              struct observation_plan *plan)
{
    size_t count = 0;
    for (uint32_t step = 0; step < REFERENCE_BLOCKS; step++) {
        for (size_t back = 1; back <= MIN(RECENT_SAMPLES, log->samples.count); back++) {
            const struct logged_sample *sample = &log->samples.items[log->samples.count - back];
            struct loaded_instruction at = instruction_at(observer, space, sample->pc);
            if (sample->tid != plan->tid || !at.function)
                continue;
            const struct flow_graph *graph = &at.function->graph;
            uint32_t number = graph->block_of[at.index] + step;
            if (number + 1 >= graph->blocks.count)
                continue;
            at.index = graph->blocks.items[number].end - 1;
            if (is_untried(observer, pair_at(at)))
                plan->references[count++] = pair_at(at);
            if (count == wanted)
                return;
        }
    }
}

static bool is_worth_loops(const struct observer *observer, const struct sample_log *log,
                           const struct hot_block *block, const struct loop_nest *nest)
{
    bool has_induction = false, is_timed = false;
    for (unsigned i = 0; i < nest->depth; i++) {
        has_induction |= nest->loops[i].plan->current.address != 0;
        is_timed |= i < 3 && table_find(&observer->timed_loops, &nest->loops[i].plan);
    }
    return has_induction && (is_timed || block->heat >= SEARCHING_SHARE * log->heat) &&
           (block->history.loop_failures < MAX_LOOP_FAILURES ||
            block->observations.count %
                    (block->history.window.windows > 0 ? SEARCH_INTERVAL : SEARCH_INTERVAL / 8) ==
                0);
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

static const struct address_space *space_of(const struct observer *observer,
                                            const struct observation_plan *plan)
{
    return &machine_thread(observer->machine, plan->pid, plan->tid)->process->space;
}

static size_t count_within(const uint64_t *pcs, size_t count, uint64_t start, uint64_t end)
{
    size_t found = 0;
    for (size_t i = 0; i < count; i++)
        found += pcs[i] >= start && pcs[i] < end;
    return found;
}

static void find_hot_loops(struct observer *observer, const struct sample_log *log,
                           struct observation_plan *plan)
{
    uint64_t pcs[RECENT_SAMPLES];
    size_t count = 0, found = 0;
    for (size_t back = 1; back <= MIN(RECENT_SAMPLES, log->samples.count); back++) {
        const struct logged_sample *sample = &log->samples.items[log->samples.count - back];
        if (logged_callers_of(log, sample)->pid == plan->pid)
            pcs[count++] = sample->pc;
    }
    for (size_t i = 0; i < count && found < MAX_HOT_LOOPS; i++) {
        struct loop_nest nest = {0};
        size_t near =
            count_within(pcs, count, pcs[i] - SMALL_LOOP_BYTES, pcs[i] + SMALL_LOOP_BYTES);
        if ((double)near >= HOT_LOOP_SHARE * (double)count)
            add_loops_around(observer, instruction_at(observer, space_of(observer, plan), pcs[i]),
                             &nest);
        if (!nest.depth)
            continue;
        struct range code = nest.loops[0].plan->code;
        struct hot_loop loop = {code.start + nest.loops[0].bias, code.end + nest.loops[0].bias, 0};
        loop.share = (double)count_within(pcs, count, loop.start, loop.end) / (double)count;
        bool is_new = true;
        for (size_t j = 0; j < found; j++)
            is_new &= plan->hot_loops[j].start != loop.start;
        if (is_new && loop.share >= HOT_LOOP_SHARE && loop.end - loop.start <= SMALL_LOOP_BYTES)
            plan->hot_loops[found++] = loop;
    }
}

static void plan_rate(struct observer *observer, const struct sample_log *log,
                      const struct hot_block *block, struct observation_plan *plan)
{
    const struct address_space *space = space_of(observer, plan);
    const struct logged_callers *callers =
        logged_callers_of(log, &log->samples.items[block->last_sample]);
    struct loaded_instruction site = {block->key.function, plan->accesses[0].instruction,
                                      block->key.bias};
    plan->pair = pair_at(site);
    add_loops_around(observer, site, &plan->nest);
    for (uint32_t i = 0; i < callers->count && plan->nest.depth < MAX_NEST_DEPTH; i++)
        add_loops_around(observer,
                         instruction_at(observer, space, log->calls.items[callers->first + i]),
                         &plan->nest);
    if (is_worth_loops(observer, log, block, &plan->nest))
        plan->way = RATE_BY_LOOPS;
    else if (plan->pair.ip)
        plan->way = RATE_BY_WINDOW;
    if (plan->way != RATE_BY_WINDOW || !block->history.window.needs_reference)
        return;
    if (!references_have(&observer->references, plan->pid, false))
        choose_references(observer, log, space, REFERENCES_TRIED, plan);
    else if (!references_have(&observer->references, plan->pid, true) &&
             block->observations.count % 4 == 1)
        choose_references(observer, log, space, 1, plan);
}

struct observation_plan observation_plan(struct observer *observer, const struct sample_log *log,
                                         const struct hot_block *block)
{
    const struct logged_sample *sample = &log->samples.items[block->last_sample];
    const struct function_loops *function =
        loop_plans_function(observer->loop_plans, block->key.function);
    struct observation_plan plan = {.pid = block->key.pid, .tid = sample->tid};
    for (const struct site *site = NULL;
         plan.access_count < SITES_OBSERVED && (site = choose_site(block, site));) {
        plan.nest.ip = plan.access_count ? plan.nest.ip : site->ip;
        plan.accesses[plan.access_count++] = (struct loaded_access){
            &function->flow, &function->loops, site->instruction, block->key.bias};
    }
    find_hot_loops(observer, log, &plan);
    if (observer->wants_rates)
        plan_rate(observer, log, block, &plan);
    return plan;
}

static const struct instruction *instruction_of(const struct loaded_access *access)
{
    return &access->flow->graph->instructions.items[access->instruction];
}

static void time_trap(struct observer *observer, struct burst_target *target,
                      struct instruction_pair pair)
{
    double trap_ns = pair.ip ? intervals_time_trap(target, pair) : 0;
    if (trap_ns > 0) {
        observer->trap_ns = MIN(trap_ns, MAX_TRAP_GROWTH * observer->trap_ns);
        observer->trap_timed_at = clock_now_ns();
    }
}

static bool observe_pattern(struct burst_target *target, const struct loaded_access *access,
                            uint64_t timeout_ns, struct observed_site *out)
{
    struct breakpoint breakpoint = {instruction_of(access)->address + access->bias, PATTERN_HITS,
                                    HIT_REGISTERS, true};
    if (!burst_run(target, &breakpoint, 1, timeout_ns))
        return false;
    *out = (struct observed_site){breakpoint.address, pattern_of_hits(target, access)};
    return true;
}

static void observe_by_window(struct observer *observer, struct burst_target *target,
                              const struct observation_plan *plan, struct block_history *history,
                              struct observation *observation)
{
    for (size_t i = 0; i < REFERENCES_TRIED && plan->references[i].ip; i++)
        references_try(&observer->references, target, plan->references[i]);
    observation->outcome = thread_rate_measure(target, plan->pair, &observer->references,
                                               &history->window, &observation->rate);
    struct seen_pattern seen = pattern_of_hits(target, &plan->accesses[0]);
    if (seen.addresses[0])
        observation->sites[0] = (struct observed_site){plan->nest.ip, seen};
}

static void observe_by_loops(struct observer *observer, struct burst_target *target,
                             const struct observation_plan *plan, struct block_history *history,
                             struct observation *observation)
{
    observation->outcome =
        loop_rate_measure(target, &plan->nest, &history->nest, &observation->rate);
    if (observation->outcome == RATE_MEASURED) {
        table_insert(&observer->timed_loops, &observation->rate.loop.plan, NULL);
        history->loop_failures =
            MAX(MIN(history->loop_failures, MAX_LOOP_FAILURES) - 1, -MAX_LOOP_FAILURES);
    } else {
        history->loop_failures++;
    }
}

struct observation observation_run(struct observer *observer, struct burst_target *target,
                                   const struct observation_plan *plan,
                                   struct block_history *history)
{
    struct observation observation = {.time = clock_now_ns(), .tid = plan->tid};
    memcpy(target->hot_loops, plan->hot_loops, sizeof plan->hot_loops);
    target->trap_ns = observer->trap_ns;
    if (observation.time - observer->trap_timed_at > TRAP_TIMING_INTERVAL_NS)
        time_trap(observer, target, plan->pair);
    target->trap_ns = observer->trap_ns;
    history->uses_windows = plan->way == RATE_BY_WINDOW;
    if (history->uses_windows) {
        observe_by_window(observer, target, plan, history, &observation);
        return observation;
    }
    for (unsigned i = 0; i < plan->access_count; i++) {
        if (!observe_pattern(target, &plan->accesses[i],
                             i ? LATER_TIMEOUT_NS : FIRST_HIT_TIMEOUT_NS, &observation.sites[i]))
            break;
    }
    observation.time = clock_now_ns();
    if (observation.sites[0].ip && plan->way == RATE_BY_LOOPS)
        observe_by_loops(observer, target, plan, history, &observation);
    observation.end_time = clock_now_ns();
    return observation;
}
