#include "pipeline/tally.h"

struct sampler_state {
    uint32_t event_index;
    bool has_samples;
    /* A file may give losses both as they happen and as totals at its end. */
    uint64_t lost, lost_total;
    uint64_t throttled;
};

struct number_by_name {
    const char *key; /* interned */
    uint32_t number;
};

struct tally {
    struct overview *overview;
    struct names *names;
    struct table event_indexes;

    const struct recording *recording;
    struct table name_uses;
    VEC(struct sampler_state) samplers;
};

struct tally *tally_new(struct overview *overview, struct names *names)
{
    struct tally *tally = NEW(struct tally);
    *tally = (struct tally){overview, names, .event_indexes = TABLE_OF(struct number_by_name),
                            .name_uses = TABLE_OF(struct number_by_name)};
    return tally;
}

void tally_free(struct tally *tally)
{
    if (!tally)
        return;
    table_clear(&tally->event_indexes);
    table_clear(&tally->name_uses);
    vec_clear(&tally->samplers);
    free(tally);
}

void tally_begin(struct tally *tally, const struct recording *recording)
{
    tally->recording = recording;
    tally->samplers.count = 0;
    table_clear(&tally->name_uses);
}

static enum cost_unit unit_of(const struct tally *tally, const struct sampler *sampler)
{
    bool counts_samples = tally->overview->cost_is_weight && !sampler->measures_latency;
    return counts_samples ? COST_EVENTS : sampler->cost_unit;
}

/* The first of "NAME", "NAME (2)" and so on that this recording has not used yet. */
static uint32_t claim_event(struct tally *tally, const struct sampler *sampler)
{
    const char *name = names_intern(tally->names, sampler->name);
    struct number_by_name *uses = table_insert(&tally->name_uses, &name, NULL);
    if (++uses->number > 1)
        name = names_format(tally->names, "%s (%u)", name, uses->number);
    bool is_new = false;
    struct number_by_name *index = table_insert(&tally->event_indexes, &name, &is_new);
    if (is_new) {
        index->number = (uint32_t)tally->overview->events.count;
        vec_push(&tally->overview->events,
                 (struct event_overview){.name = name,
                                         .source = sampler->source,
                                         .cost_unit = unit_of(tally, sampler)});
    }
    return index->number;
}

/* A piped recording announces its samplers among its data. */
static void adopt_new_samplers(struct tally *tally)
{
    while (tally->samplers.count < tally->recording->samplers.count) {
        const struct sampler *sampler = tally->recording->samplers.items[tally->samplers.count];
        uint32_t event_index = sampler->is_helper ? NO_EVENT : claim_event(tally, sampler);
        vec_push(&tally->samplers, (struct sampler_state){.event_index = event_index});
    }
}

static struct sampler_state *state_of(struct tally *tally, const struct sampler *sampler)
{
    adopt_new_samplers(tally);
    return &tally->samplers.items[sampler->index];
}

/* What a sampler measures is certain only by its first sample. Other units cannot be added. */
static uint32_t confirm_event(struct tally *tally, const struct sampler *sampler, uint32_t index)
{
    for (;; index = claim_event(tally, sampler)) {
        struct event_overview *event = &tally->overview->events.items[index];
        if (!event->all.samples) {
            event->source = sampler->source;
            event->cost_unit = unit_of(tally, sampler);
        }
        if (event->cost_unit == unit_of(tally, sampler))
            return index;
    }
}

bool tally_has_met(const struct tally *tally, const struct sampler *sampler)
{
    return sampler->index < tally->samplers.count &&
           tally->samplers.items[sampler->index].has_samples;
}

void tally_meet(struct tally *tally, const struct sampler *sampler)
{
    struct sampler_state *state = state_of(tally, sampler);
    if (state->event_index != NO_EVENT)
        state->event_index = confirm_event(tally, sampler, state->event_index);
    state->has_samples = true;
}

uint32_t tally_event_of(const struct tally *tally, const struct sampler *sampler)
{
    return tally->samplers.items[sampler->index].event_index;
}

void tally_add_loss(struct tally *tally, const struct event *event)
{
    struct sampler_state *state = state_of(tally, event->loss.sampler);
    if (event->kind == EVENT_THROTTLE)
        state->throttled += event->loss.count;
    else
        *(event->loss.is_total ? &state->lost_total : &state->lost) += event->loss.count;
}

/* perf's events share rings, so what a helper is said to have lost is the others' samples.
 * memprof's helper has a ring of its own, for mappings. */
void tally_end(struct tally *tally, const char *name)
{
    adopt_new_samplers(tally);
    uint64_t as_they_happened = 0, totals = 0, of_helpers = 0;
    VEC_FOR(state, &tally->samplers) {
        as_they_happened += state->lost;
        totals += state->lost_total;
    }
    struct event_overview *busiest = NULL;
    VEC_FOR(state, &tally->samplers) {
        uint64_t lost = totals >= as_they_happened ? state->lost_total : state->lost;
        if (state->event_index == NO_EVENT) {
            of_helpers += lost;
            continue;
        }
        struct event_overview *event = &tally->overview->events.items[state->event_index];
        event->lost += lost;
        event->throttled += state->throttled;
        if (!busiest || event->all.samples > busiest->all.samples)
            busiest = event;
    }
    if (of_helpers && tally->recording->format_version)
        warning("%s lost records of mappings or threads, so some names may be missing or out of "
                "date",
                name);
    else if (busiest)
        busiest->lost += of_helpers;
}
