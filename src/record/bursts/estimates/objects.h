/* Finds the data objects that one instruction works through in turn, such as two arrays that a
 * function is given. What holds for one says nothing of another, so each is concluded by itself. */
#pragma once

#include "record/bursts/sample_log.h"

struct address_ranges {
    VEC(struct interval) all;
};

/** Divides all addresses, in order: a range for each such object, and those between. */
struct address_ranges objects_divide(const struct sample_log *log, const struct site *site);
void address_ranges_clear(struct address_ranges *ranges);
