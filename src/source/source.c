#include "source/source.h"

#include "base/word_list.h"

#include <strings.h>

/* `--source auto` takes the first automatic one that opens, and the last of those is its fallback.
 * So a new hardware source goes before the timer. */
extern const struct source source_pebs, source_ibs, source_spe, source_timer, source_faults;
const struct source *const sources[] = {&source_pebs,  &source_ibs,    &source_spe,
                                        &source_timer, &source_faults, NULL};

const struct source source_none = {.latency_unit = COST_CYCLES};
const struct source source_traced = {
    .sees_only_code = true,
    .cost_meaning = "Cost is the event's count. A trace has no data addresses, so data is named "
                    "from the code alone.",
    .cost_meaning_without_addresses = "Cost is the event's count. A trace has no data addresses."};
const struct source source_unknown = {0};

const struct source *source_named(const char *name)
{
    FOR_SOURCES(source) {
        if (strcasecmp(name, source->name) == 0)
            return source;
    }
    return NULL;
}

const struct source *source_of_attr(const struct pmu *pmu, const struct perf_event_attr *attr)
{
    FOR_SOURCES(source) {
        if (pmu && source->owns && source->owns(pmu, attr))
            return source;
    }
    FOR_SOURCES(source) {
        if (!source->owns && source->matches(&(struct evsel){.attr = *attr, .name = ""}))
            return source;
    }
    return &source_none;
}

uint64_t source_real_period(const struct source *source, uint64_t period, uint64_t least)
{
    if (source->period_step)
        period -= period % source->period_step;
    period = MAX(period, MAX(least, source->least_period));
    return source->most_period ? MIN(period, source->most_period) : period;
}

void sources_list(const char *(*phrase)(const struct source *), const char *between,
                  const char *last, struct buffer *out)
{
    size_t left = 0;
    FOR_SOURCES(source)
        left += phrase(source) != NULL;
    FOR_SOURCES(source) {
        if (!phrase(source))
            continue;
        left--;
        buffer_printf(out, "%s%s", phrase(source), left > 1 ? between : left ? last : "");
    }
}

bool sources_encode_event(const struct pmu *pmu, const char *name, struct perf_event_attr *attr)
{
    FOR_SOURCES(source) {
        if (source->encode_event && source->encode_event(pmu, name, attr))
            return true;
    }
    return false;
}

bool sources_know_name(const char *name)
{
    FOR_SOURCES(source) {
        if (source->event_names && name_is_among(name, source->event_names))
            return true;
    }
    return false;
}

struct error *source_refusal(const char *what, const char *cpus, const struct pmus *pmus)
{
    if (pmus_first_core(pmus)->is_absent)
        return error_new("%s needs the PMU of %s, and " NO_PMU_ADVICE, what, cpus);
    return error_new("%s needs %s, and a hypervisor, if there is one, that passes it on, but "
                     "this machine's PMU does not offer it; " PORTABLE_ADVICE,
                     what, cpus);
}

static const char *l3_miss_cpus(const struct source *source)
{
    return source->l3_miss_cpus;
}

struct error *l3_miss_refusal(const struct pmus *pmus)
{
    SCOPED(buffer) cpus = {0};
    sources_list(l3_miss_cpus, ", ", ", ", &cpus);
    buffer_puts(&cpus, " or later");
    return source_refusal(EVENT_L3_MISS, buffer_text(&cpus), pmus);
}
