/* Splits the value of an option that takes a list, such as --sort "a,b, c". */
#pragma once

#include "base/vec.h"

#include <stdbool.h>

struct word_list {
    VEC(char *) all;
};

/** Appends the items that are not empty, without the spaces around them. A comma between
 *  brackets of any kind, as in a C++ name, does not end an item. */
void word_list_split(struct word_list *list, const char *text);
void word_list_clear(struct word_list *list);

/** Whether the name is one of those in a list with commas, in any letter case. */
bool name_is_among(const char *name, const char *list);
