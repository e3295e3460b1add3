/* Compilers and linkers give equal constants the same bytes. This tells those from aliases, which
 * are several names for one object. */
#pragma once

#include "resolve/alternatives.h"

struct merged_constants;

/** Borrows the names. */
struct merged_constants *merged_constants_new(struct names *names);
void merged_constants_free(struct merged_constants *constants);

/** The variables that have the bytes of one of the binary's objects; NULL if it is just one. Valid
 *  until the next call. */
const struct alternatives *merged_constants_at(struct merged_constants *constants,
                                               struct binary *binary, const struct symbol *symbol);
