/* Interned strings. Equal text has one address in the pool, so names are compared and hashed as
 * pointers. */
#pragma once

#include "base/memory.h"

struct names;

struct names *names_new(void);
void names_free(struct names *names);
DEFINE_OWNED(names)

/** The pool's copy, valid as long as the pool. NULL gives NULL. */
const char *names_intern(struct names *names, const char *text);
const char *names_intern_length(struct names *names, const char *text, size_t length);
/** Reads as `text`, but shares its address only with the same text of the same identity. */
const char *names_distinct(struct names *names, const char *text, const char *identity);
const char *names_format(struct names *names, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
