#include "present/report/object_table.h"

#include "analyze/object_label.h"
#include "base/text.h"
#include "present/behaviour_cells.h"
#include "present/report/callers.h"
#include "present/text_table.h"

#include <inttypes.h>

/* Unless the user sets a limit, all objects and rows with this share are shown. */
#define LEAST_PERCENT 1
#define LEAST_PERCENT_WITH_NO_ACCESS 5
/* So are the first objects, and of each the first row, and the next few unless they are tiny. */
#define USUAL_OBJECTS 15
#define USUAL_ROWS 3
#define TINY_PERCENT 0.25
/* A mixed row with this share of the cost is followed by its phases. */
#define LEAST_PERCENT_WITH_PHASES 2

/* An object's line starts with its share and cost. Its rows have their shares under the cost. */
#define TOTALS_FORMAT "%10s %8s  "
#define TOTALS_COLUMNS 21
#define ROW_INDENT 9
#define GAP "  "

enum column_index {
    SHARE,
    BRANCH,
    SYMBOL,
    MEMBER,
    WAITING,
    LATENCY,
    LEVEL,
    PATTERN,
    STRIDE,
    SAMPLES,
    PERIOD,
    COLUMN_COUNT,
};

static const struct column columns[COLUMN_COUNT] = {
    [SHARE] = {NULL, "Overhead", FORMAT_SHARE, false},
    [BRANCH] = {NULL, "", FORMAT_TEXT, false},
    [SYMBOL] = {NULL, "Symbol", FORMAT_TEXT, false},
    [MEMBER] = {NULL, "Member", FORMAT_TEXT, true},
    [WAITING] = {NULL, "Waiting", FORMAT_TEXT, true},
    [LATENCY] = {NULL, "Mean Lat", FORMAT_FIGURE, true},
    [LEVEL] = {NULL, "Level", FORMAT_TEXT, true},
    [PATTERN] = {NULL, "Pattern", FORMAT_TEXT, true},
    [STRIDE] = {NULL, "Stride", FORMAT_SIGNED, true},
    [SAMPLES] = {NULL, "Samples", FORMAT_NUMBER, false},
    [PERIOD] = {NULL, "Period", FORMAT_NUMBER, true},
};

/** One of an object's rows, a phase of that, or the sum of all its rows from that one on. */
struct line {
    const struct report_object *object;
    size_t row; /* among the object's */
    const struct row_phase *phase;
    bool is_rest, ends_row;
};

struct object_table {
    const struct report *report;
    const struct event_overview *event;
    size_t type_key, member_key, symbol_key, waiting_key;
    VEC(struct line) lines;
    struct shown_behaviour shown;
    struct buffer text;
    struct callers_text trees;
};

static void object_table_clear(struct object_table *table)
{
    vec_clear(&table->lines);
    buffer_clear(&table->text);
    callers_text_clear(&table->trees);
}

static bool has_percent(const struct object_table *table, uint64_t cost, double percent)
{
    return 100 * (double)cost >= percent * (double)table->event->kept.cost;
}

static struct cell share_of(const struct object_table *table, struct amount amount)
{
    struct amount whole = table->event->kept;
    return whole.cost ? cell_ratio(amount.cost, whole.cost)
                      : cell_ratio(amount.samples, whole.samples);
}

static struct row row_of(const struct object_table *table, const struct report_object *object,
                         size_t index)
{
    return grouping_row(table->report->grouping, object->rows.items[index]);
}

/* Of the object, or of one of its rows. `is_usual` is whether it is among the first. */
static bool is_worth_a_line(const struct object_table *table, const struct report_object *object,
                            uint64_t cost, bool is_usual)
{
    double least = object->kind == KIND_NONE ? LEAST_PERCENT_WITH_NO_ACCESS : LEAST_PERCENT;
    const struct report_request *request = &table->report->request;
    return request->has_percent_limit ? has_percent(table, cost, request->percent_limit)
                                      : is_usual || has_percent(table, cost, least);
}

static void add_lines(struct object_table *table, const struct report_object *object)
{
    for (size_t i = 0; i < object->rows.count; i++) {
        struct row row = row_of(table, object, i);
        uint64_t cost = row.totals->amount.cost;
        bool is_usual = !i || (i < USUAL_ROWS && has_percent(table, cost, TINY_PERCENT));
        /* The last row takes no more room than the line that would stand for it. */
        if (!is_worth_a_line(table, object, cost, is_usual || i + 1 == object->rows.count)) {
            vec_push(&table->lines, (struct line){object, i, .is_rest = true});
            return;
        }
        struct mixture mixture = row_phases_mixture(
            has_percent(table, cost, LEAST_PERCENT_WITH_PHASES) ? row.details->phases : NULL);
        for (size_t j = 0; j <= mixture.count; j++)
            vec_push(&table->lines, (struct line){object, i, j ? mixture.phases[j - 1] : NULL,
                                                  .ends_row = j == mixture.count});
    }
}

/* The type stands before it where the object has several. */
static const char *member_of(struct object_table *table, const struct line *line, struct row row)
{
    const char *type = row.keys[table->type_key].text, *member = row.keys[table->member_key].text;
    if (!type || line->object->type)
        return member;
    table->text.size = 0;
    if (member && text_starts_with(type, "struct "))
        type += strlen("struct ");
    if (member)
        buffer_printf(&table->text, "%s%s%s", type, *member == '[' ? "" : ".", member);
    else
        buffer_printf(&table->text, "(%s)", type);
    return buffer_text(&table->text);
}

static struct totals totals_of(const struct object_table *table, const struct line *line)
{
    if (line->phase)
        return line->phase->totals;
    struct totals sum = {0};
    for (size_t i = line->row; i < (line->is_rest ? line->object->rows.count : line->row + 1); i++)
        totals_add(&sum, row_of(table, line->object, i).totals);
    return sum;
}

static struct shown_behaviour behaviour_of(const struct object_table *table,
                                           const struct line *line)
{
    if (line->is_rest)
        return (struct shown_behaviour){0};
    return line->phase ? behaviour_of_phase(line->phase)
                       : behaviour_of_row(row_of(table, line->object, line->row));
}

static void fill(void *context, size_t index, struct cell *cells)
{
    struct object_table *table = context;
    const struct line *line = &table->lines.items[index];
    size_t rows_left = line->object->rows.count - line->row;
    struct totals totals = totals_of(table, line);
    table->shown = behaviour_of(table, line);
    memset(cells, 0, COLUMN_COUNT * sizeof *cells);
    cells[SHARE] = share_of(table, totals.amount);
    cells[BRANCH] = cell_text(line->is_rest || rows_left == 1 ? "\u2514" : "\u251c");
    cells[LATENCY] = shown_latency(&table->shown);
    cells[LEVEL] = table->shown.level;
    cells[PATTERN] = table->shown.pattern;
    cells[STRIDE] = table->shown.stride;
    cells[SAMPLES] = cell_number(totals.amount.samples);
    cells[PERIOD] = cell_number_if(table->report->request.shows_period, totals.period);
    if (line->phase) {
        cells[BRANCH] = cell_text(rows_left == 1 ? NULL : "\u2502");
        cells[SYMBOL] = cell_text("(of that)");
    } else if (line->is_rest) {
        table->text.size = 0;
        buffer_printf(&table->text, "(%s %s)", phrase_count(rows_left).text,
                      line->row ? "more" : "small");
        cells[SYMBOL] = cell_text(buffer_text(&table->text));
    } else {
        struct row row = row_of(table, line->object, line->row);
        cells[MEMBER] = cell_text(member_of(table, line, row));
        cells[SYMBOL] = row.keys[table->symbol_key];
        cells[WAITING] = row.keys[table->waiting_key];
    }
}

static void append_offsets(struct buffer *text, uint64_t lowest, uint64_t highest)
{
    buffer_printf(text, "+0x%" PRIx64, lowest);
    if (highest > lowest)
        buffer_printf(text, "..0x%" PRIx64, highest);
}

static void append_name(struct buffer *text, const struct report_object *object)
{
    const struct report_object_key *key = &object->key;
    SCOPED(buffer) name = {0};
    object_label_append(&name, key->data ? key->data : "(no address)", key->holder,
                        key->alloc_caller);
    if (key->holder && key->alloc_caller && object->has_namesake)
        buffer_printf(&name, " from %s", key->alloc_caller);
    if (object->has_offsets && object->highest_offset)
        append_offsets(&name, object->lowest_offset, object->highest_offset);
    text_append_printable(text, buffer_text(&name));
}

static size_t width_of(struct buffer *text)
{
    return text->size ? text_width(buffer_text(text)) + strlen(GAP) : 0;
}

static void append_part(struct output *out, enum style style, struct buffer *part)
{
    output_style(out, style);
    buffer_append(&out->text, part->bytes, part->size);
    output_style(out, STYLE_PLAIN);
}

/* The binary gives way first, then the type, down to a third of the room, and last the name.
 */
static void write_object(const struct object_table *table, const struct report_object *object,
                         struct output *out)
{
    SCOPED(buffer) name = {0};
    SCOPED(buffer) type = {0};
    SCOPED(buffer) place = {0};
    append_name(&name, object);
    text_append_printable(&type, object->type ? object->type : "");
    if (object->key.data_object && strcmp(object->key.data_object, object->key.data) != 0) {
        buffer_puts(&place, "in ");
        text_append_printable(&place, object->key.data_object);
    }
    size_t room = MAX(output_width(out), (size_t)2 * TOTALS_COLUMNS) - TOTALS_COLUMNS;
    size_t name_width = text_width(buffer_text(&name));
    if (name_width + width_of(&type) + width_of(&place) > room)
        place.size = 0;
    if (name_width + width_of(&type) > room)
        readable_strip(&type);
    readable_shorten(&type, MAX(room - MIN(room, name_width + strlen(GAP)), room / 3));
    readable_shorten(&name, room - width_of(&type));

    struct cell share = share_of(table, object->amount);
    SCOPED(buffer) totals = {0};
    buffer_printf(
        &totals, TOTALS_FORMAT, phrase_cell(FORMAT_SHARE, share).text,
        phrase_cell(readable_cost_format(table->event->cost_unit), cell_number(object->amount.cost))
            .text);
    append_part(out, text_table_style_of_share(share.real), &totals);
    append_part(out, *buffer_text(&name) == '(' ? STYLE_FAINT : STYLE_BOLD, &name);
    buffer_printf(&out->text, "%s%s", type.size ? GAP : "", buffer_text(&type));
    buffer_printf(&out->text, "%s%s", place.size ? GAP : "", buffer_text(&place));
    output_end_line(out);
}

static void start_line(void *context, size_t index, struct output *out)
{
    const struct object_table *table = context;
    const struct line *line = &table->lines.items[index];
    if (!line->row && !line->phase)
        write_object(table, line->object, out);
}

static void write_callers(void *context, size_t index, struct output *out)
{
    struct object_table *table = context;
    const struct line *line = &table->lines.items[index];
    struct row row = row_of(table, line->object, line->row);
    if (line->ends_row)
        callers_text_write(&table->trees, out, row.id, row.totals->amount.cost,
                           table->event->kept.cost);
}

static bool shows_strided(const struct object_table *table)
{
    VEC_FOR(line, &table->lines) {
        if (behaviour_of(table, line).pattern.text == access_pattern_name(PATTERN_STRIDED))
            return true;
    }
    return false;
}

static void write_lines(struct object_table *table, struct output *out)
{
    /* The stride of a sequential access says little. */
    static const char *const spares[] = {"Samples", "Stride", "Pattern", "Level", "Mean Lat", NULL};
    output_line(out, STYLE_BOLD, TOTALS_FORMAT "%s", "# Overhead", "Cost", "Data Symbol, Type");
    text_table_write(out, &(struct sheet){columns, COLUMN_COUNT, table->lines.count, fill, table},
                     &(struct text_table_options){
                         output_width(out), ROW_INDENT, .before_row = start_line,
                         .after_row = table->report->callers ? write_callers : NULL,
                         .spares = spares, .early_spare_count = shows_strided(table) ? 1 : 2});
}

static bool shows_object(const struct object_table *table, const struct report_objects *objects,
                         size_t index)
{
    const struct report_object *object = &objects->all.items[index];
    uint64_t top = table->report->request.top;
    bool is_data = index < objects->data_count;
    return !(is_data && top && index >= top) &&
           is_worth_a_line(table, object, object->amount.cost,
                           !is_data || top || index < USUAL_OBJECTS);
}

void object_table_write(struct output *out, const struct report *report,
                        const struct event_overview *event, const struct report_objects *objects)
{
    SCOPED(object_table)
    table = {
        report,
        event,
        report_key(report, "type"),
        report_key(report, "member"),
        report_key(report, "symbol"),
        report_key(report, "waiting"),
        .trees = {{report->callers, .options = report->request.callers}, .indent = ROW_INDENT}};
    const struct report_object *shim = NULL;
    struct amount rest = {0};
    size_t left_out = 0;
    for (size_t i = 0; i < objects->all.count; i++) {
        const struct report_object *object = &objects->all.items[i];
        if (!shows_object(&table, objects, i)) {
            amount_add(&rest, object->amount);
            left_out++;
        } else if (object->kind == KIND_PROFILER) {
            shim = object;
        } else {
            add_lines(&table, object);
        }
    }
    if (table.lines.count)
        write_lines(&table, out);
    if (shim)
        write_object(&table, shim, out);
    if (left_out)
        output_line(out, STYLE_FAINT, "# %s more object%s: %s%s", phrase_count(left_out).text,
                    left_out == 1 ? "" : "s",
                    phrase_cell(FORMAT_SHARE, share_of(&table, rest)).text,
                    report->request.top || report->request.has_percent_limit
                        ? ""
                        : "; --percent-limit 0 shows all objects and rows");
}

void spread_objects_write(struct output *out, const struct report *report,
                          const struct event_overview *event, uint32_t event_index)
{
    SCOPED(spread_objects)
    objects = spread_objects_of(report, event_index, event->kept.cost / 100 * LEAST_PERCENT);
    VEC_FOR(object, &objects.all) {
        SCOPED(buffer) name = {0};
        text_append_printable(&name, object->key);
        readable_shorten(&name, output_width(out) / 3);
        append_offsets(&name, object->lowest_offset, object->highest_offset);
        output_line(out, STYLE_BOLD, "# %s has %s (%s), the sum of %s rows.", buffer_text(&name),
                    phrase_share(object->amount.cost, event->kept.cost).text,
                    phrase_cost(object->amount.cost, event->cost_unit).text,
                    phrase_count(object->row_count).text);
    }
}
