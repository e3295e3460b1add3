#include "record/bursts/watch/watch.h"

#include "base/clock.h"
#include "record/thread_status.h"

#include <errno.h>

/* One thread may start tens of microseconds after the other, whose hits must outlast that. */
#define HITS_NS 60000
#define LEAST_HITS 12U
#define MOST_HITS ((unsigned)MAX_HITS_WITH_STATE / MAX_BREAKPOINTS)
#define WATCH_NS 200000
#define PATIENCE_NS (10 * NS_PER_MS)
/* A thread whose accesses are further apart is not using the line all the while. */
#define LONGEST_GAP_NS 50000
/* A handover moves the line once, and a question and its answer twice. */
#define LEAST_ROUND_TRIPS 3
/* Writes that cannot keep up even with a trapped user are too rare to hold it up. */
#define MOST_GAPS_PER_TRIP 3

static bool can_watch(const struct watched_thread *thread)
{
    struct thread_status status;
    return thread_status_read(thread->pid, thread->tid, &status) && status.is_running &&
           !thread_is_traced(thread->pid, thread->tid);
}

static bool open_target(struct burst_target *target, const struct arch *arch,
                        const struct watched_thread *thread)
{
    bool is_open = burst_target_open(target, arch, thread->pid, thread->tid, PATIENCE_NS);
    target->refusal = is_open ? 0 : errno;
    return is_open;
}

static void add_write(struct watch *watch, const struct watch_plan *plan, const struct hit *hit)
{
    unsigned word = plan->words[hit->breakpoint];
    uint64_t pc = hit->registers.values[plan->arch->pc];
    VEC_FOR(write, &watch->writes) {
        if (write->word == word && write->pc == pc) {
            write->count++;
            return;
        }
    }
    struct caught_write write = {plan->writer,
                                 plan->evsel,
                                 plan->user.tid,
                                 .count = 1,
                                 .cpu = hit->cpu,
                                 .time = hit->recording_time,
                                 .pc = pc,
                                 .word = word,
                                 .registers = hit->registers,
                                 .stack_size = MIN(hit->stack.size, HIT_STACK_BYTES)};
    if (write.stack_size)
        memcpy(write.stack, hit->stack.bytes, write.stack_size);
    vec_push(&watch->writes, write);
}

/* A write between two accesses of the user's, from another CPU, is one round trip of the line. */
void watch_find_writes(struct watch *watch, const struct watch_plan *plan,
                       const struct burst_target *user, const struct burst_target *writer)
{
    size_t round_trips = 0, first = 0, last = 0;
    for (size_t i = 1; i < user->hits.count; i++) {
        const struct hit *before = &user->hits.items[i - 1], *after = before + 1;
        if (after->recording_time - before->recording_time > LONGEST_GAP_NS)
            continue;
        VEC_FOR(hit, &writer->hits) {
            if (hit->recording_time <= before->recording_time ||
                hit->recording_time > after->recording_time || hit->cpu == before->cpu ||
                hit->cpu == after->cpu)
                continue;
            add_write(watch, plan, hit);
            round_trips += last != i;
            first = first ? first : i;
            last = i;
        }
    }
    if (round_trips < LEAST_ROUND_TRIPS || last - first > MOST_GAPS_PER_TRIP * (round_trips - 1))
        watch_clear(watch);
}

struct watch watch_run(const struct watch_plan *plan, double trap_ns)
{
    struct watch watch = {0};
    if (!can_watch(&plan->user) || !can_watch(&plan->writer))
        return watch;
    uint32_t limit = MIN(MAX((uint32_t)(HITS_NS / trap_ns), LEAST_HITS), MOST_HITS);
    struct breakpoint use = {word_address(&plan->user, plan->used_word), limit,
                             .contents = HIT_TIME};
    struct breakpoint writes[MAX_BREAKPOINTS];
    for (unsigned i = 0; i < plan->word_count; i++)
        writes[i] = (struct breakpoint){word_address(&plan->writer, plan->words[i]), limit,
                                        .contents = HIT_STACK};
    SCOPED(burst_target) user = {0};
    SCOPED(burst_target) writer = {0};
    if (open_target(&user, plan->arch, &plan->user) &&
        open_target(&writer, plan->arch, &plan->writer) &&
        burst_run_pair((struct burst){&writer, writes, plan->word_count, BREAK_ON_WRITE},
                       (struct burst){&user, &use, 1, BREAK_ON_ACCESS}, WATCH_NS))
        watch_find_writes(&watch, plan, &user, &writer);
    user.trap_ns = writer.trap_ns = trap_ns;
    watch.delay_ns = burst_delay_ns(&user) + burst_delay_ns(&writer);
    watch.off_cpu_ns = user.off_cpu_ns + writer.off_cpu_ns;
    watch.refusal = user.refusal ? user.refusal : writer.refusal;
    return watch;
}

void watch_clear(struct watch *watch)
{
    vec_clear(&watch->writes);
}
