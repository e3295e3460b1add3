/* The kernel's CPU clock. Its samples have no address, so one is recovered from their registers. */
#include "source/source.h"

#define EVENT_NAME "cpu-clock"

static bool matches(const struct evsel *evsel)
{
    return evsel_is_software(evsel, PERF_COUNT_SW_CPU_CLOCK) ||
           evsel_is_software(evsel, PERF_COUNT_SW_TASK_CLOCK);
}

static struct error *default_events(const struct source_request *request, struct buffer *out)
{
    if (!request->can_decode)
        return error_new("the timer source cannot read this CPU's code; use " EXACT_SOURCE_OPTION);
    buffer_puts(out, EVENT_NAME);
    return NULL;
}

const struct source source_timer = {
    .name = "timer",
    .ip = IP_INTERRUPTED,
    .period_unit = COST_NS,
    .is_clock = true,
    .matches = matches,

    .is_automatic = true,
    /* Not a round number, so that it does not beat in step with the workload's own timers. */
    .default_hz = 999,
    .least_period = 10000,
    .l3_miss_stand_in = EVENT_NAME,
    .default_events = default_events,

    .address_origin = "recovered from registers",
    .cost_meaning = "Cost is time at the access.",
    .cost_meaning_without_addresses = "Cost is time.",
    .least_period_warning = "the timer's period is in nanoseconds, and is raised to its least",
    .no_ldlat_reason = "a timer cannot pick loads by their cycles; `memprof report --where "
                       "'latency>=NS'` keeps accesses by their estimated nanoseconds",
    .kernel_only_warning = "the timer recovers no addresses in kernel code",
};
