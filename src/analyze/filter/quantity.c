#include "analyze/filter/quantity.h"

#include "base/word_list.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

enum measure {
    MEASURE_COUNT,
    MEASURE_BYTES,
    MEASURE_TIME,
    MEASURE_LATENCY,
};

static const struct unit {
    const char *names;
    long double factor;
    enum measure measure;
    const char *latency_unit;
} units[] = {
    {"K", 1e3L, MEASURE_COUNT, NULL},
    {"M", 1e6L, MEASURE_COUNT, NULL},
    {"G", 1e9L, MEASURE_COUNT, NULL},
    {"B", 1, MEASURE_BYTES, NULL},
    {"K,KB,KiB", 0x1p10L, MEASURE_BYTES, NULL},
    {"M,MB,MiB", 0x1p20L, MEASURE_BYTES, NULL},
    {"G,GB,GiB", 0x1p30L, MEASURE_BYTES, NULL},
    {"T,TB,TiB", 0x1p40L, MEASURE_BYTES, NULL},
    {"ns", 1, MEASURE_TIME, NULL},
    {"us", 1e3L, MEASURE_TIME, NULL},
    {"ms", 1e6L, MEASURE_TIME, NULL},
    {"s", 1e9L, MEASURE_TIME, NULL},
    {"K", 1e3L, MEASURE_LATENCY, NULL},
    {"cycles", 1, MEASURE_LATENCY, "cycles"},
    {"ns", 1, MEASURE_LATENCY, "ns"},
    {"us", 1e3L, MEASURE_LATENCY, "ns"},
};

static enum measure measure_of(const struct field *field)
{
    if (field->traits & FIELD_HAS_BUCKETS)
        return MEASURE_LATENCY;
    if (field->format == FORMAT_MOMENT)
        return MEASURE_TIME;
    return field->traits & FIELD_IS_BYTES || field->format == FORMAT_ADDRESS ? MEASURE_BYTES
                                                                             : MEASURE_COUNT;
}

static const struct unit *unit_named(enum measure measure, const char *text, size_t length)
{
    OWNED_MEMORY char *name = string_format("%.*s", (int)length, text);
    for (const struct unit *unit = units; unit < units + COUNT_OF(units); unit++) {
        if (unit->measure == measure && name_is_among(name, unit->names))
            return unit;
    }
    return NULL;
}

/* 4011e5 and 4011b are no numbers with an exponent or a unit, but addresses as perf prints them. */
static bool is_bare_hex(const char *text)
{
    return !text[strspn(text, "0123456789abcdefABCDEF")] && text[strspn(text, "0123456789")];
}

static const char *read_with_unit(const struct field *field, const char *text, struct quantity *out)
{
    char *rest = NULL;
    *out = (struct quantity){.value = strtold(text, &rest)};
    if (rest == text || !isfinite(out->value) ||
        (out->value < 0 && field->format != FORMAT_SIGNED) ||
        (field->format == FORMAT_ADDRESS && is_bare_hex(text)))
        return NULL;
    rest += strspn(rest, " ");
    size_t length = 0;
    while (isalpha((unsigned char)rest[length]))
        length++;
    /* Text shows times in seconds, so a bare 0.5 is not meant as nanoseconds. */
    if (!length)
        return measure_of(field) == MEASURE_TIME && out->value != floorl(out->value) ? NULL : rest;
    const struct unit *unit = unit_named(measure_of(field), rest, length);
    if (!unit)
        return NULL;
    /* A decimal fraction is not exact, and 0.3s must be 300000000 all the same. */
    long double scaled = out->value * unit->factor, whole = roundl(scaled);
    *out = (struct quantity){fabsl(scaled - whole) < 1e-6L ? whole : scaled, unit->latency_unit};
    return rest + length + strspn(rest + length, " ");
}

const char *quantity_read(const struct field *field, const char *text, struct quantity *out)
{
    const char *rest = read_with_unit(field, text, out);
    return fabsl(out->value) <= (long double)UINT64_MAX ? rest : NULL;
}

const char *quantity_examples(const struct field *field)
{
    static const char *const examples[] = {
        [MEASURE_COUNT] = "a number such as 12, 0xc or 10K",
        [MEASURE_BYTES] = "a number of bytes such as 4096, 0x1000, 4K or 1.5MiB",
        [MEASURE_TIME] = "a whole number of nanoseconds, or a time such as 20ms or 1.5s",
        [MEASURE_LATENCY] = "a number such as 50, 50ns or 200cycles"};
    return field->format == FORMAT_ADDRESS ? "a number, with 0x before it if it is hexadecimal"
                                           : examples[measure_of(field)];
}

int quantity_compare(const struct field *field, struct cell cell, struct quantity quantity)
{
    /* The quantity is rounded as the value was, so that 1.1 is not above itself. */
    if (cell_is_ns(cell))
        return COMPARE(cell.real, (double)quantity.value);
    long double value = field->format == FORMAT_SIGNED ? (long double)(int64_t)cell.number
                                                       : (long double)cell.number;
    return COMPARE(value, quantity.value);
}

bool quantity_has_unit_of(struct quantity quantity, struct cell cell)
{
    const char *unit = cost_unit_name(cell_is_ns(cell) ? COST_NS : COST_CYCLES);
    return !quantity.latency_unit || strcmp(quantity.latency_unit, unit) == 0;
}
