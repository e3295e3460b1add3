/* Formats a pointee for the fields `type`, `member`, `typeoff` and `data_path`: `elem_t`, `img`,
 * `elem_t +0x8 (img)` and `aa[257].img`. */
#pragma once

#include "base/buffer.h"
#include "base/table.h"
#include "resolve/types/typing.h"

/** Strings are interned, and NULL where they do not apply. */
struct type_names {
    const char *type, *member;
    const char *type_offset; /* private: use type_namer_offset() */
};

struct type_namer {
    struct names *names;
    struct table places;
    struct buffer path;
};

/** Borrows the names. */
struct type_namer type_namer_make(struct names *names);
void type_namer_clear(struct type_namer *namer);

/* These take a place with a type, and the bytes accessed there or 0. */

struct type_names type_namer_find(struct type_namer *namer, const struct pointee *at,
                                  unsigned width);
/** perf's `typeoff`, interned. */
const char *type_namer_offset(struct type_namer *namer, const struct pointee *at, unsigned width);
/** perf's `typecln`, interned; NULL if a lost index may have led to another line. */
const char *type_namer_line(struct type_namer *namer, const struct pointee *at, unsigned width);
/** The whole path, from the variable or else the type; valid until the next call. */
const char *type_namer_path(struct type_namer *namer, const struct typing_input *input,
                            const struct data_type *type);
