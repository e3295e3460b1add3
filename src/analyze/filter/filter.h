/* The sample filters: --where, --time and the like. A zero-initialised filter keeps every sample.
 */
#pragma once

#include "analyze/fields.h"

/** How many samples have come how far. */
struct filter_tally {
    uint64_t seen, in_time, of_operation;
    uint64_t last_ns;
};

struct filter {
    VEC(struct condition *) conditions; /* all must hold */
    enum access_op operations;          /* OP_UNKNOWN for any */
    bool has_time;
    uint64_t from_ns, to_ns;
    struct filter_tally tally;
};

void filter_clear(struct filter *filter);

/** FIELD=VALUES or FIELD!=VALUES, or a comparison with a number such as FIELD>=N. */
struct error *filter_add_where(struct filter *filter, const char *text) MUST_CHECK;
/** The field must match one item of a list with commas. */
struct error *filter_add_list(struct filter *filter, const char *field_name, const char *list)
    MUST_CHECK;
/** FROM,TO, FROM-TO or FROM..TO, in seconds or with units; either may be left out. */
struct error *filter_set_time(struct filter *filter, const char *text) MUST_CHECK;

bool filter_is_active(const struct filter *filter);
/** Forgets the samples so far. */
void filter_begin(struct filter *filter);
bool filter_keeps(struct filter *filter, struct resolved_sample *resolved);
/** If there were samples and none was kept, appends sentences on which filter dropped the last of
 * them. */
void filter_explain_emptiness(const struct filter *filter, struct buffer *out);
