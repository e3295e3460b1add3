#include "analyze/report/report.h"

#include "base/word_list.h"
#include "resolve/resolved_sample.h"

#define DEFAULT_KEYS "symbol,kind,data,data_object,type,member"
/* Default keys whose columns come last, so that the others of separated values keep their places.
 */
#define LAST_DEFAULT_KEYS "holder,alloc_caller"

/* As a sort key `period` is the field; as a column, the row's total. */
static enum measure measure_named(const char *name, bool is_column)
{
    if (name_is_among(name, "overhead,share"))
        return MEASURE_SHARE;
    if (name_is_among(name, "samples,sample"))
        return MEASURE_SAMPLES;
    if (name_is_among(name, "cost"))
        return MEASURE_COST;
    if (name_is_among(name, "mean_latency"))
        return MEASURE_MEAN_LATENCY;
    if (name_is_among(name, "main_level"))
        return MEASURE_MAIN_LEVEL;
    if (name_is_among(name, "main_pattern"))
        return MEASURE_MAIN_PATTERN;
    if (name_is_among(name, "accesses"))
        return MEASURE_ACCESSES;
    if (name_is_among(name, "event"))
        return MEASURE_EVENT;
    return is_column && name_is_among(name, "period") ? MEASURE_PERIOD : MEASURE_NONE;
}

static void add_column(struct report *report, struct report_column column)
{
    VEC_FOR(other, &report->columns) {
        if (other->measure == column.measure && other->key == column.key)
            return;
    }
    vec_push(&report->columns, column);
}

static void add_measure(struct report *report, enum measure measure)
{
    bool is_optional = measure >= MEASURE_MEAN_LATENCY;
    add_column(report, (struct report_column){measure, .is_optional = is_optional});
}

static void add_key_columns(struct report *report)
{
    for (size_t key = 0; key < report->keys.all.count; key++)
        add_column(report, (struct report_column){.key = key});
}

static bool is_for_programs(const struct report *report)
{
    return report->request.form == FORM_JSON || report->request.form == FORM_JSON_LINES;
}

static struct error *add_keys(struct report *report, const char *list)
{
    SCOPED(word_list) names = {0};
    word_list_split(&names, list);
    if (!names.all.count)
        return error_usage("--sort needs at least one key");
    VEC_FOR(name, &names.all) {
        const struct field *field = NULL;
        if (measure_named(*name, false))
            continue;
        TRY(field_require(*name, "sort key", &field));
        field_list_add(&report->keys, field);
    }
    return NULL;
}

/* A field that is shown must be a key too, or a row would have several values for it. */
static struct error *add_chosen_columns(struct report *report, const char *list)
{
    SCOPED(word_list) names = {0};
    word_list_split(&names, list);
    if (!names.all.count)
        return error_usage("--fields needs at least one field");
    VEC_FOR(name, &names.all) {
        struct report_column column = {.measure = measure_named(*name, true)};
        if (!column.measure) {
            const struct field *field = NULL;
            TRY(field_require(*name, "field", &field));
            column.key = field_list_add(&report->keys, field);
        }
        add_column(report, column);
    }
    return NULL;
}

static void add_usual_measures(struct report *report)
{
    add_measure(report, MEASURE_SHARE);
    add_measure(report, MEASURE_SAMPLES);
    add_measure(report, MEASURE_COST);
    if (report->request.shows_period)
        add_measure(report, MEASURE_PERIOD);
    add_measure(report, MEASURE_MEAN_LATENCY);
}

static void add_waiting(struct report *report)
{
    size_t key = field_list_add(&report->keys, field_find("waiting"));
    add_column(report, (struct report_column){.key = key, .is_optional = true});
}

static void add_text_measures(struct report *report)
{
    add_usual_measures(report);
    add_measure(report, MEASURE_ACCESSES);
}

/* For `diff`, and for samples with no data. Kind is left out: the other columns show it. */
static void add_default_text_columns(struct report *report)
{
    static const char *const names[] = {"symbol", "holder", "data",       "alloc_caller",
                                        "type",   "member", "data_object"};
    add_usual_measures(report);
    add_measure(report, MEASURE_MAIN_LEVEL);
    add_waiting(report);
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        size_t key = field_list_add(&report->keys, field_find(names[i]));
        add_column(report, (struct report_column){MEASURE_NONE, key, i > 0});
    }
}

static void add_machine_readable_columns(struct report *report)
{
    add_measure(report, MEASURE_EVENT);
    add_key_columns(report);
    add_measure(report, MEASURE_SAMPLES);
    add_measure(report, MEASURE_COST);
    add_usual_measures(report);
    if (report->is_default) {
        add_measure(report, MEASURE_LOWEST_OFFSET);
        add_measure(report, MEASURE_HIGHEST_OFFSET);
        add_measure(report, MEASURE_MAIN_LEVEL);
    }
}

/* They come last, so that the other columns of separated values keep their places. */
static void add_machine_readable_estimates(struct report *report)
{
    if (!field_list_has(&report->keys, "latency_unit"))
        add_measure(report, MEASURE_LATENCY_UNIT);
    add_measure(report, MEASURE_ACCESSES);
    if (report->is_default) {
        add_measure(report, MEASURE_MAIN_PATTERN);
        add_measure(report, MEASURE_STRIDE);
        add_measure(report, MEASURE_FOOTPRINT);
        add_measure(report, MEASURE_MIXED);
        add_waiting(report);
    }
}

/* As in perf, a list that starts with + adds to the default. */
static struct error *choose_columns(struct report *report)
{
    const char *sort = report->request.sort, *fields = report->request.fields;
    bool adds_keys = sort && *sort == '+', adds_fields = fields && *fields == '+';
    report->is_default = !sort && !fields;
    bool has_default_keys = adds_keys || (!sort && (!fields || adds_fields));
    if (has_default_keys)
        TRY(add_keys(report, DEFAULT_KEYS));
    if (sort)
        TRY(add_keys(report, sort + adds_keys));

    bool is_text = report->request.form == FORM_TEXT;
    bool has_usual_columns = !fields || adds_fields || is_for_programs(report);
    if (has_usual_columns) {
        if (!is_text)
            add_machine_readable_columns(report);
        else if (report->is_default)
            add_default_text_columns(report);
        else
            add_text_measures(report);
    }
    if (fields)
        TRY(add_chosen_columns(report, fields + adds_fields));
    if (has_default_keys && is_text)
        TRY(add_keys(report, LAST_DEFAULT_KEYS));
    if (!report->is_default)
        add_key_columns(report);
    if (report->request.shows_period)
        add_measure(report, MEASURE_PERIOD);
    if (has_usual_columns && !is_text)
        add_machine_readable_estimates(report);
    if (has_default_keys && !is_text)
        TRY(add_chosen_columns(report, LAST_DEFAULT_KEYS));
    if (report->request.callers.is_shown && is_for_programs(report))
        add_measure(report, MEASURE_STACKS);
    return NULL;
}

static bool needs_details(const struct report *report)
{
    VEC_FOR(column, &report->columns) {
        if (column->measure >= MEASURE_MAIN_LEVEL)
            return true;
    }
    return report->is_default || report->request.wants_details;
}

size_t report_key(const struct report *report, const char *name)
{
    for (size_t key = 0; key < report->keys.all.count; key++) {
        if (strcmp(report->keys.all.items[key]->name, name) == 0)
            return key;
    }
    return NO_KEY;
}

/* The blocks of one allocation site are one object, whichever mappings malloc put them in. */
static struct cell get_place_of_object(struct resolved_sample *resolved)
{
    const struct data_names *data = resolved_data(resolved);
    return cell_text(data->kind == KIND_HEAP ? NULL : data->dso);
}

static void key_by_objects(struct report *report)
{
    const struct field **key = &report->keys.all.items[report_key(report, "data_object")];
    report->place_of_object = **key;
    report->place_of_object.get = get_place_of_object;
    *key = &report->place_of_object;
}

struct error *report_new(const struct report_request *request, struct report **out)
{
    OWNED(report) *report = NEW(struct report);
    report->request = *request;
    report->breakdown = breakdown_make();
    TRY(choose_columns(report));
    report->lists_objects =
        request->wants_objects && report->is_default && request->form == FORM_TEXT;
    if (report->lists_objects)
        key_by_objects(report);
    VEC_FOR(key, &report->keys.all)
        report->names_types |= (*key)->traits & FIELD_NEEDS_TYPE;
    report->names_holders = field_list_has(&report->keys, "holder");
    report->grouping =
        grouping_new(&(struct grouping_options){.keys = &report->keys,
                                                .uses_shown_values = request->form == FORM_TEXT,
                                                .has_details = needs_details(report)});
    report->callers = request->callers.is_shown ? row_stacks_new() : NULL;
    if (report->callers && request->callers.merges_lines)
        row_stacks_merge_lines(report->callers);
    report->hints = request->form == FORM_TEXT ? hints_new(report->names_types) : NULL;
    bool has_room = request->form == FORM_TEXT || request->form == FORM_JSON;
    report->advice = request->wants_advice && report->is_default && has_room ? advice_new() : NULL;
    *out = TAKE(report);
    return NULL;
}

void report_free(struct report *report)
{
    if (!report)
        return;
    advice_free(report->advice);
    hints_free(report->hints);
    row_stacks_free(report->callers);
    grouping_free(report->grouping);
    breakdown_clear(&report->breakdown);
    field_list_clear(&report->keys);
    vec_clear(&report->columns);
    vec_clear(&report->coverage);
    free(report);
}

static struct error *add_sample(void *context, struct resolved_sample *resolved)
{
    struct report *report = context;
    grouping_add(report->grouping, resolved);
    if (report->callers)
        row_stacks_add(report->callers, grouping_last_row(report->grouping), resolved);
    if (report->is_default)
        breakdown_add(&report->breakdown, resolved);
    if (report->hints)
        hints_add(report->hints, resolved);
    if (report->advice)
        advice_add(report->advice, resolved);
    if (report->names_types) {
        while (report->coverage.count <= resolved->event_index)
            vec_push(&report->coverage, (struct coverage){0});
        coverage_add(&report->coverage.items[resolved->event_index], resolved,
                     report->names_holders);
    }
    return NULL;
}

static void end_recording(void *context, const struct ended_recording *recording)
{
    struct report *report = context;
    if (report->hints)
        hints_end_recording(report->hints);
    if (report->advice)
        advice_end_recording(report->advice, recording);
}

static void add_write(void *context, struct resolved_sample *resolved,
                      const struct watched_write *write)
{
    (void)write;
    const struct report *report = context;
    if (report->hints)
        hints_add_write(report->hints, resolved);
}

struct sample_sink report_sink(struct report *report)
{
    return (struct sample_sink){add_sample, report, end_recording, add_write};
}

void report_finish(struct report *report, const struct overview *overview)
{
    if (report->advice)
        advice_finish(report->advice, overview);
    grouping_sort(report->grouping);
    if (report->callers)
        row_stacks_finish(report->callers);
}

struct coverage report_coverage(const struct report *report, uint32_t event_index)
{
    return event_index < report->coverage.count ? report->coverage.items[event_index]
                                                : (struct coverage){0};
}

struct row_range report_rows(const struct report *report, const struct overview *overview,
                             uint32_t event_index)
{
    const struct report_request *request = &report->request;
    struct row_range rows = grouping_rows_of_event(report->grouping, event_index);
    if (request->top)
        rows.count = MIN(rows.count, request->top);
    double least = request->percent_limit * (double)overview->events.items[event_index].kept.cost;
    for (; rows.count; rows.count--) {
        struct row last = grouping_row(report->grouping, rows.first + rows.count - 1);
        if (100 * (double)last.totals->amount.cost >= least)
            break;
    }
    return rows;
}
