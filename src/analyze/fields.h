/* The table of a sample's fields, like perf's sort keys. Each row serves as a sort key, a column, a
 * filter, a line of help and a member of `script --json`. */
#pragma once

#include "analyze/cell.h"
#include "resolve/resolved_sample.h"

enum field_trait {
    FIELD_IS_KEYWORD = 1,   /* its values are memprof's own words, in any letter case */
    FIELD_IS_TRANSIENT = 2, /* its text is not interned, and lasts only until the next sample */
    FIELD_NEEDS_TYPE = 4,   /* it reads DWARF types, so a report by it also counts their coverage */
    FIELD_HAS_BUCKETS = 8,  /* its nanoseconds are estimates, and are grouped by their buckets */
    FIELD_IS_LEVEL = 16,    /* filters match it as level_implies() does too */
    FIELD_IS_BYTES = 32,    /* filters take it with units such as K and MiB */
    FIELD_IS_CODE = 64,     /* tables in text give all of the shim's code one value */
    FIELD_IS_JSON = 128,    /* its text is an object, which `script --json` does not quote */
};

struct field {
    const char *name;
    const char *aliases; /* with commas between them */
    const char *heading, *help;
    enum cell_format format;
    unsigned traits;
    struct cell (*get)(struct resolved_sample *resolved);
    /** What text shows in its place, saying why where it is null. May be NULL. */
    struct cell (*get_shown)(struct resolved_sample *resolved);
};

struct field_list {
    VEC(const struct field *) all;
};
void field_list_clear(struct field_list *list);
/** Adds the field unless it is there. Returns its index. */
size_t field_list_add(struct field_list *list, const struct field *field);
bool field_list_has(const struct field_list *list, const char *name);

/** The field at the index, or NULL past the last. */
const struct field *field_at(size_t index);
/** By name or alias, in any letter case; or NULL. */
const struct field *field_find(const char *name);
/** As field_find; the error lists the valid names. `role` is for it, as in "sort key". */
struct error *field_require(const char *name, const char *role, const struct field **out)
    MUST_CHECK;

static inline bool field_is_numeric(const struct field *field)
{
    return field->format != FORMAT_TEXT && field->format != FORMAT_PLACE;
}

static inline struct cell field_value(const struct field *field, struct resolved_sample *resolved,
                                      bool is_shown)
{
    return is_shown && field->get_shown ? field->get_shown(resolved) : field->get(resolved);
}
