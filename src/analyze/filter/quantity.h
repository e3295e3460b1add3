/* The numbers of filters, as people write them: 0x40, 8M, 1.5 GiB, 20ms, 50 cycles. */
#pragma once

#include "analyze/fields.h"

struct quantity {
    long double value;        /* in the field's own unit */
    const char *latency_unit; /* that a latency must have; NULL for either */
};

/** Reads the quantity that starts the text. Returns what follows, or NULL if there is none, or it
 * takes more than 64 bits. */
const char *quantity_read(const struct field *field, const char *text, struct quantity *out);
/** What the field takes, for a message. */
const char *quantity_examples(const struct field *field);
/** -1, 0 or 1 as the cell, which is not null, is below, at or above the quantity. */
int quantity_compare(const struct field *field, struct cell cell, struct quantity quantity);
/** Whether the cell is in the quantity's unit. */
bool quantity_has_unit_of(struct quantity quantity, struct cell cell);
