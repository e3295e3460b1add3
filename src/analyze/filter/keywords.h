/* The values of the fields that have a fixed set of them. */
#pragma once

#include "analyze/fields.h"
#include "base/word_list.h"

/** Appends every value that the field can have, some more than once. Nothing for a field of names
 *  or numbers. */
void keywords_list(const struct field *field, struct word_list *out);
/** The same for people: where hardware's flags combine into thousands, only the usual ones. */
void keywords_describe(const struct field *field, struct buffer *out);
