/* Samples that are close in time prove nothing: every handover has a pair of them. Threads use a
 * line at once if one's sample falls between two of the other's, and the other neither stopped nor
 * turned to other work in between. */
#include "analyze/sharing/interleavings.h"

#include "base/table.h"
#include "sample/sample.h"

/* More samples in a row than this are a thread's turn. */
#define LONGEST_INTERRUPTION 2
/* A thread is still using a line after a few samples elsewhere, or after many if it spreads them
 * over the lines of one object. */
#define STRAY_TICKS 3
#define LONGEST_GAP_TICKS 64
/* Other events do not tell how long a thread has run. */
#define LONGEST_UNTIMED_GAP_NS 4000000

/* The CPU time that a thread has spent on an object, or with no object in all. */
struct stopwatch {
    struct stopwatch_key {
        struct visitor visitor;
        const void *object;
    } key;
    uint64_t total_ns, period_ns;
};

struct timed_visit {
    struct visit visit;
    uint64_t running_ns, on_object_ns;
};

struct line {
    struct line_id key;
    struct timed_visit latest;
    uint64_t streak; /* visits in a row by the latest thread */
};

/* A thread's last visit before another's. */
struct departure {
    struct departure_key {
        struct visitor visitor;
        uint64_t line;
    } key;
    struct timed_visit last;
};

struct interleavings {
    struct table stopwatches, lines, departures;
};

struct interleavings *interleavings_new(void)
{
    struct interleavings *interleavings = NEW(struct interleavings);
    *interleavings = (struct interleavings){TABLE_OF(struct stopwatch), TABLE_OF(struct line),
                                            TABLE_OF(struct departure)};
    return interleavings;
}

void interleavings_free(struct interleavings *interleavings)
{
    if (!interleavings)
        return;
    table_clear(&interleavings->stopwatches);
    table_clear(&interleavings->lines);
    table_clear(&interleavings->departures);
    free(interleavings);
}

uint32_t interleavings_line_number(struct interleavings *interleavings, struct line_id id)
{
    return table_index(&interleavings->lines, table_insert(&interleavings->lines, &id, NULL));
}

static void advance(struct interleavings *interleavings, struct stopwatch_key key,
                    uint64_t period_ns)
{
    struct stopwatch *watch = table_insert(&interleavings->stopwatches, &key, NULL);
    watch->total_ns += period_ns;
    watch->period_ns = period_ns;
}

void interleavings_add_tick(struct interleavings *interleavings, struct visitor visitor,
                            const void *object, uint64_t period_ns)
{
    advance(interleavings, (struct stopwatch_key){visitor, NULL}, period_ns);
    if (object)
        advance(interleavings, (struct stopwatch_key){visitor, object}, period_ns);
}

static struct stopwatch reading_of(const struct interleavings *interleavings,
                                   struct stopwatch_key key)
{
    const struct stopwatch *watch = table_find(&interleavings->stopwatches, &key);
    return watch ? *watch : (struct stopwatch){0};
}

/* Two blocks that cover the same bytes were never alive together. */
static bool can_coexist(const struct visit *a, const struct visit *b)
{
    return !a->block || !b->block || a->block == b->block || a->block_end <= b->block_start ||
           b->block_end <= a->block_start;
}

static bool kept_using_line(const struct timed_visit *from, const struct timed_visit *to,
                            uint64_t tick_ns)
{
    uint64_t gap_ns = to->visit.time_ns - from->visit.time_ns;
    if (!tick_ns)
        return gap_ns <= LONGEST_UNTIMED_GAP_NS && to->visit.cpu != NO_CPU;
    uint64_t running_ns = to->running_ns - from->running_ns;
    bool is_one_object = to->visit.object && to->visit.object == from->visit.object;
    uint64_t on_object_ns = is_one_object ? to->on_object_ns - from->on_object_ns : tick_ns;
    bool never_stopped = gap_ns <= running_ns + (running_ns + tick_ns) / 8;
    return never_stopped && running_ns <= LONGEST_GAP_TICKS * tick_ns &&
           running_ns - on_object_ns < STRAY_TICKS * tick_ns + on_object_ns;
}

/* Where samples name no CPU, a thread that never stopped cannot have lent its own to the other. */
static bool is_on_another_cpu(const struct visit *a, const struct visit *b)
{
    return a->cpu != b->cpu || a->cpu == NO_CPU;
}

static enum interleaving_kind kind_of_interleaving(const struct interleavings *interleavings,
                                                   uint32_t number, const struct timed_visit *now,
                                                   uint64_t tick_ns)
{
    const struct line *line = table_entry(&interleavings->lines, number);
    const struct visit *other = &line->latest.visit;
    if (!can_coexist(other, &now->visit))
        return INTERLEAVING_NONE;
    const struct departure *left =
        table_find(&interleavings->departures, &(struct departure_key){now->visit.visitor, number});
    bool is_at_once =
        left && line->streak <= LONGEST_INTERRUPTION && can_coexist(other, &left->last.visit) &&
        is_on_another_cpu(other, &left->last.visit) && is_on_another_cpu(other, &now->visit) &&
        kept_using_line(&left->last, now, tick_ns);
    return is_at_once ? INTERLEAVING_AT_ONCE : INTERLEAVING_IN_TURN;
}

struct interleaving interleavings_add_visit(struct interleavings *interleavings, uint32_t number,
                                            const struct visit *visit)
{
    struct stopwatch running =
        reading_of(interleavings, (struct stopwatch_key){visit->visitor, NULL});
    struct timed_visit now = {
        *visit, running.total_ns,
        reading_of(interleavings, (struct stopwatch_key){visit->visitor, visit->object}).total_ns};
    struct line *line = table_entry(&interleavings->lines, number);
    const struct visit *other = &line->latest.visit;
    struct interleaving interleaving = {INTERLEAVING_NONE, other->tag,
                                        other->writes || visit->writes};

    if (line->streak && other->visitor.thread != visit->visitor.thread) {
        interleaving.kind = kind_of_interleaving(interleavings, number, &now, running.period_ns);
        struct departure *left = table_insert(
            &interleavings->departures, &(struct departure_key){other->visitor, number}, NULL);
        left->last = line->latest;
        line->streak = 0;
    }
    line->latest = now;
    line->streak++;
    return interleaving;
}
