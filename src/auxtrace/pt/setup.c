#include "auxtrace/pt/setup.h"

#include <math.h>

/* The words of AUXTRACE_INFO. Old files stop after INFO_PER_CPU. */
enum {
    INFO_PMU_TYPE,
    INFO_TIME_SHIFT,
    INFO_TIME_MULTIPLIER,
    INFO_TIME_ZERO,
    INFO_HAS_TIME_ZERO,
    INFO_TIME_MASK, /* masks are of the event's config */
    INFO_SNAPSHOT = 8,
    INFO_PER_CPU,
    INFO_MTC_PERIOD_MASK = 11,
    INFO_CRYSTAL_NUMERATOR,
    INFO_CRYSTAL_DENOMINATOR,
    INFO_CYCLES_MASK,
    INFO_TICK_RATIO,
};

#define CONFIG_PT UINT64_C(1) /* without it, the kernel traces branches whatever the next says */
#define CONFIG_BRANCH (UINT64_C(1) << 13)
#define CONFIG_NO_TNT (UINT64_C(1) << 55)
#define MAX_MTC_PERIOD 15
#define BUS_CYCLE_NS 10

uint64_t trace_setup_ticks(const struct trace_setup *setup, uint64_t ns)
{
    if (!setup->time.multiplier)
        return ns;
    double ticks =
        ldexp((double)ns, (int)(setup->time.shift % 64)) / (double)setup->time.multiplier;
    return (uint64_t)MIN(ticks, (double)INT64_MAX);
}

static bool all_records_have_times(const struct recording *recording)
{
    VEC_FOR(evsel, &recording->evsels) {
        if (!((*evsel)->attr.sample_type & PERF_SAMPLE_TIME))
            return false;
    }
    return true;
}

static struct trace_clock_settings clock_settings(const struct aux_session *session,
                                                  const struct trace_setup *setup, uint64_t config)
{
    uint64_t mask = aux_info(session, INFO_MTC_PERIOD_MASK);
    uint64_t ratio = aux_info(session, INFO_TICK_RATIO);
    if (!ratio && setup->time.multiplier)
        ratio = (trace_setup_ticks(setup, UINT64_C(100) * BUS_CYCLE_NS) + 50) / 100;
    return (struct trace_clock_settings){
        mask ? (unsigned)MIN((config & mask) >> __builtin_ctzll(mask), MAX_MTC_PERIOD) : 0,
        (uint32_t)aux_info(session, INFO_CRYSTAL_NUMERATOR),
        (uint32_t)aux_info(session, INFO_CRYSTAL_DENOMINATOR), (uint32_t)ratio,
        config & aux_info(session, INFO_CYCLES_MASK)};
}

bool trace_setup_read(const struct aux_session *session, struct trace_setup *out)
{
    struct evsel *event = aux_traced_event(session, aux_info(session, INFO_PMU_TYPE));
    if (session->data->info.count <= INFO_PER_CPU)
        return false;
    uint64_t config = event ? event->attr.config : 0;
    *out = (struct trace_setup){event, .time = {aux_info(session, INFO_TIME_SHIFT),
                                                aux_info(session, INFO_TIME_MULTIPLIER),
                                                .zero = aux_info(session, INFO_TIME_ZERO)}};
    out->clock = clock_settings(session, out, config);
    out->has_time = config & aux_info(session, INFO_TIME_MASK) && out->time.multiplier &&
                    aux_info(session, INFO_HAS_TIME_ZERO) &&
                    all_records_have_times(session->recording);
    out->has_outcomes =
        (config & (CONFIG_PT | CONFIG_BRANCH)) != CONFIG_PT && !(config & CONFIG_NO_TNT);
    out->is_snapshot = aux_info(session, INFO_SNAPSHOT);
    return true;
}
