/* For the HTML page: the lines of code that touch each data object, and the types that they find
 * there. Strings are interned, and NULL where they are not known. */
#pragma once

#include "analyze/grouping.h"

/** One line of code on one member. */
struct object_use {
    struct object_use_key {
        uint64_t object;
        const char *symbol, *srcline, *type, *member;
    } key;
    const char *path; /* of the line, if that is the user's own */
    unsigned line;
    struct row row;        /* after object_uses_finish() */
    const char *seen_path; /* private: as the DWARF has it */
};

struct object_type {
    struct object_type_key {
        uint64_t object;
        const char *name;
    } key;
    uint64_t cost;
};

/** After object_uses_finish(), both tables are by object, and then by falling cost. */
struct object_uses {
    struct table all, types;
    struct grouping *rows; /* private */
};

struct object_uses object_uses_make(void);
void object_uses_clear(struct object_uses *uses);
void object_uses_add(struct object_uses *uses, uint32_t object, struct resolved_sample *resolved);
void object_uses_finish(struct object_uses *uses);
