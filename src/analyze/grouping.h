/* Groups samples into rows by their event and sort keys. Memory grows with rows, not samples. */
#pragma once

#include "analyze/fields.h"
#include "analyze/overview.h"
#include "analyze/row_phases.h"

struct grouping_options {
    const struct field_list *keys; /* borrowed; NULL for grouping_add_with_key() */
    bool uses_shown_values;        /* the rows are for text */
    bool has_details;              /* keep each row's offsets, main level and phases */
};

struct row_details {
    uint64_t lowest_offset, highest_offset;
    bool has_offsets;
    enum data_kind kind;
    bool is_object;         /* a variable or a heap block, not just a mapping */
    const char *main_level; /* hardware's costliest, and of equals the first by name; or NULL */
    uint64_t main_level_cost;
    uint64_t access_cost; /* of the samples that may have made an access */
    struct row_phase *phases;
};

/** Borrowed from the grouping. */
struct row {
    uint32_t id; /* as grouping_last_row() gives it */
    uint32_t event_index;
    const struct cell *keys;
    const struct totals *totals;
    const struct row_details *details; /* NULL unless they were asked for */
};

/** As row_phases_main(). */
struct estimate row_behaviour(const struct row_details *details);
/** Hardware's, else the estimated one; or NULL. */
const char *row_main_level(const struct row_details *details);

static inline bool row_is_mixed(const struct row_details *details)
{
    return row_phases_mixture(details->phases).count > 0;
}

/** A stretch of the sorted rows. */
struct row_range {
    size_t first, count;
};

struct grouping;

struct grouping *grouping_new(const struct grouping_options *options);
void grouping_free(struct grouping *grouping);
DEFINE_OWNED(grouping)

void grouping_add(struct grouping *grouping, struct resolved_sample *resolved);
/** For a grouping with no fields: the row is that of the sample's event and `key`. */
void grouping_add_with_key(struct grouping *grouping, struct resolved_sample *resolved,
                           uint64_t key);
/** That row, or zero if it has no sample. The grouping must not be sorted. */
struct row grouping_row_with_key(const struct grouping *grouping, uint32_t event_index,
                                 uint64_t key);
/** The id of the row that the last sample went to. Ids count up from 0. */
uint32_t grouping_last_row(struct grouping *grouping);
/** Sorts the rows by event, then by falling cost, then by their first samples. No sample can be
 * added afterwards. */
void grouping_sort(struct grouping *grouping);

size_t grouping_row_count(const struct grouping *grouping);
struct row_range grouping_rows_of_event(const struct grouping *grouping, uint32_t event_index);
struct row grouping_row(const struct grouping *grouping, size_t position);
struct row grouping_row_with_id(const struct grouping *grouping, uint32_t id);
