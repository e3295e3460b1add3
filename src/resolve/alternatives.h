/* Names bytes that may be any of several variables, as a union's members are named: "a|b". */
#pragma once

#include "resolve/locals.h"

/** Strings are interned. */
struct alternatives {
    const char *name, *distinct_name;
    const char *function;           /* NULL unless one declares them all */
    struct declaration declaration; /* of one of them, if all have one start and one type */
    bool have_one_start;
};

/** Sorts the variables, whose offsets are those of one byte. The result has no name if they are all
 *  one variable. */
struct alternatives alternatives_of(struct names *names, struct local *variables, size_t count);
