#include "analyze/row_phases.h"

/* A miss and the quick store that follows it stay just below this. */
#define MIXED_RATIO 2
/* Accesses that take less wait for nothing, and are one phase. */
#define QUICK_NS 0.5

void row_phases_add(struct row_phase **list, struct arena *arena, const struct estimate *estimate,
                    const struct totals *sample)
{
    double ns = estimate->latency_ns;
    struct cell bucket = cell_bucket(cell_ns(ns > 0 ? MAX(ns, QUICK_NS) : 0));
    while (*list &&
           ((*list)->bucket.text != bucket.text || (*list)->bucket.number != bucket.number))
        list = &(*list)->next;
    if (!*list) {
        *list = ARENA_NEW(arena, struct row_phase);
        (*list)->bucket = bucket;
    }
    totals_add(&(*list)->totals, sample);
    behaviour_add(&(*list)->behaviour, estimate, sample->amount.cost);
}

struct estimate row_phases_main(const struct row_phase *list, uint64_t access_cost)
{
    if (!list)
        return (struct estimate){0};
    struct behaviour sum = {0};
    for (const struct row_phase *phase = list; phase; phase = phase->next)
        behaviour_merge(&sum, &phase->behaviour);
    return behaviour_main(&sum, access_cost);
}

/* Compares the latency at which the time is spent with that of the mean access. */
static bool is_mixed(const struct row_phase *list)
{
    struct executions all = {0};
    double weighted = 0;
    for (const struct row_phase *phase = list; phase; phase = phase->next) {
        struct executions own = phase->totals.executions;
        executions_add(&all, own);
        weighted += (double)own.timed_ns * executions_mean_ns(own);
    }
    double ns = (double)all.timed_ns;
    return weighted * all.count > MIXED_RATIO * ns * ns;
}

/* Keeps the costliest, in order. */
static void mixture_offer(struct mixture *mixture, const struct row_phase *phase)
{
    for (size_t i = 0; i < mixture->count; i++) {
        const struct row_phase *held = mixture->phases[i];
        if (amount_compare(&phase->totals.amount, &held->totals.amount) < 0) {
            mixture->phases[i] = phase;
            phase = held;
        }
    }
    if (mixture->count < MOST_PHASES_SHOWN)
        mixture->phases[mixture->count++] = phase;
}

struct mixture row_phases_mixture(const struct row_phase *list)
{
    struct mixture mixture = {0};
    for (const struct row_phase *phase = is_mixed(list) ? list : NULL; phase; phase = phase->next) {
        if (phase->bucket.text)
            mixture_offer(&mixture, phase);
    }
    return mixture;
}
