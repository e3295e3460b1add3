#include "record/bursts/schedule.h"

#include "base/clock.h"

#include <math.h>
#include <sched.h>

/* Of the time in which any thread runs. Threads may wait for one another, so they share it. */
#define BUDGET 0.014
#define WATCH_PART (1.0 / 3)
#define MAX_CREDIT_NS (2.0 * NS_PER_MS)
/* What an observation costs beyond this is a debt. */
#define USUAL_COST_NS 400000.0
/* Up to this debt takes half the budget, and more takes all. */
#define BEARABLE_DEBT_NS (4.0 * NS_PER_MS)
/* The recorder's own work delays the workload only if they must share a CPU. */
#define IDLE_CPU_WEIGHT 0.1
#define USUAL_PERIOD_NS NS_PER_MS

#define FADE_INTERVAL_NS (100 * NS_PER_MS)
#define MEMORY_NS (4.0 * NS_PER_SECOND)
#define LEAST_HEAT 2.5
/* An observation is set against the block's samples around it, so it needs some. */
#define SAMPLES_BETWEEN 1.5
/* Samples reach the log about this late. */
#define LAG_NS (50.0 * NS_PER_MS)
/* A block with this much of the cost is observed often, so that its phases are seen. It gets this
 * part of the budget for each part of the cost. */
#define MAJOR_SHARE 0.08
#define MAJOR_PART 0.7
/* The rest go by their heat, until they have about this many observations in memory. */
#define ENOUGH_OBSERVATIONS 6
/* A block with enough windows may be in a new phase. It gets more for this part of its time, and
 * beyond that only what other blocks leave. */
#define UPKEEP 0.004
/* A block that has run for long is observed less often, but at least at this interval. */
#define AGE_PER_INTERVAL 100
#define LONGEST_INTERVAL_NS (100 * NS_PER_MS)

struct schedule schedule_make(void)
{
    cpu_set_t allowed;
    unsigned cpus =
        sched_getaffinity(0, sizeof allowed, &allowed) ? CPU_SETSIZE : CPU_COUNT(&allowed);
    return (struct schedule){
        .credit_ns = MAX_CREDIT_NS / 2, .cpus = cpus, .has_idle_cpu = cpus > 1};
}

void schedule_add_sample(struct schedule *schedule, struct sample_log *log, uint64_t time,
                         uint64_t period_ns)
{
    uint64_t elapsed = time - MIN(time, schedule->last_sample);
    double running_ns = (double)MIN(elapsed, period_ns ? period_ns : USUAL_PERIOD_NS);
    schedule->watch_credit_ns = MIN(schedule->watch_credit_ns + WATCH_PART * BUDGET * running_ns,
                                    WATCH_PART * MAX_CREDIT_NS);
    double income_ns = BUDGET * running_ns;
    double repaid_ns =
        MIN(schedule->debt_ns, schedule->debt_ns > BEARABLE_DEBT_NS ? income_ns : income_ns / 2);
    schedule->debt_ns -= repaid_ns;
    schedule->credit_ns = MIN(schedule->credit_ns + income_ns - repaid_ns, MAX_CREDIT_NS);
    schedule->last_sample += elapsed;
    schedule->sampled_ns += (double)period_ns;
    if (time < schedule->last_fade + FADE_INTERVAL_NS)
        return;
    double since = (double)(time - schedule->last_fade);
    double factor = schedule->last_fade ? exp(-since / MEMORY_NS) : 1;
    sample_log_fade(log, factor);
    schedule->spent_ns *= factor;
    schedule->has_idle_cpu = schedule->sampled_ns / since < schedule->cpus - 0.5;
    schedule->sampled_ns = 0;
    schedule->last_fade = time;
}

bool schedule_has_credit(const struct schedule *schedule)
{
    return schedule->credit_ns > 0 && schedule->debt_ns <= BEARABLE_DEBT_NS;
}

/* A block whose samples have stopped coming is no longer run. */
static bool is_due(const struct sample_log *log, const struct hot_block *block, uint64_t now)
{
    uint64_t last = log->samples.items[block->last_sample].time,
             age = last - MIN(last, block->first_seen);
    double usual_gap = MIN((double)age, MEMORY_NS) / block->heat;
    return block->heat >= LEAST_HEAT && (double)now < (double)last + LAG_NS + 3 * usual_gap &&
           now >= block->last_observed + MAX(MIN(age / AGE_PER_INTERVAL, LONGEST_INTERVAL_NS),
                                             (uint64_t)(SAMPLES_BETWEEN * usual_gap));
}

static double observation_cost_ns(const struct hot_block *block)
{
    return (block->spent_ns + USUAL_COST_NS) / (block->observed + 2);
}

/* For a block that windows measure: the cost that would get a figure, for what that would take. */
static double claim_by_windows(const struct hot_block *block, double share)
{
    const struct window_history *history = &block->history.window;
    double needed = window_history_needs(history), tried = (double)block->observations.count;
    double each_ns = observation_cost_ns(block) * (tried + 2) / (history->windows + 2);
    double claim = share * ENOUGH_OBSERVATIONS / needed * USUAL_COST_NS / 2 / each_ns;
    if (history->windows < needed)
        return claim * (1 + 2 * history->windows / needed) / 3;
    double staleness = MIN(UPKEEP * USUAL_PERIOD_NS * block->new_samples / each_ns, 1);
    return claim * staleness * staleness * staleness * staleness;
}

static double claim_of(const struct schedule *schedule, const struct sample_log *log,
                       const struct hot_block *block)
{
    double share = block->heat / log->heat, fullness = block->observed / ENOUGH_OBSERVATIONS;
    if (block->history.uses_windows)
        return claim_by_windows(block, share);
    bool is_owed =
        share >= MAJOR_SHARE && block->spent_ns <= MAJOR_PART * share * schedule->spent_ns;
    double cheapness = MIN(USUAL_COST_NS / observation_cost_ns(block), 1);
    return is_owed +
           share / 3 * cheapness * cheapness / (1 + fullness * fullness * fullness * fullness);
}

struct hot_block *schedule_choose(const struct schedule *schedule, const struct sample_log *log,
                                  uint64_t now)
{
    struct hot_block *best = NULL;
    double best_claim = 0;
    if (!schedule_has_credit(schedule))
        return NULL;
    TABLE_FOR(struct hot_block, block, &log->blocks) {
        double claim = claim_of(schedule, log, block);
        if (claim > best_claim && is_due(log, block, now)) {
            best = block;
            best_claim = claim;
        }
    }
    return best;
}

static double charge(struct schedule *schedule, double delay_ns, double cpu_ns)
{
    double cost = delay_ns + cpu_ns * (schedule->has_idle_cpu ? IDLE_CPU_WEIGHT : 1);
    double deferred_ns = MAX(cost - USUAL_COST_NS, 0);
    schedule->debt_ns += deferred_ns;
    schedule->credit_ns -= cost - deferred_ns;
    return cost;
}

void schedule_charge(struct schedule *schedule, struct hot_block *block, double delay_ns,
                     double cpu_ns)
{
    double cost = charge(schedule, delay_ns, cpu_ns);
    schedule->spent_ns += cost;
    block->spent_ns += cost;
    block->observed++;
    block->new_samples = 0;
    block->last_observed = clock_now_ns();
}

bool schedule_may_watch(const struct schedule *schedule)
{
    return schedule_has_credit(schedule) && schedule->watch_credit_ns > 0;
}

void schedule_charge_watch(struct schedule *schedule, double delay_ns, double cpu_ns)
{
    schedule->watch_credit_ns -= charge(schedule, delay_ns, cpu_ns);
}
