#include "auxtrace/pt/period.h"

struct period period_of_instructions(uint64_t count)
{
    return (struct period){MAX(count, 1), .end = MAX(count, 1)};
}

struct period period_of_ticks(uint64_t ticks)
{
    if (!ticks)
        return period_of_instructions(1);
    return (struct period){UINT64_C(1) << (63 - __builtin_clzll(ticks)), true, .is_paused = true};
}

static uint64_t now(const struct period *period)
{
    return period->is_time ? period->ticks + period->since_ticks : period->instructions;
}

static uint64_t end_after(const struct period *period, uint64_t time)
{
    return (time & ~(period->length - 1)) + period->length;
}

uint32_t period_unsampled(const struct period *period)
{
    uint64_t start = now(period);
    if ((period->is_time && period->is_paused) || start >= period->end)
        return 0;
    return (uint32_t)MIN(period->end - start - 1, UINT32_MAX);
}

bool period_pass(struct period *period, uint32_t *count)
{
    uint64_t start = now(period);
    if (period->is_time && period->is_paused && ++start >= period->end) {
        period->end = end_after(period, start);
        period->is_paused = false;
    }
    uint64_t left = period->end > start ? period->end - start : 1;
    bool is_due = left <= *count;
    *count = is_due ? (uint32_t)left : *count;
    period->instructions += *count;
    period->since_ticks += *count;
    if (is_due)
        period->end =
            MAX(period->end + period->length, period->is_time ? end_after(period, now(period)) : 0);
    return is_due;
}
