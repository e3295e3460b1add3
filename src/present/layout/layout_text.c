#include "present/layout/layout_output.h"

#include "base/text.h"
#include "present/behaviour_cells.h"
#include "present/heading.h"
#include "present/layout/advice_text.h"
#include "present/readable.h"
#include "present/text_table.h"

#include <inttypes.h>

#define BAR_COLUMNS 10
#define STEPS_PER_COLUMN 8
#define MEMBERS_OF_CANDIDATE 4
/* Accesses behind less than this part of a type's cost get no remark. */
#define REMARKABLE_PART 20

struct member_table {
    const struct layout *layout;
    VEC(const struct layout_row *) rows;
    struct buffer name, bar;
    struct shown_behaviour shown;
    uint64_t line; /* the last cache line that a row started in */
};

static void member_table_clear(struct member_table *table)
{
    vec_clear(&table->rows);
    buffer_clear(&table->name);
    buffer_clear(&table->bar);
}

/* As in pahole, a named member is one row. It is opened only if it has samples. */
static void choose_rows(struct member_table *table)
{
    unsigned deepest = 0;
    VEC_FOR(row, &table->layout->rows) {
        if (row->slot.depth > deepest)
            continue;
        vec_push(&table->rows, row);
        bool has_samples_inside = row->total.amount.samples > row->own.amount.samples;
        bool is_open = !row->counted_in && (!row->slot.is_named || has_samples_inside);
        deepest = row->slot.depth + is_open;
    }
}

static const char *shown_name(struct buffer *text, const struct shape_slot *slot)
{
    text->size = 0;
    buffer_repeat(text, ' ', (size_t)2 * slot->depth);
    /* The indent stands for the start of the path. */
    const char *dot =
        slot->depth && !text_ends_with(slot->path, ".") ? strrchr(slot->path, '.') : NULL;
    if (slot->depth && !dot)
        dot = strrchr(slot->path, '%');
    const char *name = dot ? dot + 1 : slot->path;
    buffer_puts(text, slot->kind == SLOT_BASE_CLASS ? "(base class)" : name);
    if (slot->bit_size)
        buffer_printf(text, ":%u (from bit %u)", slot->bit_size, slot->bit_offset);
    return buffer_text(text);
}

static const char *heat_bar(struct buffer *text, const struct layout_row *row, uint64_t whole)
{
    static const char *const eighths[] = {"",       "\u258f", "\u258e", "\u258d",
                                          "\u258c", "\u258b", "\u258a", "\u2589"};
    text->size = 0;
    if (!row->total.amount.samples && row->accessed_with) {
        const char *dot = strrchr(row->accessed_with, '.');
        buffer_printf(text, "(with %s)", dot && dot[1] ? dot + 1 : row->accessed_with);
        return buffer_text(text);
    }
    if (!row->total.amount.samples)
        return row->is_used ? "(used)" : NULL;
    double share = (double)row->total.amount.cost / (double)MAX(whole, 1);
    size_t length = MAX((size_t)(share * BAR_COLUMNS * STEPS_PER_COLUMN), 1);
    for (size_t i = 0; i < length / STEPS_PER_COLUMN; i++)
        buffer_puts(text, "\u2588");
    buffer_puts(text, eighths[length % STEPS_PER_COLUMN]);
    return buffer_text(text);
}

static void fill_member(void *context, size_t index, struct cell *cells)
{
    struct member_table *table = context;
    const struct layout_row *row = table->rows.items[index];
    const struct heat *heat = &row->total;
    uint64_t whole = table->layout->total.amount.cost;
    *cells++ = cell_number(row->slot.offset);
    *cells++ = cell_number(row->slot.size);
    *cells++ = cell_text(row->slot.type);
    *cells++ = cell_text(shown_name(&table->name, &row->slot));
    *cells++ = heat->amount.samples ? cell_ratio(heat->amount.cost, whole) : NULL_CELL;
    *cells++ = cell_text(heat_bar(&table->bar, row, whole));
    *cells++ = cell_number_if(heat->amount.samples, heat->amount.cost);
    *cells++ = cell_number_if(heat->amount.samples, heat->loads);
    *cells++ = cell_number_if(heat->amount.samples, heat->stores);
    table->shown =
        row->behaviour.details ? behaviour_of_row(row->behaviour) : (struct shown_behaviour){0};
    *cells++ = shown_latency(&table->shown);
    *cells++ = table->shown.level;
    *cells = table->shown.pattern;
}

/* Marks the lines that start between this row's start and the next one's. */
static void mark_cache_lines(void *context, size_t index, struct output *out)
{
    struct member_table *table = context;
    uint64_t offset = index + 1 < table->rows.count ? table->rows.items[index + 1]->slot.offset
                                                    : MAX(table->layout->type->shape.size, 1) - 1;
    uint64_t first = table->line + 1, last = offset / CACHE_LINE_BYTES;
    if (first == last)
        output_line(out, STYLE_FAINT, "# ---- cache line %" PRIu64 " starts at %" PRIu64, last,
                    last * CACHE_LINE_BYTES);
    else if (first < last)
        output_line(out, STYLE_FAINT,
                    "# ---- cache lines %" PRIu64 "-%" PRIu64 " start at %" PRIu64 "-%" PRIu64,
                    first, last, first * CACHE_LINE_BYTES, last * CACHE_LINE_BYTES);
    /* A union's next member starts again at an earlier line. */
    table->line = MAX(table->line, last);
}

/* The other members that a row's accesses span; or an empty string. */
static const char *spanned_members(struct buffer *text, const struct member_table *table,
                                   const struct layout_row *row)
{
    text->size = 0;
    VEC_FOR(other, &table->rows) {
        const struct shape_slot *slot = &(*other)->slot;
        if ((*other)->accessed_with == row->slot.path && slot->offset > row->slot.offset &&
            slot->offset - row->slot.offset < row->access_size && !slot->bit_size)
            buffer_printf(text, ", `%s`", slot->path);
    }
    return buffer_text(text);
}

static void write_remarks(struct output *out, struct member_table *table)
{
    uint64_t whole = table->layout->total.amount.cost, least = whole / REMARKABLE_PART;
    SCOPED(buffer) text = {0};
    VEC_FOR(each, &table->rows) {
        const struct layout_row *row = *each;
        const char *spanned = spanned_members(&table->name, table, row);
        text.size = 0;
        if (row->counted_in)
            buffer_printf(&text, " The cost of `%s` counts for %s, whose table has its members.",
                          row->slot.path, row->counted_in->shape.name);
        if (*spanned && row->own.amount.cost > least)
            buffer_printf(&text, " One %u-byte %s spans `%s`%s; its cost stands at the first.",
                          row->access_size,
                          row->own.stores ? row->own.loads ? "access" : "store" : "load",
                          row->slot.path, spanned);
        if (row->own.straddling_cost > least)
            buffer_printf(
                &text, " %s of the cost of `%s` is in accesses that straddle two cache lines.",
                phrase_share(row->own.straddling_cost, row->own.amount.cost).text, row->slot.path);
        if (text.size)
            output_paragraph(out, STYLE_PLAIN, "# ", buffer_text(&text) + 1);
    }
}

static void write_members(struct output *out, const struct layout *layout, enum cost_unit unit)
{
    const struct column columns[] = {
        {.heading = "Offset", .format = FORMAT_NUMBER},
        {.heading = "Size", .format = FORMAT_NUMBER},
        {.heading = "Type", .format = FORMAT_TEXT},
        {.heading = "Member", .format = FORMAT_TEXT},
        {.heading = "Share", .format = FORMAT_SHARE, .is_optional = true},
        {.heading = "Heat", .format = FORMAT_TEXT, .is_optional = true},
        {.heading = "Cost", .format = readable_cost_format(unit), .is_optional = true},
        {.heading = "Loads", .format = FORMAT_NUMBER, .is_optional = true},
        {.heading = "Stores", .format = FORMAT_NUMBER, .is_optional = true},
        {.heading = "Mean Lat", .format = FORMAT_FIGURE, .is_optional = true},
        {.heading = "Level", .format = FORMAT_TEXT, .is_optional = true},
        {.heading = "Pattern", .format = FORMAT_TEXT, .is_optional = true}};
    static const char *const spares[] = {"Stores", "Loads", "Cost", "Pattern", "Heat", NULL};
    SCOPED(member_table) table = {.layout = layout};
    choose_rows(&table);
    text_table_write(
        out, &(struct sheet){columns, COUNT_OF(columns), table.rows.count, fill_member, &table},
        &(struct text_table_options){output_width(out), .after_row = mark_cache_lines,
                                     .spares = spares});
    write_remarks(out, &table);
}

static void write_title(struct output *out, const struct layout *layout,
                        const struct event_overview *event)
{
    const struct type_shape *shape = &layout->type->shape;
    uint64_t lines = shape->size / CACHE_LINE_BYTES + (shape->size % CACHE_LINE_BYTES > 0);
    uint64_t unused = 0;
    VEC_FOR(slot, &shape->slots)
        unused += !slot->depth && slot_is_unused(slot) ? slot->size : 0;
    SCOPED(buffer) title = {0};
    buffer_printf(&title, "%s: %s byte%s, %s cache line%s", shape->name,
                  phrase_count(shape->size).text, shape->size == 1 ? "" : "s",
                  phrase_count(lines).text, lines == 1 ? "" : "s");
    if (unused)
        buffer_printf(&title, ", %s byte%s in holes and padding", phrase_count(unused).text,
                      unused == 1 ? "" : "s");
    if (event && layout->heat.amount.samples)
        buffer_printf(&title, "; %s, %s of the cost",
                      phrase_cost(layout->heat.amount.cost, event->cost_unit).text,
                      phrase_share(layout->heat.amount.cost, event->kept.cost).text);
    else
        buffer_puts(&title, "; no samples");
    if (event && layout->total.amount.samples > layout->heat.amount.samples)
        buffer_printf(&title, ", or %s with the types inside it",
                      phrase_share(layout->total.amount.cost, event->kept.cost).text);
    output_end_line(out);
    output_paragraph(out, STYLE_BOLD, "# ", buffer_text(&title));
}

static void write_holders(struct output *out, const struct layout *layout)
{
    SCOPED(buffer) text = {0};
    VEC_FOR(holder, &layout->holders)
        buffer_printf(&text, "%s `%s` (%s)", text.size ? "," : "Held by", holder->key,
                      phrase_share(holder->cost, layout->heat.amount.cost).text);
    if (text.size)
        output_paragraph(out, STYLE_PLAIN, "# ", buffer_text(&text));
}

static void write_layout(struct output *out, const struct layout *layout,
                         const struct event_overview *event)
{
    write_title(out, layout, event);
    write_holders(out, layout);
    write_members(out, layout, event ? event->cost_unit : COST_EVENTS);
    SCOPED(sentences) advice = advice_sentences(layout);
    if (advice.all.count) {
        output_end_line(out);
        output_line(out, STYLE_GOOD, "Advice:");
    }
    VEC_FOR(sentence, &advice.all)
        output_paragraph(out, STYLE_PLAIN, "- ", *sentence);
}

static void write_event(struct output *out, const struct layouts *layouts,
                        const struct overview *overview, uint32_t event_index)
{
    const struct event_overview *event = &overview->events.items[event_index];
    bool has_type = false;
    heading_write_event(out, overview, event);
    VEC_FOR(layout, &layouts->shown) {
        if ((*layout)->event_index == event_index) {
            write_layout(out, *layout, event);
            has_type = true;
        }
    }
    if (!has_type)
        output_paragraph(out, STYLE_PLAIN, "# ",
                         "No sample is known to be in a struct or a union. `memprof report` shows "
                         "where they are.");
    output_end_line(out);
}

void layouts_write_text(struct output *out, const struct layouts *layouts,
                        const struct overview *overview)
{
    heading_write_notes(out, overview);
    bool has_samples = false;
    for (uint32_t i = 0; i < overview->events.count; i++) {
        if (overview->events.items[i].all.samples) {
            write_event(out, layouts, overview, i);
            has_samples = true;
        }
    }
    if (has_samples && layouts->shown.count)
        output_paragraph(out, STYLE_FAINT, "# ", layout_caveat);
    if (has_samples)
        return;
    heading_write_no_samples(out);
    VEC_FOR(layout, &layouts->shown)
        write_layout(out, *layout, NULL);
}

char *layout_describe_candidate(const struct known_type *type)
{
    SCOPED(buffer) text = {0};
    buffer_printf(&text, "%s, %s bytes, %s sample%s: {", type->shape.name,
                  phrase_count(type->shape.size).text, phrase_count(type->samples).text,
                  type->samples == 1 ? "" : "s");
    size_t count = 0;
    VEC_FOR(slot, &type->shape.slots) {
        if (!slot->depth && slot->type && count++ <= MEMBERS_OF_CANDIDATE)
            buffer_printf(&text, "%s%s", count > 1 ? ", " : "",
                          count > MEMBERS_OF_CANDIDATE ? "..." : slot->path);
    }
    return string_format("%s}", buffer_text(&text));
}
