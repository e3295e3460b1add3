#include "record/bursts/bursts.h"

#include "base/clock.h"
#include "record/bursts/estimates/conclude.h"
#include "record/bursts/planner.h"
#include "record/bursts/schedule.h"
#include "record/bursts/watch/suspects.h"
#include "record/thread_status.h"
#include "source/source.h"

#include <errno.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <unistd.h>

/* With this many samples the log is concluded and starts again, which bounds its memory. */
#define LOG_SAMPLES (1U << 20)
#define PATIENCE_NS (100 * NS_PER_MS)
#define RETRY_NS (2 * NS_PER_MS)

struct last_status {
    uint32_t key; /* the thread */
    struct thread_status status;
    uint64_t time;
};

struct bursts {
    const struct evsel *clock; /* whose samples are time; if NULL, only patterns are found */
    uint32_t own_pid;
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t has_samples;
    bool is_running, must_stop;

    struct sample_log log;
    struct schedule schedule;
    struct estimates estimates;
    struct suspects *suspects;
    struct caught_writes caught;

    /* The thread's own. */
    struct planner planner;
    struct observer observer;
    struct table last_statuses;
    bool has_met_debugger;
    int refusal;
};

static void note_cpu_times(struct bursts *bursts, const struct observation_plan *plan,
                           struct thread_status status)
{
    bool is_new = false;
    struct last_status *last = table_insert(&bursts->last_statuses, &plan->tid, &is_new);
    uint64_t user = status.user_ticks - last->status.user_ticks, now = clock_now_ns();
    uint64_t kernel = status.kernel_ticks - last->status.kernel_ticks;
    if (!is_new && user + kernel && now - last->time < NS_PER_SECOND)
        vec_push(&bursts->log.cpu_times, (struct cpu_times){now, plan->tid, user, user + kernel});
    *last = (struct last_status){plan->tid, status, now};
}

/** What came of a plan. */
struct attempt {
    bool has_run;
    struct observation observation;
    struct thread_status status;
    double delay_ns;
    uint64_t off_cpu_ns;
};

/* A debugger needs the debug registers for its own breakpoints, and may come at any time. */
static struct attempt attempt_plan(struct bursts *bursts, const struct observation_plan *plan,
                                   struct block_history *history)
{
    struct attempt attempt = {0};
    struct thread_status before;
    if (!thread_status_read(plan->pid, plan->tid, &before) || !before.is_running)
        return attempt;
    if (thread_is_traced(plan->pid, plan->tid)) {
        bursts->has_met_debugger = true;
        return attempt;
    }
    SCOPED(burst_target) target = {0};
    if (burst_target_open(&target, plan->accesses[0].flow->graph->arch, plan->pid, plan->tid,
                          PATIENCE_NS))
        attempt.observation = observation_run(&bursts->observer, &target, plan, history);
    else
        target.refusal = errno;
    if (target.refusal && target.refusal != ESRCH)
        bursts->refusal = target.refusal;
    attempt.delay_ns = burst_delay_ns(&target);
    attempt.off_cpu_ns = target.off_cpu_ns;
    attempt.has_run =
        attempt.observation.time && thread_status_read(plan->pid, plan->tid, &attempt.status);
    /* Unless the kernel is sampled too, the time of faults and system calls is in no sample. */
    const struct loop_plan *loop = attempt.observation.rate.loop.plan;
    attempt.observation.includes_kernel =
        bursts->clock && bursts->clock->attr.exclude_kernel &&
        (!loop || loop->has_calls || attempt.status.faults != before.faults);
    return attempt;
}

/* Entered and left with the lock held. Returns false if the block's thread could not be observed.
 */
static bool observe_block(struct bursts *bursts, struct hot_block *block)
{
    uint64_t cpu_ns = clock_thread_cpu_ns();
    uint32_t index = table_index(&bursts->log.blocks, block);
    struct observation_plan plan =
        planner_plan(&bursts->planner, &bursts->observer, &bursts->log, block);
    struct block_history history = block->history;
    bursts_unlock(bursts);
    uint64_t planned_cpu_ns = clock_thread_cpu_ns();
    struct attempt attempt = attempt_plan(bursts, &plan, &history);
    bursts_lock(bursts);
    block = table_entry(&bursts->log.blocks, index);
    block->history = history;
    if (attempt.has_run) {
        vec_push(&block->observations, attempt.observation);
        note_cpu_times(bursts, &plan, attempt.status);
    }
    uint64_t running_cpu_ns = clock_thread_cpu_ns() - planned_cpu_ns;
    cpu_ns = planned_cpu_ns - cpu_ns + running_cpu_ns;
    /* The thread may have been off its CPU because this one had it. */
    uint64_t displaced_ns = MIN(attempt.off_cpu_ns, running_cpu_ns);
    schedule_charge(&bursts->schedule, block, attempt.delay_ns + (double)displaced_ns,
                    (double)(cpu_ns - displaced_ns));
    return attempt.has_run;
}

/* Likewise under the lock. Returns false if no cache line is due to be watched. */
static bool watch_line(struct bursts *bursts)
{
    uint64_t cpu_ns = clock_thread_cpu_ns();
    struct watch_plan plan;
    if (!schedule_may_watch(&bursts->schedule) ||
        !suspects_choose(bursts->suspects, clock_now_ns(), &plan))
        return false;
    bursts_unlock(bursts);
    SCOPED(watch) watch = watch_run(&plan, bursts->observer.trap_ns);
    bursts_lock(bursts);
    suspects_add_watch(bursts->suspects, &plan, &watch, clock_now_ns());
    caught_writes_add(&bursts->caught, &watch);
    cpu_ns = clock_thread_cpu_ns() - cpu_ns;
    uint64_t displaced_ns = MIN(watch.off_cpu_ns, cpu_ns);
    schedule_charge_watch(&bursts->schedule, watch.delay_ns + (double)displaced_ns,
                          (double)(cpu_ns - displaced_ns));
    return true;
}

static void conclude_log(struct bursts *bursts)
{
    conclude_estimates(&bursts->log, &bursts->estimates);
    sample_log_clear(&bursts->log);
    table_clear(&bursts->last_statuses);
}

static void wait_for(struct bursts *bursts, uint64_t ns)
{
    uint64_t end = clock_now_ns() + ns;
    struct timespec until = {(time_t)(end / NS_PER_SECOND), (long)(end % NS_PER_SECOND)};
    pthread_cond_timedwait(&bursts->has_samples, &bursts->lock, &until);
}

static void *run_thread(void *context)
{
    struct bursts *bursts = context;
    /* Its pauses are tens of microseconds, which the usual slack would double. */
    prctl(PR_SET_TIMERSLACK, 1UL);
    bursts_lock(bursts);
    while (!bursts->must_stop) {
        if (bursts->log.samples.count >= LOG_SAMPLES)
            conclude_log(bursts);
        if (watch_line(bursts))
            continue;
        struct hot_block *block = schedule_choose(&bursts->schedule, &bursts->log, clock_now_ns());
        if (!block)
            pthread_cond_wait(&bursts->has_samples, &bursts->lock);
        else if (!observe_block(bursts, block) && !bursts->must_stop)
            wait_for(bursts, RETRY_NS);
    }
    bursts_unlock(bursts);
    return NULL;
}

static struct bursts *bursts_new(const struct evsel *clock, struct machine *machine,
                                 struct code_cache *code)
{
    struct bursts *bursts = NEW(struct bursts);
    *bursts = (struct bursts){clock,
                              (uint32_t)getpid(),
                              .log = sample_log_make(),
                              .schedule = schedule_make(),
                              .suspects = suspects_new(machine),
                              .planner = planner_make(machine, code, clock != NULL),
                              .observer = observer_make(),
                              .last_statuses = TABLE_OF(struct last_status)};
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, RECORDING_CLOCK);
    pthread_cond_init(&bursts->has_samples, &attributes);
    pthread_mutex_init(&bursts->lock, NULL);
    return bursts;
}

struct error *bursts_start(const struct recording *opened, struct machine *machine,
                           struct code_cache *code, struct bursts **out)
{
    const struct evsel *clock = NULL;
    bool has_hardware = false;
    VEC_FOR(evsel, &opened->evsels) {
        has_hardware |= (*evsel)->source->is_hardware;
        if (!clock && (*evsel)->source->is_clock && !(*evsel)->attr.exclude_user &&
            !evsel_only_counts(*evsel))
            clock = *evsel;
    }
    if (!clock && !has_hardware)
        return NULL;
    struct bursts *bursts = *out = bursts_new(clock, machine, code);
    errno = pthread_create(&bursts->thread, NULL, run_thread, bursts);
    bursts->is_running = !errno;
    return errno ? error_errno("cannot start a thread") : NULL;
}

void bursts_free(struct bursts *bursts)
{
    if (!bursts)
        return;
    bursts_stop(bursts);
    sample_log_clear(&bursts->log);
    estimates_clear(&bursts->estimates);
    suspects_free(bursts->suspects);
    caught_writes_clear(&bursts->caught);
    planner_clear(&bursts->planner);
    observer_clear(&bursts->observer);
    table_clear(&bursts->last_statuses);
    pthread_cond_destroy(&bursts->has_samples);
    pthread_mutex_destroy(&bursts->lock);
    free(bursts);
}

void bursts_lock(struct bursts *bursts)
{
    if (bursts)
        pthread_mutex_lock(&bursts->lock);
}

void bursts_unlock(struct bursts *bursts)
{
    if (!bursts)
        return;
    bool has_work = bursts->must_stop || schedule_has_credit(&bursts->schedule);
    pthread_mutex_unlock(&bursts->lock);
    if (has_work)
        pthread_cond_signal(&bursts->has_samples);
}

void bursts_add_sample(struct bursts *bursts, const struct thread *thread,
                       const struct sample *sample)
{
    const struct evsel *evsel = sample->evsel;
    if (!bursts || sample->pid == bursts->own_pid || evsel->is_auxiliary ||
        (bursts->clock ? evsel != bursts->clock : !evsel->source->is_hardware))
        return;
    sample_log_add(&bursts->log, bursts->planner.code, thread, sample);
    suspects_add_sample(bursts->suspects, thread, sample);
    schedule_add_sample(&bursts->schedule, &bursts->log, sample->time,
                        bursts->clock ? sample->period : 0);
}

void bursts_complete_writes(struct bursts *bursts, uint64_t time,
                            struct write_completion completion, struct watched_writes *out)
{
    if (bursts)
        caught_writes_complete(&bursts->caught, time, completion, out);
}

void bursts_stop(struct bursts *bursts)
{
    if (!bursts || !bursts->is_running)
        return;
    bursts_lock(bursts);
    bursts->must_stop = true;
    bursts_unlock(bursts);
    pthread_join(bursts->thread, NULL);
    bursts->is_running = false;
}

void bursts_finish(struct bursts *bursts, struct estimates *out)
{
    if (!bursts)
        return;
    bursts_stop(bursts);
    conclude_log(bursts);
    *out = bursts->estimates;
    bursts->estimates = (struct estimates){0};
}

void bursts_summarize(const struct bursts *bursts, struct notes *notes)
{
    if (bursts && bursts->has_met_debugger)
        notes_warn(notes,
                   "threads under a debugger have no latencies or patterns: it needs the debug "
                   "registers");
    if (bursts && bursts->refusal)
        notes_warn(notes, "latencies and patterns may be missing: %s%s",
                   bursts->refusal == ENOSPC ? "too few debug registers were free"
                                             : "cannot set a hardware breakpoint: ",
                   bursts->refusal == ENOSPC ? "" : strerror(bursts->refusal));
}
