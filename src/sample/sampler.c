#include "sample/sampler.h"

#include "base/text.h"

#include <inttypes.h>

static bool is_software(const struct perf_event_attr *attr, uint64_t config)
{
    return attr->type == PERF_TYPE_SOFTWARE && attr->config == config;
}

static enum source source_of(const struct sampler *sampler)
{
    const struct perf_event_attr *attr = &sampler->attr;
    if (is_software(attr, PERF_COUNT_SW_CPU_CLOCK) || is_software(attr, PERF_COUNT_SW_TASK_CLOCK))
        return SOURCE_TIMER;
    if (is_software(attr, PERF_COUNT_SW_PAGE_FAULTS) ||
        is_software(attr, PERF_COUNT_SW_PAGE_FAULTS_MIN) ||
        is_software(attr, PERF_COUNT_SW_PAGE_FAULTS_MAJ))
        return SOURCE_FAULTS;
    return SOURCE_OTHER;
}

static char *default_name(const struct sampler *sampler)
{
    if (sampler->source == SOURCE_TIMER)
        return string_copy("cpu-clock");
    if (sampler->source == SOURCE_FAULTS)
        return string_copy("page-faults");
    return string_format("type%" PRIu32 "/0x%" PRIx64 "/", sampler->attr.type,
                         (uint64_t)sampler->attr.config);
}

void sampler_classify(struct sampler *sampler)
{
    sampler->source = source_of(sampler);
    if (!sampler->name)
        sampler->name = default_name(sampler);
    sampler->is_helper = is_software(&sampler->attr, PERF_COUNT_SW_DUMMY);
    sampler->cost_unit = sampler->source == SOURCE_TIMER ? COST_NS : COST_EVENTS;
}

const char *source_name(enum source source)
{
    static const char *const names[] = {[SOURCE_PEBS] = "pebs",
                                        [SOURCE_IBS] = "ibs",
                                        [SOURCE_TIMER] = "timer",
                                        [SOURCE_FAULTS] = "faults"};
    return names[source];
}

const char *cost_unit_name(enum cost_unit unit)
{
    static const char *const names[] = {
        [COST_EVENTS] = "events", [COST_NS] = "ns", [COST_CYCLES] = "cycles"};
    return names[unit];
}

uint32_t sample_latency(const struct sample *sample)
{
    return sample->sampler->measures_latency ? (uint32_t)sample->weight : 0;
}

uint64_t sample_cost(const struct sample *sample)
{
    return sample->sampler->measures_latency ? sample_latency(sample) * sample->period
                                             : sample->period;
}
