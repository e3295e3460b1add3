#include "analyze/self_test/verdicts.h"

#include "analyze/self_test/loops.h"
#include "base/clock.h"

#include <inttypes.h>
#include <unistd.h>

#define LEAST_SAMPLES 10
#define LEAST_RIGHT_PART 0.9
#define MOST_WRONG_PART 0.01
/* Hardware leaves the TLB's part out of a latency, and a busy machine stretches the rest. */
#define WIDEST_FACTOR 3
/* Misses of L3 in the loop that stays in L1, for each in the loop that leaves the caches. */
#define MOST_NEAR_MISSES 0.02

struct judge {
    struct self_test *test;
    const struct self_test_run *run;
};

void self_test_clear(struct self_test *test)
{
    VEC_FOR(row, &test->rows) {
        free(row->expected);
        free(row->found);
    }
    vec_clear(&test->rows);
}

bool self_test_has_failed(const struct self_test *test)
{
    VEC_FOR(row, &test->rows) {
        if (row->outcome == OUTCOME_FAILED)
            return true;
    }
    return false;
}

void self_test_add_failure(struct self_test *test, const char *name, const char *why)
{
    vec_push(&test->rows, (struct self_test_row){name, "recording", string_copy("samples"),
                                                 string_copy(why), OUTCOME_FAILED});
}

/* Takes over both strings. */
static void add(struct judge judge, const char *check, char *expected, char *found, bool is_right)
{
    struct self_test_row row = {judge.run->name, check, NULL, NULL,
                                is_right ? OUTCOME_PASSED : OUTCOME_FAILED};
    row.expected = expected;
    row.found = found;
    vec_push(&judge.test->rows, row);
}

/* Hardware always has a figure, whereas an estimate needs a spare CPU and some luck. */
static void add_absent(struct judge judge, const char *check, char *expected, bool is_promised)
{
    add(judge, check, expected, string_copy("none"), false);
    if (!is_promised)
        vec_last(&judge.test->rows)->outcome = OUTCOME_NOT_MEASURED;
}

static char *part_text(uint64_t part, uint64_t whole)
{
    return string_format("%" PRIu64 " of %" PRIu64 " samples", part, whole);
}

static bool is_most(uint64_t part, uint64_t whole)
{
    return whole >= LEAST_SAMPLES && (double)part >= LEAST_RIGHT_PART * (double)whole;
}

static void judge_names(struct judge judge, enum loop index)
{
    const struct loop_samples *loop = &judge.run->samples.loops[index];
    struct answers names = loop->names;
    /* Without the registers of the access, a local may go unnamed. */
    bool may_stop_early =
        index == LOOP_LOCAL && (loop->has_mixed_registers || judge.run->source->no_stack_reason);
    OWNED_MEMORY char *part = part_text(names.right, names.asked);
    add(judge, loop_function(index),
        string_format("%s%s", loop_expected_name(index), may_stop_early ? "; or less" : ""),
        loop->wrong_name ? string_format("%s; also %s", part, loop->wrong_name) : TAKE(part),
        is_most(may_stop_early ? names.asked - names.wrong : names.right, names.asked) &&
            (double)names.wrong <= 1 + MOST_WRONG_PART * (double)names.asked);
}

/* Of the samples that have an answer. */
static void judge_answers(struct judge judge, const char *check, char *expected,
                          struct answers answers, bool is_promised)
{
    uint64_t known = answers.right + answers.wrong;
    if (known < LEAST_SAMPLES)
        add_absent(judge, check, expected, is_promised);
    else
        add(judge, check, expected, part_text(answers.right, known), is_most(answers.right, known));
}

static void judge_figure(struct judge judge, const char *check, double expected, double found,
                         const char *unit)
{
    bool may_be_more = judge.run->source->times_operand_waits;
    add(judge, check,
        string_format("about %.0f %s%s", expected, unit, may_be_more ? "; or more" : ""),
        string_format("%.0f %s", found, unit),
        (may_be_more || found < WIDEST_FACTOR * expected) && expected < WIDEST_FACTOR * found);
}

static void judge_chase(struct judge judge)
{
    const struct self_test_run *run = judge.run;
    const struct loop_samples *far = &run->samples.loops[LOOP_FAR];
    bool is_hardware = run->source->is_hardware;
    const char *unit = is_hardware ? "cycles" : "ns";
    double latency = run->chase_ns / run->chase_loads * (is_hardware ? run->cycles_in_ns : 1);
    if (far->latency_count)
        judge_figure(judge, "latency", latency, far->latency_sum / (double)far->latency_count,
                     unit);
    else
        add_absent(judge, "latency", string_format("about %.0f %s", latency, unit), is_hardware);
    judge_answers(judge, "level", string_copy("beyond L2"), far->past_l2, is_hardware);
    double ns = (double)far->cost / (far->cost_unit == COST_CYCLES ? run->cycles_in_ns : 1);
    if (far->cost)
        judge_figure(judge, "cost", run->chase_ns / NS_PER_MS, ns / NS_PER_MS, "ms");
}

static void judge_misses(struct judge judge)
{
    uint64_t near = judge.run->samples.loops[LOOP_NEAR].samples;
    uint64_t far = judge.run->samples.loops[LOOP_FAR].samples;
    judge_names(judge, LOOP_FAR);
    add(judge, loop_function(LOOP_NEAR), string_copy("next to no samples"),
        part_text(near, near + far), far && (double)near <= MOST_NEAR_MISSES * (double)far);
}

static void judge_sharing(struct judge judge)
{
    static const char *const evidences[] = {[EVIDENCE_HITM] = "HitM",
                                            [EVIDENCE_PEER] = "Peer",
                                            [EVIDENCE_WATCHPOINT] = "a watchpoint",
                                            [EVIDENCE_TIMING] = "timing"};
    char *expected = string_copy("false sharing in counters");
    VEC_FOR(line, &judge.run->sharing->lines) {
        const char *variable = line->main.by->variable;
        if (!variable || strcmp(variable, "counters") != 0)
            continue;
        bool is_false = line->verdict == FALSE_SHARING;
        add(judge, "sharing", expected,
            string_format("%s sharing, by %s", is_false ? "false" : "true",
                          evidences[line->evidence]),
            is_false);
        return;
    }
    /* The two threads may not have had a core each. */
    add_absent(judge, "sharing", expected, false);
}

static void judge_counters(struct judge judge)
{
    double missed_part = 0;
    uint64_t lost = 0;
    VEC_FOR(event, &judge.run->overview->events) {
        missed_part = MAX(missed_part, event->missed_part);
        lost += event->lost;
    }
    add(judge, "events", string_copy("running 100%, 0 lost"),
        string_format("running %.0f%%, %" PRIu64 " lost", 100 * (1 - missed_part), lost),
        missed_part <= 0 && !lost);
}

static void judge_touches(struct judge judge)
{
    const struct loop_samples *touch = &judge.run->samples.loops[LOOP_TOUCH];
    judge_names(judge, LOOP_TOUCH);
    add(judge, "count", string_format("%d pages", TOUCHED_PAGES),
        string_format("%" PRIu64 " pages", touch->samples), touch->samples == TOUCHED_PAGES);
    judge_answers(judge, "callers", string_copy("called from main"), touch->callers, true);
}

static void judge_accesses(struct judge judge)
{
    const struct loop_samples *loops = judge.run->samples.loops;
    judge_names(judge, LOOP_FAR);
    judge_names(judge, LOOP_STORES);
    judge_names(judge, LOOP_LOCAL);
    judge_chase(judge);
    judge_answers(judge, "callers", string_copy("called from main"), loops[LOOP_FAR].callers,
                  false);
    judge_answers(judge, "page size", string_format("%ld bytes", sysconf(_SC_PAGESIZE)),
                  loops[LOOP_STORES].page_sizes, false);
    if (judge.run->has_two_cpus)
        judge_sharing(judge);
}

void self_test_judge(struct self_test *test, const struct self_test_run *run)
{
    struct judge judge = {test, run};
    if (run->source->samples_first_touches)
        judge_touches(judge);
    else if (run->samples_misses)
        judge_misses(judge);
    else
        judge_accesses(judge);
    judge_counters(judge);
}
