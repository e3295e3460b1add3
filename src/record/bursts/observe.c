#include "record/bursts/observe.h"

#include "base/clock.h"

#define USUAL_TRAP_NS 5000
/* An interrupt can make a few traps seem far slower than they are. */
#define MAX_TRAP_GROWTH 1.3
#define TRAP_TIMING_INTERVAL_NS (500 * NS_PER_MS)
#define FIRST_HIT_TIMEOUT_NS (20 * NS_PER_MS)
#define LATER_TIMEOUT_NS (2 * NS_PER_MS)

struct timed_loop {
    const struct loop_plan *key;
};

struct observer observer_make(void)
{
    return (struct observer){TABLE_OF(struct timed_loop), .trap_ns = USUAL_TRAP_NS};
}

void observer_clear(struct observer *observer)
{
    table_clear(&observer->timed_loops);
}

bool observer_has_timed(const struct observer *observer, const struct loop_plan *loop)
{
    return table_find(&observer->timed_loops, &loop) != NULL;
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
        target->trap_ns = observer->trap_ns = MIN(trap_ns, MAX_TRAP_GROWTH * observer->trap_ns);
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
        history->loop_successes++;
    } else if (!target->returned_at) {
        history->loop_failures++;
    }
}

struct observation observation_run(struct observer *observer, struct burst_target *target,
                                   const struct observation_plan *plan,
                                   struct block_history *history)
{
    struct observation observation = {.time = clock_now_ns(), .tid = plan->tid};
    memcpy(target->hot_loops, plan->hot_loops, sizeof plan->hot_loops);
    target->code_spread = plan->code_spread;
    target->trap_ns = observer->trap_ns;
    if (observation.time - observer->trap_timed_at > TRAP_TIMING_INTERVAL_NS)
        time_trap(observer, target, plan->pair);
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
