#include "auxtrace/spe_injected.h"

#include "source/source.h"

#define ALL_ACCESSES "memory"

static bool is_injected(const struct evsel *evsel)
{
    return evsel->source->aux && evsel->attr.type == PERF_TYPE_HARDWARE;
}

/* Branches keep their own event. */
static bool has_accesses(const struct evsel *evsel)
{
    return is_injected(evsel) && !evsel->has_code_addresses;
}

/* It has all operations, of which perf may have kept only one in many. */
static bool is_instructions(const struct evsel *evsel)
{
    return evsel_is_hardware(evsel, PERF_COUNT_HW_INSTRUCTIONS);
}

/* perf puts it first. A pipe loses its name, and lists the PMUs of the machine that made the pipe.
 */
static struct evsel *traced_event(const struct recording *recording)
{
    VEC_FOR(evsel, &recording->evsels) {
        if ((*evsel)->attr.type >= PERF_TYPE_MAX && (*evsel)->source->aux)
            return *evsel;
    }
    if (!recording->evsels.count)
        return NULL;
    struct evsel *first = recording->evsels.items[0];
    return first->attr.type >= PERF_TYPE_MAX && !first->attr.freq ? first : NULL;
}

static void hide(struct evsel *evsel)
{
    evsel->is_auxiliary = evsel->first_samples.is_final = true;
}

static void choose_event(struct spe_injected *injected, struct recording *recording)
{
    struct evsel *kept = NULL;
    size_t candidates = 0;
    VEC_FOR(evsel, &recording->evsels) {
        if (!has_accesses(*evsel) || (kept && is_instructions(*evsel)))
            continue;
        if (!kept || strcmp(kept->name, ALL_ACCESSES) != 0)
            kept = *evsel;
        candidates++;
    }
    injected->kept = kept;
    injected->is_kept_whole = candidates <= 1 || strcmp(kept->name, ALL_ACCESSES) == 0;
    if (!injected->is_kept_whole)
        recording_name_evsel(kept, ALL_ACCESSES);
}

static void take_events(struct spe_injected *injected, struct recording *recording)
{
    *injected = (struct spe_injected){recording->evsels.count, .period = 1};
    choose_event(injected, recording);
    struct evsel *traced = traced_event(recording);
    VEC_FOR(evsel, &recording->evsels) {
        if (is_injected(*evsel) && traced) {
            injected->period = source_real_period((*evsel)->source, traced->attr.sample_period, 0);
            hide(traced);
        }
        if (has_accesses(*evsel) && *evsel != injected->kept)
            hide(*evsel);
    }
}

/* perf writes a record's samples one after another, in the order of their events. */
static bool repeats(const struct sample *sample, const struct sample *last)
{
    return last->evsel && sample->evsel->index > last->evsel->index && sample->time == last->time &&
           sample->cpu == last->cpu && sample->tid == last->tid && sample->ip == last->ip &&
           sample->access.address == last->access.address && sample->weight == last->weight &&
           sample->data_source == last->data_source;
}

static bool is_new_access(struct spe_injected *injected, const struct sample *sample)
{
    if (!sample->access.op)
        return false;
    if (injected->is_kept_whole || is_instructions(sample->evsel))
        return sample->evsel == injected->kept;
    bool is_repeat = repeats(sample, &injected->last);
    injected->last = *sample;
    return !is_repeat;
}

void spe_injected_mend(struct spe_injected *injected, struct recording *recording,
                       struct record *record)
{
    if (injected->known_evsels != recording->evsels.count)
        take_events(injected, recording);
    struct sample *sample = &record->sample;
    if (record->kind != RECORD_SAMPLE || !is_injected(sample->evsel))
        return;
    /* Its own period is 0 or 1, unless perf kept only one record in so many. */
    sample->period = injected->period * MAX(sample->period, 1);
    if (!injected->kept || !has_accesses(sample->evsel))
        return;
    if (is_new_access(injected, sample))
        sample->evsel = injected->kept;
    else
        record->kind = RECORD_IGNORED;
}
