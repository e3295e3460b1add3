#include "analyze/filter/quantity.h"

#include "base/word_list.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

static const struct unit {
    const char *names;
    long double factor;
    enum dimension dimension;
    const char *latency_unit;
} units[] = {
    {"K", 1e3L, DIMENSION_COUNT, NULL},
    {"M", 1e6L, DIMENSION_COUNT, NULL},
    {"G", 1e9L, DIMENSION_COUNT, NULL},
    {"B", 1, DIMENSION_BYTES, NULL},
    {"K,KB,KiB", 0x1p10L, DIMENSION_BYTES, NULL},
    {"M,MB,MiB", 0x1p20L, DIMENSION_BYTES, NULL},
    {"G,GB,GiB", 0x1p30L, DIMENSION_BYTES, NULL},
    {"T,TB,TiB", 0x1p40L, DIMENSION_BYTES, NULL},
    {"ns", 1, DIMENSION_TIME, NULL},
    {"us", 1e3L, DIMENSION_TIME, NULL},
    {"ms", 1e6L, DIMENSION_TIME, NULL},
    {"s,sec", 1e9L, DIMENSION_TIME, NULL},
    {"m,min", 60e9L, DIMENSION_TIME, NULL},
    {"h", 3600e9L, DIMENSION_TIME, NULL},
    {"Hz", 1, DIMENSION_FREQUENCY, NULL},
    {"K,kHz", 1e3L, DIMENSION_FREQUENCY, NULL},
    {"M,MHz", 1e6L, DIMENSION_FREQUENCY, NULL},
    {"K", 1e3L, DIMENSION_LATENCY, NULL},
    {"cycles", 1, DIMENSION_LATENCY, "cycles"},
    {"ns", 1, DIMENSION_LATENCY, "ns"},
    {"us", 1e3L, DIMENSION_LATENCY, "ns"},
};

static enum dimension dimension_of(const struct field *field)
{
    if (field->traits & FIELD_HAS_BUCKETS)
        return DIMENSION_LATENCY;
    if (field->format == FORMAT_MOMENT)
        return DIMENSION_TIME;
    return field->traits & FIELD_IS_BYTES || field->format == FORMAT_ADDRESS ? DIMENSION_BYTES
                                                                             : DIMENSION_COUNT;
}

static const struct unit *unit_named(enum dimension dimension, const char *text, size_t length)
{
    OWNED_MEMORY char *name = string_format("%.*s", (int)length, text);
    for (const struct unit *unit = units; unit < units + COUNT_OF(units); unit++) {
        if (unit->dimension == dimension && name_is_among(name, unit->names))
            return unit;
    }
    return NULL;
}

/* 4011e5 and 4011b are no numbers with an exponent or a unit, but addresses as perf prints them. */
static bool is_bare_hex(const char *text)
{
    return !text[strspn(text, "0123456789abcdefABCDEF")] && text[strspn(text, "0123456789")];
}

const char *quantity_read_in(enum dimension dimension, const char *text, long double bare_factor,
                             struct quantity *out)
{
    char *rest = NULL;
    *out = (struct quantity){.value = strtold(text, &rest)};
    if (rest == text || !isfinite(out->value))
        return NULL;
    rest += strspn(rest, " ");
    size_t length = 0;
    while (isalpha((unsigned char)rest[length]))
        length++;
    const struct unit bare = {.factor = bare_factor};
    const struct unit *unit = length ? unit_named(dimension, rest, length) : &bare;
    if (!unit)
        return NULL;
    /* A decimal fraction is not exact, and 0.3s must be 300000000 all the same. */
    long double scaled = out->value * unit->factor, whole = roundl(scaled);
    *out = (struct quantity){fabsl(scaled - whole) < 1e-6L ? whole : scaled, unit->latency_unit,
                             length > 0};
    return rest + length + strspn(rest + length, " ");
}

const char *quantity_read(const struct field *field, const char *text, struct quantity *out)
{
    const char *rest = quantity_read_in(dimension_of(field), text, 1, out);
    /* Text shows times in seconds, so a bare 0.5 is not meant as nanoseconds. */
    bool is_seconds =
        dimension_of(field) == DIMENSION_TIME && !out->has_unit && out->value != floorl(out->value);
    if (is_seconds || (out->value < 0 && field->format != FORMAT_SIGNED) ||
        (field->format == FORMAT_ADDRESS && is_bare_hex(text)))
        return NULL;
    return fabsl(out->value) <= (long double)UINT64_MAX ? rest : NULL;
}

const char *quantity_examples(const struct field *field)
{
    static const char *const examples[] = {
        [DIMENSION_COUNT] = "a number such as 12, 0xc or 10K",
        [DIMENSION_BYTES] = "a number of bytes such as 4096, 0x1000, 4K or 1.5MiB",
        [DIMENSION_TIME] = "a whole number of nanoseconds, or a time such as 20ms or 1.5s",
        [DIMENSION_LATENCY] = "a number such as 50, 50ns or 200cycles"};
    return field->format == FORMAT_ADDRESS ? "a number, with 0x before it if it is hexadecimal"
                                           : examples[dimension_of(field)];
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
