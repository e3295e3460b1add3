#include "present/readable.h"

#include "base/clock.h"
#include "base/text.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

static void append_fixed_point(struct buffer *out, uint64_t whole, uint64_t fraction, uint64_t one)
{
    buffer_decimal(out, whole);
    size_t point = out->size;
    buffer_decimal(out, one + fraction);
    out->bytes[point] = '.';
}

/* Three digits, and the first unit that allows them. */
static void append_scaled(struct buffer *out, uint64_t number, const char *const *units)
{
    if (number < 1000) {
        buffer_decimal(out, number);
        buffer_puts(out, units[0]);
        return;
    }
    double value = (double)number;
    for (; value >= 999.5 && units[1]; units++)
        value /= 1000;
    uint64_t one = value < 9.995 ? 100 : value < 99.95 ? 10 : 1;
    uint64_t digits = (uint64_t)llrintl((long double)value * one);
    if (one > 1)
        append_fixed_point(out, digits / one, digits % one, one);
    else
        buffer_decimal(out, digits);
    buffer_puts(out, units[0]);
}

static void append_tenths(struct buffer *out, double value)
{
    if (value < 0)
        buffer_u8(out, '-');
    uint64_t tenths = (uint64_t)MIN((value < 0 ? -value : value) * 10 + 0.5, 1e18);
    append_fixed_point(out, tenths / 10, tenths % 10, 10);
}

static void append_ns(struct buffer *out, struct cell cell)
{
    if (cell.text == cell_bucket_mark)
        buffer_printf(out, "%.12g-%.12g", cell.real, latency_bucket_of(cell.real).below_ns);
    else if (cell.real < 0.1)
        buffer_puts(out, "<0.1");
    else
        buffer_printf(out, "%.*f", cell.real < 9.95, cell.real);
    buffer_puts(out, " ns");
}

static bool append_place(struct buffer *out, struct cell cell)
{
    bool is_ascii = true;
    if (cell.text != cell_number_mark) {
        is_ascii = text_append_printable(out, cell.text);
        cell.text = "";
    }
    cell_append_exact(out, FORMAT_PLACE, cell);
    return is_ascii;
}

bool readable_append(struct buffer *out, enum cell_format format, struct cell cell)
{
    static const char *const durations[] = {" ns", " us", " ms", " s", NULL};
    static const char *const amounts[] = {"", " k", " M", " G", " T", " P", NULL};
    static const char *const sizes[] = {" B", " KB", " MB", " GB", " TB", NULL};
    if (!cell.text)
        return true;
    if (cell_is_ns(cell)) {
        append_ns(out, cell);
        return true;
    }
    switch (format) {
    case FORMAT_TEXT:
        return text_append_printable(out, cell.text);
    case FORMAT_PLACE:
        return append_place(out, cell);
    case FORMAT_OFFSET:
        buffer_hex(out, cell.number);
        break;
    case FORMAT_MOMENT:
        append_fixed_point(out, cell.number / NS_PER_SECOND, cell.number % NS_PER_SECOND / 1000,
                           1000000);
        break;
    case FORMAT_DURATION:
        append_scaled(out, cell.number, durations);
        break;
    case FORMAT_AMOUNT:
        if (cell.number < 100000)
            buffer_decimal(out, cell.number);
        else
            append_scaled(out, cell.number, amounts);
        break;
    case FORMAT_BYTES:
        append_scaled(out, cell.number, sizes);
        break;
    case FORMAT_SHARE:
        append_tenths(out, 100 * cell.real);
        buffer_u8(out, '%');
        break;
    case FORMAT_REAL:
        append_tenths(out, cell.real);
        break;
    default:
        cell_append_exact(out, format, cell);
    }
    return format != FORMAT_FIGURE && format != FORMAT_JSON;
}

enum cell_format readable_cost_format(enum cost_unit unit)
{
    return unit == COST_NS ? FORMAT_DURATION : FORMAT_AMOUNT;
}

static struct phrase phrase_from(struct buffer *text)
{
    struct phrase phrase;
    *(char *)mempcpy(phrase.text, buffer_text(text), MIN(text->size, sizeof phrase.text - 1)) = 0;
    return phrase;
}

static void append_with_commas(struct buffer *out, uint64_t count)
{
    uint64_t scale = 1;
    while (count / scale >= 1000)
        scale *= 1000;
    buffer_decimal(out, count / scale);
    for (scale /= 1000; scale; scale /= 1000)
        buffer_printf(out, ",%03" PRIu64, count / scale % 1000);
}

struct phrase phrase_count(uint64_t count)
{
    SCOPED(buffer) text = {0};
    append_with_commas(&text, count);
    return phrase_from(&text);
}

struct phrase phrase_cost(uint64_t cost, enum cost_unit unit)
{
    SCOPED(buffer) text = {0};
    if (unit != COST_NS && cost < 100000)
        append_with_commas(&text, cost);
    else
        readable_append(&text, readable_cost_format(unit), cell_number(cost));
    if (unit != COST_NS)
        buffer_printf(&text, " %s", cost_unit_word(unit));
    if (unit != COST_NS && cost == 1)
        text.size -= strlen("s");
    return phrase_from(&text);
}

struct phrase phrase_cell(enum cell_format format, struct cell cell)
{
    SCOPED(buffer) text = {0};
    readable_append(&text, format, cell);
    return phrase_from(&text);
}

struct phrase phrase_share(uint64_t part, uint64_t whole)
{
    return phrase_cell(FORMAT_SHARE, cell_ratio(part, MAX(whole, 1)));
}
