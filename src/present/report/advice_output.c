#include "present/report/advice_output.h"

#include "base/text.h"
#include "present/json.h"
#include "present/layout/advice_text.h"
#include "present/readable.h"

#include <inttypes.h>
#include <string.h>

#define MOST_IN_TEXT 3
#define MAX_SYMBOL_COLUMNS 60

static void append_data(struct buffer *text, const struct suggestion *suggestion)
{
    if (suggestion->holder || suggestion->origin == ORIGIN_VARIABLE)
        buffer_printf(text, "`%s`", suggestion->holder ? suggestion->holder : suggestion->data);
    else if (suggestion->origin != ORIGIN_UNKNOWN)
        buffer_printf(text, "the block%s allocated at %s", suggestion->has_small_blocks ? "s" : "",
                      suggestion->data);
    else
        buffer_puts(text, "its data");
}

static void append_footprint(struct buffer *text, const struct suggestion *suggestion)
{
    if (suggestion->remedies.footprint)
        buffer_printf(text, " over %s",
                      phrase_cell(FORMAT_BYTES, cell_number(suggestion->remedies.footprint)).text);
}

static void append_latency(struct buffer *text, const struct suggestion *suggestion)
{
    if (suggestion->latency_ns > 0)
        buffer_printf(text, ", about %s each time",
                      phrase_cell(FORMAT_REAL, cell_ns(suggestion->latency_ns)).text);
}

static void append_loops(struct buffer *text, const struct suggestion *suggestion)
{
    const struct remedies *remedies = &suggestion->remedies;
    buffer_puts(text, "walks ");
    append_data(text, suggestion);
    buffer_puts(text, remedies->is_column_major ? " by rows" : " by columns");
    if (remedies->stride)
        buffer_printf(text, ", %s bytes a step", phrase_count(remedies->stride).text);
    append_footprint(text, suggestion);
    if (suggestion->kind == ADVICE_BLOCKING)
        buffer_printf(text, ", and another array by %s",
                      remedies->is_column_major ? "columns" : "rows");
    buffer_printf(text, ": %s the loops at %s",
                  suggestion->kind == ADVICE_BLOCKING ? "tile" : "swap", remedies->outer_line);
    if (remedies->inner_line != remedies->outer_line)
        buffer_printf(text, " and %s", remedies->inner_line);
    if (suggestion->kind == ADVICE_BLOCKING)
        buffer_puts(text, ", about 16 by 16");
    else if (remedies->is_column_major)
        buffer_puts(text, ", so that the inner one runs over the first subscript");
}

static void append_split(struct buffer *text, const struct suggestion *suggestion)
{
    const struct layout_change *change = suggestion->change;
    buffer_printf(text, "uses %" PRIu64 " of the %.0f bytes that it fetches for each `%s` at %s",
                  type_user_byte_count(change->best_user), change->bytes_before,
                  suggestion->own_struct,
                  suggestion->remedies.srcline ? suggestion->remedies.srcline : "an unknown line");
    buffer_puts(text, ": keep ");
    advice_append_hot_members(text, suggestion->layout, change);
    buffer_puts(text, " in one array, and the other members in a second");
}

static void append_nodes(struct buffer *text, const struct suggestion *suggestion)
{
    buffer_printf(text, "follows a list of `%s` at %s, scattered", suggestion->own_struct,
                  suggestion->remedies.srcline);
    append_footprint(text, suggestion);
    append_latency(text, suggestion);
    buffer_puts(text, ": store the nodes in one array, in the order in which they are visited");
}

static void append_prefetch(struct buffer *text, const struct suggestion *suggestion)
{
    buffer_puts(text, "waits for ");
    append_data(text, suggestion);
    append_latency(text, suggestion);
    append_footprint(text, suggestion);
    buffer_printf(text,
                  ", though the address at %s can be known early: prefetch it about 8 iterations "
                  "ahead",
                  suggestion->remedies.srcline);
}

static void append_pages(struct buffer *text, const struct suggestion *suggestion)
{
    buffer_puts(text, "jumps about in ");
    append_data(text, suggestion);
    buffer_puts(text, ",");
    append_footprint(text, suggestion);
    buffer_puts(text, " of small pages: ask for huge ones ");
    if (suggestion->remedies.is_go) {
        buffer_puts(text, "by setting /sys/kernel/mm/transparent_hugepage/enabled to always");
        return;
    }
    /* malloc's small blocks share pages, so only malloc can ask for them. */
    bool has_tunable =
        suggestion->origin == ORIGIN_ALLOCATOR || suggestion->origin == ORIGIN_UNKNOWN;
    bool has_madvise = !has_tunable || !suggestion->has_small_blocks;
    buffer_printf(text, "with %s%s%s", has_tunable ? "GLIBC_TUNABLES=glibc.malloc.hugetlb=1" : "",
                  has_tunable && has_madvise ? ", or " : "",
                  has_madvise ? "madvise(MADV_HUGEPAGE) on whole 2 MB ranges before their first use"
                              : "");
}

const char *advice_sentence(struct buffer *text, const struct suggestion *suggestion)
{
    static void (*const writers[])(struct buffer *, const struct suggestion *) = {
        [ADVICE_LOOP_ORDER] = append_loops,   [ADVICE_BLOCKING] = append_loops,
        [ADVICE_SPLIT_STRUCT] = append_split, [ADVICE_CONTIGUOUS_NODES] = append_nodes,
        [ADVICE_PREFETCH] = append_prefetch,  [ADVICE_HUGE_PAGES] = append_pages};
    writers[suggestion->kind](text, suggestion);
    return buffer_text(text);
}

static void write_suggestion(struct output *out, const struct suggestion *suggestion,
                             uint64_t whole)
{
    SCOPED(buffer) text = {0};
    text_append_printable(&text, suggestion->symbol);
    readable_shorten(&text, MAX_SYMBOL_COLUMNS);
    buffer_printf(&text, " (%s) ", phrase_share(suggestion->amount.cost, whole).text);
    advice_sentence(&text, suggestion);
    buffer_puts(&text, ".");
    OWNED_MEMORY char *line = string_format("Advice: %s", buffer_text(&text));
    output_paragraph(out, STYLE_GOOD, "# ", line);
}

void advice_write_text(struct output *out, const struct advice *advice,
                       const struct overview *overview, uint32_t event_index)
{
    unsigned shown = 0;
    VEC_FOR(suggestion, &advice->all) {
        if (suggestion->event_index == event_index && shown++ < MOST_IN_TEXT)
            write_suggestion(out, suggestion, overview->events.items[event_index].kept.cost);
    }
}

struct advice_table {
    const struct advice *advice;
    const struct overview *overview;
    struct buffer text;
};

static void advice_table_clear(struct advice_table *table)
{
    buffer_clear(&table->text);
}

static void fill(void *context, size_t index, struct cell *cells)
{
    struct advice_table *table = context;
    const struct suggestion *suggestion = &table->advice->all.items[index];
    const struct event_overview *event = &table->overview->events.items[suggestion->event_index];
    table->text.size = 0;
    *cells++ = cell_text(event->name);
    *cells++ = cell_text(advice_kind_name(suggestion->kind));
    *cells++ = cell_text(suggestion->data);
    *cells++ = cell_text(suggestion->holder);
    *cells++ = cell_text(suggestion->symbol);
    *cells++ = cell_text(suggestion->remedies.srcline);
    *cells++ = cell_ratio(suggestion->amount.cost, event->kept.cost);
    *cells = cell_text(advice_sentence(&table->text, suggestion));
}

void advice_add_json(struct output *out, const struct advice *advice,
                     const struct overview *overview)
{
    static const struct column columns[] = {
        {"event", .format = FORMAT_TEXT},  {"kind", .format = FORMAT_TEXT},
        {"data", .format = FORMAT_TEXT},   {"holder", .format = FORMAT_TEXT},
        {"symbol", .format = FORMAT_TEXT}, {"srcline", .format = FORMAT_TEXT},
        {"share", .format = FORMAT_SHARE}, {"text", .format = FORMAT_TEXT}};
    SCOPED(advice_table) table = {advice, .overview = overview};
    json_add_table(out, "advice",
                   &(struct sheet){columns, COUNT_OF(columns), advice->all.count, fill, &table});
}
