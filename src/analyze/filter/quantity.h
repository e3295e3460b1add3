/* The numbers of filters and options, as people write them: 0x40, 8M, 1.5 GiB, 20ms, 50 cycles. */
#pragma once

#include "analyze/fields.h"

enum dimension {
    DIMENSION_COUNT,
    DIMENSION_BYTES,
    DIMENSION_TIME, /* in nanoseconds */
    DIMENSION_LATENCY,
    DIMENSION_FREQUENCY,
};

struct quantity {
    long double value;        /* in the field's own unit */
    const char *latency_unit; /* that a latency must have; NULL for either */
    bool has_unit;
};

/** Reads the number that starts the text, and its unit. One without a unit is multiplied by
 * `bare_factor`. Returns what follows, or NULL if there is no number or the unit is unknown. */
const char *quantity_read_in(enum dimension dimension, const char *text, long double bare_factor,
                             struct quantity *out);

/** Likewise for a field's value. NULL also if the field cannot have it, as with over 64 bits. */
const char *quantity_read(const struct field *field, const char *text, struct quantity *out);
/** What the field takes, for a message. */
const char *quantity_examples(const struct field *field);
/** -1, 0 or 1 as the cell, which is not null, is below, at or above the quantity. */
int quantity_compare(const struct field *field, struct cell cell, struct quantity quantity);
/** Whether the cell is in the quantity's unit. */
bool quantity_has_unit_of(struct quantity quantity, struct cell cell);
