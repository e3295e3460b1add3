#include "replay/event_stats.h"

struct evsel_state {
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

struct event_stats {
    struct overview *overview;
    struct names *names;
    struct table event_indexes;

    const struct recording *recording;
    struct table name_uses;
    VEC(struct evsel_state) evsels;
};

struct event_stats *event_stats_new(struct overview *overview, struct names *names)
{
    struct event_stats *stats = NEW(struct event_stats);
    *stats = (struct event_stats){overview, names, .event_indexes = TABLE_OF(struct number_by_name),
                                  .name_uses = TABLE_OF(struct number_by_name)};
    return stats;
}

void event_stats_free(struct event_stats *stats)
{
    if (!stats)
        return;
    table_clear(&stats->event_indexes);
    table_clear(&stats->name_uses);
    vec_clear(&stats->evsels);
    free(stats);
}

void event_stats_begin(struct event_stats *stats, const struct recording *recording)
{
    stats->recording = recording;
    stats->evsels.count = 0;
    table_clear(&stats->name_uses);
}

static enum cost_unit unit_of(const struct event_stats *stats, const struct evsel *evsel)
{
    bool counts_samples = stats->overview->cost_is_weight && !evsel->measures_latency;
    return counts_samples ? COST_EVENTS : evsel->cost_unit;
}

/* The first of "NAME", "NAME (2)" and so on that this recording has not used yet. */
static uint32_t claim_event(struct event_stats *stats, const struct evsel *evsel)
{
    const char *name = names_intern(stats->names, evsel->name);
    struct number_by_name *uses = table_insert(&stats->name_uses, &name, NULL);
    if (++uses->number > 1)
        name = names_format(stats->names, "%s (%u)", name, uses->number);
    bool is_new = false;
    struct number_by_name *index = table_insert(&stats->event_indexes, &name, &is_new);
    if (is_new) {
        index->number = (uint32_t)stats->overview->events.count;
        vec_push(&stats->overview->events,
                 (struct event_overview){.name = name,
                                         .source = evsel->source,
                                         .measures_latency = evsel->measures_latency,
                                         .is_from_perf = !stats->recording->format_version,
                                         .keeps_estimated_misses = evsel->keeps_estimated_misses,
                                         .cost_unit = unit_of(stats, evsel)});
    }
    return index->number;
}

/* A piped recording announces its evsels among its data. */
static void adopt_new_evsels(struct event_stats *stats)
{
    while (stats->evsels.count < stats->recording->evsels.count) {
        const struct evsel *evsel = stats->recording->evsels.items[stats->evsels.count];
        uint32_t event_index = evsel->is_auxiliary ? NO_EVENT : claim_event(stats, evsel);
        vec_push(&stats->evsels, (struct evsel_state){.event_index = event_index});
    }
}

static struct evsel_state *state_of(struct event_stats *stats, const struct evsel *evsel)
{
    adopt_new_evsels(stats);
    return &stats->evsels.items[evsel->index];
}

/* What an evsel measures is certain only by its first sample. Other units cannot be added. */
static uint32_t confirm_event(struct event_stats *stats, const struct evsel *evsel, uint32_t index)
{
    for (;; index = claim_event(stats, evsel)) {
        struct event_overview *event = &stats->overview->events.items[index];
        if (!event->all.samples) {
            event->source = evsel->source;
            event->measures_latency = evsel->measures_latency;
            event->keeps_estimated_misses = evsel->keeps_estimated_misses;
            event->cost_unit = unit_of(stats, evsel);
        }
        if (event->cost_unit == unit_of(stats, evsel) &&
            event->keeps_estimated_misses == evsel->keeps_estimated_misses)
            return index;
    }
}

uint32_t event_stats_event_of(struct event_stats *stats, const struct evsel *evsel)
{
    struct evsel_state *state = state_of(stats, evsel);
    if (!state->has_samples && state->event_index != NO_EVENT)
        state->event_index = confirm_event(stats, evsel, state->event_index);
    state->has_samples = true;
    return state->event_index;
}

void event_stats_add_loss(struct event_stats *stats, const struct record *record)
{
    struct evsel_state *state = state_of(stats, record->loss.evsel);
    if (record->kind == RECORD_THROTTLE)
        state->throttled += record->loss.count;
    else
        *(record->loss.is_total ? &state->lost_total : &state->lost) += record->loss.count;
}

/* perf's events share rings, so what a helper is said to have lost is the others' samples.
 * memprof's helper has a ring of its own, for mappings. */
void event_stats_end(struct event_stats *stats, const char *name)
{
    adopt_new_evsels(stats);
    uint64_t as_they_happened = 0, totals = 0, of_auxiliaries = 0;
    VEC_FOR(state, &stats->evsels) {
        as_they_happened += state->lost;
        totals += state->lost_total;
    }
    struct event_overview *busiest = NULL;
    VEC_FOR(state, &stats->evsels) {
        uint64_t lost = totals >= as_they_happened ? state->lost_total : state->lost;
        if (state->event_index == NO_EVENT) {
            of_auxiliaries += lost;
            continue;
        }
        struct event_overview *event = &stats->overview->events.items[state->event_index];
        event->lost += lost;
        event->throttled += state->throttled;
        const struct evsel *evsel = stats->recording->evsels.items[state - stats->evsels.items];
        event->missed_part = MAX(event->missed_part, evsel->missed_part);
        if (!busiest || event->all.samples > busiest->all.samples)
            busiest = event;
    }
    if (of_auxiliaries && stats->recording->format_version)
        warning("%s lost records of mappings or threads, so some names may be missing or out of "
                "date",
                name);
    else if (busiest)
        busiest->lost += of_auxiliaries;
}
