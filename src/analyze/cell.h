/* One value of a table, with the formats in which it can be printed. */
#pragma once

#include "base/buffer.h"

#include <stdbool.h>

/** How a command's tables are printed. */
enum output_form {
    FORM_TEXT,
    FORM_SEPARATED,
    FORM_JSON,
    FORM_JSON_LINES,
};

enum cell_format {
    FORMAT_TEXT,
    FORMAT_NUMBER,
    FORMAT_SIGNED,
    FORMAT_FLAG,
    FORMAT_ADDRESS, /* a hex string in JSON */
    FORMAT_PLACE,   /* `text` plus an offset, or an address */
    FORMAT_JSON,    /* `text` is JSON already */
    FORMAT_FIGURE,  /* `text` is a number written out for people, and is aligned as one */
    FORMAT_REAL,
    /* Numbers that text shows in a friendlier way. */
    FORMAT_OFFSET,
    FORMAT_MOMENT,   /* nanoseconds, as seconds */
    FORMAT_DURATION, /* nanoseconds, with a unit */
    FORMAT_AMOUNT,   /* with k, M or G */
    FORMAT_BYTES,    /* with KB, MB or GB */
    FORMAT_SHARE,    /* a real from 0 to 1, as a percentage */
};

#define NO_PLACE_OFFSET UINT64_MAX

/** Null when `text` is NULL. Equal cells have equal bytes, as long as their text is interned. */
struct cell {
    const char *text;
    union {
        uint64_t number;
        double real;
    };
};

/** The `text` of a cell that is a number alone. */
extern const char cell_number_mark[];
/** A column of latencies has cycles, and reals of nanoseconds with one of these as their `text`. A
 *  bucket is given by its lower bound. */
extern const char cell_ns_mark[], cell_bucket_mark[];

#define NULL_CELL ((struct cell){0})

static inline struct cell cell_text(const char *text)
{
    return (struct cell){.text = text};
}

static inline struct cell cell_number(uint64_t number)
{
    return (struct cell){.text = cell_number_mark, .number = number};
}

static inline struct cell cell_number_if(bool applies, uint64_t number)
{
    return applies ? cell_number(number) : NULL_CELL;
}

static inline struct cell cell_nonzero(uint64_t number)
{
    return cell_number_if(number, number);
}

static inline struct cell cell_real(double real)
{
    return (struct cell){.text = cell_number_mark, .real = real};
}

/** Null for 0. */
static inline struct cell cell_ns(double ns)
{
    return ns > 0 ? (struct cell){.text = cell_ns_mark, .real = ns} : NULL_CELL;
}

static inline bool cell_is_ns(struct cell cell)
{
    return cell.text == cell_ns_mark || cell.text == cell_bucket_mark;
}

/** part / whole; null if there is no whole. */
static inline struct cell cell_ratio(uint64_t part, uint64_t whole)
{
    return whole ? cell_real((double)part / (double)whole) : NULL_CELL;
}

struct latency_bucket {
    double from_ns, below_ns;
};
/** The bounds are 1, 2 and 5 times the powers of ten, from 0.001. */
struct latency_bucket latency_bucket_of(double ns);

/** The bucket of nanoseconds. Any other cell stays as it is. */
static inline struct cell cell_bucket(struct cell cell)
{
    if (cell.text != cell_ns_mark)
        return cell;
    return (struct cell){.text = cell_bucket_mark, .real = latency_bucket_of(cell.real).from_ns};
}

/** Whether JSON has the value between quotes. */
bool cell_format_is_string(enum cell_format format);
/** Appends the exact value, unescaped; nothing for null. */
void cell_append_exact(struct buffer *out, enum cell_format format, struct cell cell);
