/* The sample filters: --where, --time and the like. A zero-initialised filter keeps every sample.
 */
#pragma once

#include "analyze/fields.h"

struct filter {
    VEC(struct condition *) conditions; /* all must hold */
    enum access_op operations;          /* OP_UNKNOWN for any */
    bool has_time;
    uint64_t from_ns, to_ns;
    struct buffer scratch;
};

void filter_clear(struct filter *filter);

/** FIELD=GLOB or FIELD!=GLOB, or a comparison with a number such as FIELD>=N. Borrows the text. */
struct error *filter_add_where(struct filter *filter, const char *text) MUST_CHECK;
/** The field must match one item of a list with commas. */
struct error *filter_add_list(struct filter *filter, const char *field_name, const char *list)
    MUST_CHECK;
/** FROM,TO in seconds; either may be left out. */
struct error *filter_set_time(struct filter *filter, const char *text) MUST_CHECK;

bool filter_is_active(const struct filter *filter);
bool filter_keeps(struct filter *filter, struct resolved_sample *resolved);
/** The name of a field that rejected every sample that it saw, as none has a value for it; or NULL.
 */
const char *filter_absent_field(const struct filter *filter);
