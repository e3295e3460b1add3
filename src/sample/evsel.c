#include "sample/evsel.h"

#include "base/text.h"
#include "sample/data_source.h"

bool evsel_is_software(const struct evsel *evsel, uint64_t config)
{
    return evsel->attr.type == PERF_TYPE_SOFTWARE && evsel->attr.config == config;
}

/* On a hybrid CPU the upper half of the config names the PMU. */
bool evsel_is_hardware(const struct evsel *evsel, uint32_t config)
{
    return evsel->attr.type == PERF_TYPE_HARDWARE && (uint32_t)evsel->attr.config == config;
}

/* Some files list no PMUs, but perf names an event of one PMU/TERMS/. */
bool evsel_is_on_pmu(const struct evsel *evsel, const char *pmu)
{
    if (evsel->pmu)
        return strcmp(evsel->pmu, pmu) == 0;
    return text_starts_with(evsel->name, pmu) && evsel->name[strlen(pmu)] == '/';
}

bool evsel_only_counts(const struct evsel *evsel)
{
    return evsel->attr.sample_type & PERF_SAMPLE_READ && !evsel->attr.sample_period;
}

bool evsel_asks_for_accesses(const struct evsel *evsel)
{
    return evsel->attr.sample_type & (PERF_SAMPLE_ADDR | PERF_SAMPLE_DATA_SRC) &&
           !evsel_only_counts(evsel);
}

void first_samples_add(struct first_samples *first, const struct sample *sample)
{
    bool has_weight = (uint32_t)sample->weight != 0;
    first->count++;
    first->with_access += sample->access.address || data_source_op(sample->data_source);
    first->with_weight += has_weight;
    first->with_weight_and_level += has_weight && data_source_has_level(sample->data_source);
}

const char *cost_unit_name(enum cost_unit unit)
{
    static const char *const names[] = {[COST_EVENTS] = "events",
                                        [COST_NS] = "ns",
                                        [COST_CYCLES] = "cycles",
                                        [COST_WEIGHT] = "cycles"};
    return names[unit];
}

const char *cost_unit_word(enum cost_unit unit)
{
    return unit == COST_WEIGHT ? "weight units" : cost_unit_name(unit);
}

uint16_t sample_instruction_latency(const struct sample *sample)
{
    const struct evsel *evsel = sample->evsel;
    bool has_one = evsel->measures_latency && !evsel->lacks_instruction_latency &&
                   evsel->attr.sample_type & PERF_SAMPLE_WEIGHT_STRUCT;
    return has_one ? (uint16_t)(sample->weight >> 32) : 0;
}
