#include "analyze/diff/diff.h"

#include "analyze/diff/match_features.h"
#include "base/word_list.h"

#define NOT_RECORDED UINT32_MAX

/* An entry of `costs` is this key, the behaviour of each side, and an observation for each run. */
struct cost_key {
    uint64_t event;
    struct cell cells[];
};

struct error *diff_new(const struct report_request *request, const size_t run_count[SIDE_COUNT],
                       struct names *names, struct diff **out)
{
    OWNED(diff) *diff = NEW(struct diff);
    *diff = (struct diff){.run_count = {run_count[BEFORE], run_count[AFTER]},
                          .renames = renames_make(),
                          .names = names,
                          .blocks = renames_make()};
    struct report_request detailed = *request;
    detailed.wants_details = true;
    for (size_t i = 0; i < run_count[BEFORE] + run_count[AFTER]; i++) {
        struct diff_run run = {i < run_count[BEFORE] ? BEFORE : AFTER, .renames = &diff->renames};
        TRY(report_new(&detailed, &run.report));
        run.sorts_by_line = field_list_has(&run.report->keys, "srcline");
        run.sorts_by_user_line = field_list_has(&run.report->keys, "user_line");
        vec_push(&diff->runs, run);
        diff->shape = run.report;
    }
    *out = TAKE(diff);
    return NULL;
}

void diff_free(struct diff *diff)
{
    if (!diff)
        return;
    VEC_FOR(run, &diff->runs) {
        overview_clear(&run->overview);
        report_free(run->report);
    }
    vec_clear(&diff->runs);
    vec_clear(&diff->events);
    vec_clear(&diff->rows);
    renames_clear(&diff->renames);
    renames_clear(&diff->blocks);
    table_clear(&diff->costs);
    free(diff);
}

static struct error *add_sample(void *context, struct resolved_sample *resolved)
{
    struct diff_run *run = context;
    match_features_add(run->renames, run->side, resolved);
    if (run->sorts_by_line)
        match_features_add_source_line(run->renames, run->side, resolved);
    if (run->sorts_by_user_line)
        match_features_add_user_line(run->renames, run->side, resolved);
    grouping_add(run->report->grouping, resolved);
    return NULL;
}

struct sample_sink diff_run_sink(struct diff_run *run)
{
    return (struct sample_sink){add_sample, run, .end_recording = NULL};
}

/* Timers measure the same whatever they are called: perf's name differs from memprof's. */
static uint32_t find_event(const struct diff_run *run, const struct event_overview *wanted)
{
    uint32_t found = NOT_RECORDED;
    for (uint32_t i = 0; i < run->overview.events.count; i++) {
        const struct event_overview *event = &run->overview.events.items[i];
        if (event->cost_unit != wanted->cost_unit ||
            event->keeps_estimated_misses != wanted->keeps_estimated_misses)
            continue;
        if (event->name == wanted->name)
            return i;
        if (event->source->is_clock && wanted->source->is_clock)
            found = MIN(found, i);
    }
    return found;
}

static const struct diff_run *run_without(const struct diff *diff,
                                          const struct event_overview *event)
{
    VEC_FOR(run, &diff->runs) {
        if (find_event(run, event) == NOT_RECORDED)
            return run;
    }
    return NULL;
}

static const char *later_name(const struct diff *diff, const struct field *field, const char *name)
{
    static const char *const fields_naming[] = {[ENTITY_BINARY] =
                                                    "data,data_object,code_object,comm",
                                                [ENTITY_VARIABLE] = "data,data_symbol",
                                                [ENTITY_SITE] = "data,data_symbol,alloc_site",
                                                [ENTITY_CALLER] = "alloc_caller",
                                                [ENTITY_SOURCE_LINE] = "srcline,user_line"};
    const char *later = name;
    for (unsigned kind = 0; kind < COUNT_OF(fields_naming) && later == name; kind++) {
        if (name_is_among(field->name, fields_naming[kind]))
            later = renames_later_name(&diff->renames, diff->names, kind, name);
    }
    return later;
}

static struct cell common_cell(const struct diff *diff, enum side side, const struct field *field,
                               struct cell cell)
{
    if (cell.text && name_is_among(field->name, "symbol")) {
        size_t length = symbol_length_without_clone(cell.text);
        if (cell.text[length])
            cell.text = names_intern_length(diff->names, cell.text, length);
    } else if (cell.text && side == BEFORE) {
        cell.text = later_name(diff, field, cell.text);
    }
    return cell;
}

/* The member of the blocks' key that the field shows; or NULL. */
static const char **part_of_blocks(struct entity_key *blocks, const struct field *field)
{
    if (name_is_among(field->name, "data"))
        return &blocks->name;
    if (name_is_among(field->name, "holder"))
        return &blocks->holder;
    return name_is_among(field->name, "alloc_caller") ? &blocks->caller : NULL;
}

static struct entity_key blocks_of_row(const struct diff *diff, struct row row)
{
    struct entity_key blocks = {.kind = ENTITY_BLOCKS};
    for (size_t i = 0; i < diff->shape->keys.all.count; i++) {
        const char **part = part_of_blocks(&blocks, diff->shape->keys.all.items[i]);
        if (part)
            *part = row.keys[i].text;
    }
    return blocks;
}

static void pair_blocks(struct diff *diff)
{
    if (!field_list_has(&diff->shape->keys, "holder"))
        return;
    VEC_FOR(run, &diff->runs) {
        for (size_t i = 0; i < grouping_row_count(run->report->grouping); i++) {
            struct row row = grouping_row(run->report->grouping, i);
            renames_add_blocks(&diff->blocks, &diff->renames, run->side, blocks_of_row(diff, row),
                               row.totals->amount.samples);
        }
    }
    renames_pair(&diff->blocks);
}

static void fill_common_cells(const struct diff *diff, enum side side, struct row row,
                              struct cell *cells)
{
    const struct entity_key *partner =
        side == BEFORE ? renames_later_key(&diff->blocks, blocks_of_row(diff, row)) : NULL;
    struct entity_key later = partner ? *partner : (struct entity_key){0};
    for (size_t i = 0; i < diff->shape->keys.all.count; i++) {
        const struct field *field = diff->shape->keys.all.items[i];
        const char **part = partner ? part_of_blocks(&later, field) : NULL;
        cells[i] = part ? cell_text(*part) : common_cell(diff, side, field, row.keys[i]);
    }
}

static struct side_behaviour *sides_of(const struct diff *diff, void *entry)
{
    return (void *)((char *)entry + diff->costs.key_size);
}

static struct observation *observations_of(const struct diff *diff, void *entry)
{
    return (void *)(sides_of(diff, entry) + SIDE_COUNT);
}

static void observe(struct observation *observation, const struct totals *totals)
{
    observation->samples += totals->amount.samples;
    observation->cost += totals->amount.cost;
    observation->variance += totals->cost_squares;
}

/* Adds the run's rows to those of the latest event, and returns their sum. */
static struct observation add_run(struct diff *diff, size_t run_index)
{
    const struct diff_run *run = &diff->runs.items[run_index];
    struct diff_event *event = vec_last(&diff->events);
    uint32_t event_index = find_event(run, event->overview);
    event->lost += run->overview.events.items[event_index].lost;
    event->throttled += run->overview.events.items[event_index].throttled;

    OWNED_MEMORY struct cost_key *key = allocate(1, diff->costs.key_size);
    key->event = diff->events.count - 1;
    struct observation total = {0};
    struct row_range rows = grouping_rows_of_event(run->report->grouping, event_index);
    for (size_t position = rows.first; position < rows.first + rows.count; position++) {
        struct row row = grouping_row(run->report->grouping, position);
        fill_common_cells(diff, run->side, row, key->cells);
        void *entry = table_insert(&diff->costs, key, NULL);
        observe(&observations_of(diff, entry)[run_index], row.totals);
        side_behaviour_add(&sides_of(diff, entry)[run->side], row);
        totals_add(&event->sides[run->side].totals, row.totals);
        observe(&total, row.totals);
    }
    return total;
}

static double mean_sample_cost(const struct observation *totals, size_t count)
{
    double samples = 0, cost = 0;
    for (size_t i = 0; i < count; i++) {
        samples += (double)totals[i].samples;
        cost += (double)totals[i].cost;
    }
    return samples > 0 ? cost / samples : 0;
}

static struct change change_of(const struct diff *diff, const struct observation *runs,
                               const struct observation *totals)
{
    size_t before = diff->run_count[BEFORE], after = diff->run_count[AFTER];
    return change_between(
        (struct series[]){{runs, before, mean_sample_cost(totals, before)},
                          {runs + before, after, mean_sample_cost(totals + before, after)}});
}

static void add_event(struct diff *diff, const struct event_overview *overview)
{
    vec_push(&diff->events, (struct diff_event){overview, .rows.first = diff->rows.count});
    OWNED_MEMORY struct observation *totals = allocate(diff->runs.count, sizeof *totals);
    for (size_t i = 0; i < diff->runs.count; i++)
        totals[i] = add_run(diff, i);
    struct diff_event *event = vec_last(&diff->events);
    event->total = change_of(diff, totals, totals);
    event->rows.count = diff->costs.count - event->rows.first;
    for (size_t i = event->rows.first; i < diff->costs.count; i++) {
        const struct observation *runs = observations_of(diff, table_entry(&diff->costs, i));
        vec_push(&diff->rows, (struct diff_row){.event = diff->events.count - 1,
                                                .change = change_of(diff, runs, totals)});
    }
}

static int by_event_then_size(const void *left, const void *right)
{
    const struct diff_row *a = left, *b = right;
    int order = COMPARE(a->event, b->event);
    if (!order)
        order = COMPARE(change_size(&b->change), change_size(&a->change));
    return order ? order : COMPARE(a->keys, b->keys);
}

static void warn_of_events_left_out(const struct diff *diff)
{
    struct warned {
        const char *key;
    };
    SCOPED(table) warned = TABLE_OF(struct warned);
    VEC_FOR(run, &diff->runs) {
        VEC_FOR(event, &run->overview.events) {
            const struct diff_run *other = event->all.samples ? run_without(diff, event) : NULL;
            bool is_new = false;
            if (other)
                table_insert(&warned, &event->name, &is_new);
            if (is_new)
                warning("%s did not record %s, so that event is not compared",
                        other->overview.recordings.items->name, event->name);
        }
    }
}

struct error *diff_finish(struct diff *diff)
{
    size_t key_size = sizeof(struct cost_key) + diff->shape->keys.all.count * sizeof(struct cell);
    size_t value_size =
        SIDE_COUNT * sizeof(struct side_behaviour) + diff->runs.count * sizeof(struct observation);
    diff->costs = (struct table){key_size, .entry_size = key_size + value_size};
    VEC_FOR(run, &diff->runs)
        report_finish(run->report, &run->overview);
    renames_pair(&diff->renames);
    pair_blocks(diff);
    warn_of_events_left_out(diff);
    VEC_FOR(event, &diff->runs.items->overview.events) {
        if (!run_without(diff, event))
            add_event(diff, event);
    }
    if (!diff->events.count)
        return error_new("the recordings have no event in common; record all with the same "
                         "--source or -e");
    for (size_t i = 0; i < diff->rows.count; i++) {
        struct cost_key *entry = table_entry(&diff->costs, i);
        diff->rows.items[i].keys = entry->cells;
        diff->rows.items[i].sides = sides_of(diff, entry);
    }
    vec_sort(&diff->rows, by_event_then_size);
    return NULL;
}
