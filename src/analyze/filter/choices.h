/* The values that a filter accepts for one field: names, globs, keywords, numbers and null. */
#pragma once

#include "analyze/filter/quantity.h"
#include "base/word_list.h"

/** Start with `field` set and the rest zero. */
struct choices {
    const struct field *field;
    struct word_list patterns;
    VEC(struct quantity) numbers;
    bool has_null;
    struct buffer scratch;
};

void choices_clear(struct choices *choices);

/** Adds each item of a list with commas. A value that the field can never have is an error, which
 *  says what it can have. */
struct error *choices_add_list(struct choices *choices, const char *list) MUST_CHECK;
/** Likewise for what follows the = of --where. There a comma may also be part of a name, so a glob
 *  for names is never taken for a list. */
struct error *choices_add_value(struct choices *choices, const char *value) MUST_CHECK;
bool choices_match(struct choices *choices, struct cell cell);
