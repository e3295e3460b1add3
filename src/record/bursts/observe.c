#include "record/bursts/observe.h"

#include "base/clock.h"

#define USUAL_TRAP_NS 5000
#define TRAP_TIMING_HITS 4
#define TRAP_TIMING_INTERVAL_NS (200 * NS_PER_MS)
#define FIRST_HIT_TIMEOUT_NS (20 * NS_PER_MS)
#define LATER_TIMEOUT_NS (2 * NS_PER_MS)

struct observer observer_make(struct machine *machine, struct code_cache *code)
{
    return (struct observer){machine, code, loop_plans_new(), .trap_ns = USUAL_TRAP_NS};
}

void observer_clear(struct observer *observer)
{
    loop_plans_free(TAKE(observer->loop_plans));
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

static void add_loops_around(struct observer *observer, const struct address_space *space,
                             uint64_t pc, struct loop_nest *nest)
{
    const struct image *image = address_space_image(space, pc);
    struct function_code *function =
        image ? code_cache_function(observer->code, image->binary, pc - image->bias) : NULL;
    uint32_t index = function ? flow_graph_holding(&function->graph, pc - image->bias) : NOT_FOUND;
    if (index == NOT_FOUND)
        return;
    const struct loops *loops = &loop_plans_function(observer->loop_plans, function)->loops;
    for (uint32_t header = loops->header[function->graph.block_of[index]]; header != NOT_FOUND;
         header = loops->parent[header])
        add_loop(nest, (struct loaded_loop){loop_plans_find(observer->loop_plans, function, header),
                                            image->bias});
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
    const struct address_space *space =
        &machine_thread(observer->machine, plan.pid, plan.tid)->process->space;
    const struct logged_callers *callers = logged_callers_of(log, sample);
    add_loops_around(observer, space, plan.nest.ip, &plan.nest);
    for (uint32_t i = 0; i < callers->count && plan.nest.depth < MAX_NEST_DEPTH; i++)
        add_loops_around(observer, space, log->calls.items[callers->first + i], &plan.nest);
    return plan;
}

static const struct instruction *instruction_of(const struct loaded_access *access)
{
    return &access->flow->graph->instructions.items[access->instruction];
}

/* Between breakpoints on an instruction and the next, the program takes no time to speak of. */
static void time_trap(struct observer *observer, struct burst_target *target,
                      const struct loaded_access *access)
{
    const struct instruction *first = instruction_of(access);
    uint64_t address = first->address + access->bias;
    const struct breakpoint breakpoints[] = {
        {address, TRAP_TIMING_HITS, HIT_REGISTERS, true},
        {address + first->length, TRAP_TIMING_HITS, HIT_REGISTERS, true}};
    if (first->flow != FLOW_NEXT ||
        !burst_run(target, breakpoints, COUNT_OF(breakpoints), LATER_TIMEOUT_NS))
        return;
    uint64_t least = UINT64_MAX;
    for (const struct hit *hit = target->hits.items; hit < vec_last(&target->hits); hit++) {
        if (!hit[0].breakpoint && hit[1].breakpoint && !hit->is_last)
            least = MIN(least, hit[1].time - hit[0].time);
    }
    if (least != UINT64_MAX) {
        observer->trap_ns = (double)least;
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

struct observation observation_run(struct observer *observer, struct burst_target *target,
                                   const struct observation_plan *plan,
                                   struct nest_history *history)
{
    struct observation observation = {.tid = plan->tid, .outcome = RATE_NOT_RUNNING};
    for (unsigned i = 0; i < plan->access_count; i++) {
        if (!observe_pattern(target, &plan->accesses[i],
                             i ? LATER_TIMEOUT_NS : FIRST_HIT_TIMEOUT_NS, &observation.sites[i]))
            break;
    }
    observation.time = clock_now_ns();
    if (!observation.sites[0].ip || !plan->wants_rate)
        return observation;
    if (observation.time - observer->trap_timed_at > TRAP_TIMING_INTERVAL_NS)
        time_trap(observer, target, &plan->accesses[0]);
    observation.outcome =
        loop_rate_measure(target, &plan->nest, observer->trap_ns, history, &observation.rate);
    return observation;
}
