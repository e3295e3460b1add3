#include "present/diff/cause_output.h"

#include "present/readable.h"

#include <math.h>

const struct column cause_columns[CAUSE_COLUMN_COUNT] = {
    {"accesses_a", .format = FORMAT_NUMBER},      {"mean_latency_a", .format = FORMAT_REAL},
    {"main_level_a", .format = FORMAT_TEXT},      {"main_pattern_a", .format = FORMAT_TEXT},
    {"accesses_b", .format = FORMAT_NUMBER},      {"mean_latency_b", .format = FORMAT_REAL},
    {"main_level_b", .format = FORMAT_TEXT},      {"main_pattern_b", .format = FORMAT_TEXT},
    {"mean_latency_unit", .format = FORMAT_TEXT}, {"accesses_change", .format = FORMAT_TEXT},
    {"latency_change", .format = FORMAT_TEXT},    {"cause", .format = FORMAT_TEXT},
};

static const char *const accesses_words[] = {
    [TREND_SAME] = "same", [TREND_DOWN] = "fewer", [TREND_UP] = "more"};
static const char *const latency_words[] = {
    [TREND_SAME] = "same", [TREND_DOWN] = "quicker", [TREND_UP] = "slower"};

static void append_times(struct buffer *text, double factor, const char *word)
{
    buffer_printf(text, "%.*f times %s", factor < 3 && fabs(factor - round(factor)) >= 0.05, factor,
                  word);
}

static void append_cause(struct buffer *text, struct cause cause)
{
    if (trend_is_change(cause.accesses)) {
        append_times(text, cause.accesses_factor, accesses_words[cause.accesses]);
        buffer_puts(text, " accesses");
    } else if (trend_is_change(cause.latency) && cause.accesses == TREND_SAME) {
        buffer_puts(text, "the same accesses");
    }
    if (trend_is_change(cause.latency)) {
        buffer_puts(text, text->size ? ", each " : "each access ");
        append_times(text, cause.latency_factor, latency_words[cause.latency]);
    }
}

static struct cell accesses_of(const struct diff *diff, const struct side_behaviour *sides,
                               enum side side)
{
    return executions_accesses(side_executions(&sides[side], diff->run_count[side]));
}

void cause_fill(struct cell *cells, const struct diff *diff, const struct side_behaviour *sides,
                const struct change *change, struct buffer *text)
{
    struct cell unit = NULL_CELL;
    for (enum side side = BEFORE; side < SIDE_COUNT; side++) {
        struct cell latency = totals_mean_latency(&sides[side].totals);
        unit = latency.text ? latency_unit_of(latency) : unit;
        *cells++ = accesses_of(diff, sides, side);
        *cells++ = latency;
        *cells++ = cell_text(sides[side].level);
        *cells++ = cell_text(sides[side].pattern);
    }
    struct cause cause = cause_of(sides, diff->run_count, change->verdict);
    text->size = 0;
    append_cause(text, cause);
    *cells++ = unit;
    *cells++ = cell_text(accesses_words[cause.accesses]);
    *cells++ = cell_text(latency_words[cause.latency]);
    *cells = cell_text(text->size ? buffer_text(text) : NULL);
}

static void append_difference(struct buffer *text, const char *before, const char *after)
{
    if (before && after && strcmp(before, after) != 0)
        buffer_printf(text, "%s%s to %s", strchr(buffer_text(text), ':') ? ", " : ": ", before,
                      after);
}

void cause_write(struct output *out, const char *mark, const struct diff *diff,
                 const struct side_behaviour *sides, const struct change *change)
{
    struct cause cause = cause_of(sides, diff->run_count, change->verdict);
    SCOPED(buffer) text = {0};
    append_cause(&text, cause);
    if (!text.size)
        return;
    if (trend_is_change(cause.accesses))
        append_difference(&text, phrase_cell(FORMAT_AMOUNT, accesses_of(diff, sides, BEFORE)).text,
                          phrase_cell(FORMAT_AMOUNT, accesses_of(diff, sides, AFTER)).text);
    if (trend_is_change(cause.latency))
        append_difference(&text,
                          phrase_cell(FORMAT_REAL, totals_mean_latency(&sides[BEFORE].totals)).text,
                          phrase_cell(FORMAT_REAL, totals_mean_latency(&sides[AFTER].totals)).text);
    append_difference(&text, sides[BEFORE].level, sides[AFTER].level);
    append_difference(&text, sides[BEFORE].pattern, sides[AFTER].pattern);
    output_paragraph(out, STYLE_PLAIN, mark, buffer_text(&text));
}
