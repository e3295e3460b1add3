#include "present/heading.h"

#include "present/json.h"
#include "present/notes_output.h"
#include "present/readable.h"

#define COSTLY_SHARE 0.05
#define FEWEST_SAMPLES_TO_JUDGE 100

/* The source says more than the event's name, unless it leaves open which event is meant. */
const char *heading_event_label(const struct overview *overview, const struct event_overview *event)
{
    if (!event->source->address_origin || event->keeps_estimated_misses)
        return event->name;
    VEC_FOR(other, &overview->events) {
        if (other != event && other->source == event->source)
            return event->name;
    }
    return event->source->name;
}

static void describe_cost(const struct overview *overview, const struct event_overview *event,
                          struct buffer *out)
{
    const struct source *source = event->source;
    bool is_weight = overview->cost_is_weight;
    if (event->measures_latency) {
        buffer_puts(out,
                    is_weight ? "Cost is the sampled latency" : "Cost is latency times period");
        if (source->latency_scope)
            buffer_printf(out, "%s %s", is_weight ? " of" : ", for", source->latency_scope);
        buffer_puts(out, event->cost_unit == COST_WEIGHT && !is_weight
                             ? ": a ranking, and no total of cycles."
                             : ".");
        if (source->tags_any_operation && !is_weight)
            buffer_puts(out, " A store counts as one cycle.");
    } else if (is_weight && event->has_estimated_latency) {
        buffer_puts(out, "Cost is the number of samples.");
    } else if (is_weight) {
        buffer_puts(out, "Cost is the number of samples, as this event measures no latency.");
    } else if (!event->examined && source->cost_meaning_without_addresses) {
        buffer_puts(out, source->cost_meaning_without_addresses);
    } else {
        buffer_puts(out,
                    source->cost_meaning ? source->cost_meaning : "Cost is the event's count.");
    }
}

static void describe_estimates(const struct overview *overview, const struct event_overview *event,
                               struct buffer *out)
{
    if (!event->source->is_clock || !event->examined)
        return;
    if (!event->has_estimated_latency)
        buffer_puts(out, event->is_from_perf ? " `memprof rec` estimates latencies too."
                                             : " No latency was measured.");
    else if (event->executions.access_ns)
        buffer_printf(out, " Latency is estimated for %s of %s.",
                      phrase_share(event->executions.timed_ns, event->executions.access_ns).text,
                      overview->cost_is_weight ? "the accesses' time" : "it");
}

static void write_selection(struct output *out, const struct overview *overview,
                            const struct event_overview *event)
{
    if (event->keeps_estimated_misses)
        output_line(out, STYLE_PLAIN,
                    "# Only accesses estimated to go to RAM are kept. Of %s in all, %s hit a cache "
                    "and %s has no level.",
                    phrase_cost(event->all.cost, event->cost_unit).text,
                    phrase_share(event->hit_cost, event->all.cost).text,
                    phrase_share(event->unknown_level_cost, event->all.cost).text);
    if (overview->is_filtered)
        output_line(out, STYLE_PLAIN,
                    "# The filters keep %s of the cost: %s of %s samples. Shares are of that.",
                    phrase_share(event->kept.cost, event->all.cost).text,
                    phrase_count(event->kept.samples).text, phrase_count(event->all.samples).text);
    if (overview->why_none_kept)
        output_line(out, STYLE_WARM, "# %s", overview->why_none_kept);
}

static void write_losses(struct output *out, const struct event_overview *event)
{
    if (event->lost)
        output_line(out, STYLE_WARM, "# Lost %s more sample%s (%s); record with a larger -m.",
                    phrase_count(event->lost).text, event->lost == 1 ? "" : "s",
                    phrase_share(event->lost, event->lost + event->all.samples).text);
    if (event->throttled)
        output_line(out, STYLE_WARM,
                    "# The kernel throttled sampling %s times, so costs are too low; record with a "
                    "lower -F.",
                    phrase_count(event->throttled).text);
}

/* The shim's page faults are few and fixed, however large a share they are. */
static void write_shim_cost(struct output *out, const struct event_overview *event)
{
    if (!event->source->samples_first_touches && event->all.samples >= FEWEST_SAMPLES_TO_JUDGE &&
        (double)event->shim_cost > COSTLY_SHARE * (double)event->all.cost)
        output_line(out, STYLE_WARM,
                    "# Heap tracking took %s of the cost; record with --heap-min-size BYTES or "
                    "--no-heap to cut that.",
                    phrase_share(event->shim_cost, event->all.cost).text);
}

void heading_write_notes(struct output *out, const struct overview *overview)
{
    notes_write_text(out, &overview->notes, overview->recordings.count);
}

void heading_write_event(struct output *out, const struct overview *overview,
                         const struct event_overview *event)
{
    SCOPED(buffer) meaning = {0};
    describe_cost(overview, event, &meaning);
    describe_estimates(overview, event, &meaning);
    output_line(out, STYLE_PLAIN, "# %s: %s sample%s, %s. %s", heading_event_label(overview, event),
                phrase_count(event->kept.samples).text, event->kept.samples == 1 ? "" : "s",
                phrase_cost(event->kept.cost, event->cost_unit).text, buffer_text(&meaning));
    write_selection(out, overview, event);
    write_losses(out, event);
    write_shim_cost(out, event);
    if (event->all.samples && event->source->no_stack_reason)
        output_line(out, STYLE_PLAIN, "# %s.", event->source->no_stack_reason);
    if (event->source->sees_only_code)
        return;
    if (event->all.samples && !event->examined)
        output_line(out, STYLE_PLAIN,
                    "# These samples have no data addresses; record with `memprof rec CMD` or "
                    "`perf mem record CMD` to get them.");
    else if (event->examined && !overview->has_data_mappings)
        output_line(out, STYLE_PLAIN,
                    "# The recording lists no mappings of data, such as the heap; `perf record -d` "
                    "adds them.");
}

void heading_write_no_samples(struct output *out)
{
    output_line(out, STYLE_PLAIN,
                "# No samples. Run the program for longer, or sample more often with -F.");
}

static void fill_recording(void *context, size_t row, struct cell *cells)
{
    const struct overview *overview = context;
    const struct recording_overview *recording = &overview->recordings.items[row];
    *cells++ = cell_text(recording->name);
    *cells++ = cell_text(recording->command);
    *cells++ = cell_number_if(recording->samples, recording->start_ns);
    *cells++ = cell_number_if(recording->samples, recording->duration_ns);
    *cells++ = cell_number(recording->samples);
    *cells++ = cell_text(recording->hostname);
    *cells++ = cell_text(recording->arch);
    *cells++ = cell_text(recording->os_release);
    *cells++ = cell_text(recording->cpu);
    *cells = cell_number(recording->trace_gaps);
}

static void fill_event(void *context, size_t row, struct cell *cells)
{
    const struct overview *overview = context;
    const struct event_overview *event = &overview->events.items[row];
    *cells++ = cell_text(event->name);
    *cells++ = cell_text(event->source->name);
    *cells++ = cell_text(cost_unit_name(event->cost_unit));
    *cells++ = cell_number(event->kept.samples);
    *cells++ = cell_number(event->kept.cost);
    *cells++ = cell_number(event->lost);
    *cells++ = cell_number(event->throttled);
    *cells++ = cell_number(event->all.samples);
    *cells++ = cell_number(event->all.cost);
    *cells++ = cell_ratio(event->executions.timed_ns, event->executions.access_ns);
    *cells++ = cell_number(event->cost_unit == COST_WEIGHT);
    *cells = event->is_from_perf
                 ? NULL_CELL
                 : cell_ratio((uint64_t)((1 - event->missed_part) * 1e6 + 0.5), 1000000);
}

void heading_add_json(struct output *out, const struct overview *overview)
{
    static const struct column recordings[] = {
        {"name", .format = FORMAT_TEXT},       {"command", .format = FORMAT_TEXT},
        {"start_ns", .format = FORMAT_NUMBER}, {"duration_ns", .format = FORMAT_NUMBER},
        {"samples", .format = FORMAT_NUMBER},  {"hostname", .format = FORMAT_TEXT},
        {"arch", .format = FORMAT_TEXT},       {"os_release", .format = FORMAT_TEXT},
        {"cpu_model", .format = FORMAT_TEXT},  {"trace_gaps", .format = FORMAT_NUMBER}};
    static const struct column events[] = {{"name", .format = FORMAT_TEXT},
                                           {"source", .format = FORMAT_TEXT},
                                           {"cost_unit", .format = FORMAT_TEXT},
                                           {"samples", .format = FORMAT_NUMBER},
                                           {"cost", .format = FORMAT_NUMBER},
                                           {"lost", .format = FORMAT_NUMBER},
                                           {"throttled", .format = FORMAT_NUMBER},
                                           {"unfiltered_samples", .format = FORMAT_NUMBER},
                                           {"unfiltered_cost", .format = FORMAT_NUMBER},
                                           {"latency_share", .format = FORMAT_SHARE},
                                           {"cost_only_ranks", .format = FORMAT_FLAG},
                                           {"running", .format = FORMAT_SHARE}};
    struct overview context = *overview;
    json_add_table(out, "recordings",
                   &(struct sheet){recordings, COUNT_OF(recordings), overview->recordings.count,
                                   fill_recording, &context});
    struct sheet notes = notes_sheet(&overview->notes);
    json_add_table(out, "notes", &notes);
    json_add_table(
        out, "events",
        &(struct sheet){events, COUNT_OF(events), overview->events.count, fill_event, &context});
}
