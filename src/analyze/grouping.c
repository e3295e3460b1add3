#include "analyze/grouping.h"

#include "base/radix_sort.h"
#include "base/table.h"

/* A row has the costs of the first levels that were seen. Those of the rest are in a table. */
#define LEVELS_IN_ROW 6

struct kept_details {
    struct row_details shown;
    uint64_t level_costs[LEVELS_IN_ROW];
};

struct level_cost {
    struct {
        uint64_t row;
        const char *level;
    } key;
    uint64_t cost;
};

/* A row is its event's index, its keys, its totals and perhaps its details, in that order. */
struct row_key {
    uint64_t event_index;
    struct cell cells[];
};

/** A sample as a row of its own. It waits here while the row that it will join is prefetched. */
struct pending_row {
    struct row_key *key;
    struct totals totals;
    struct row_details details;
    bool has_estimate;
    struct estimate estimate;
};

struct grouping {
    struct grouping_options options;
    struct pending_row pending[PREFETCH_DISTANCE]; /* a ring */
    uint64_t added, merged;                        /* how many samples have entered and left it */
    uint32_t last_row;
    struct table rows, levels;
    struct arena phases;
    const char *levels_in_row[LEVELS_IN_ROW];
    VEC(struct key_value) ranking; /* the ids of the rows, by the indexes of their events */
};

struct grouping *grouping_new(const struct grouping_options *options)
{
    size_t key_count = options->keys ? options->keys->all.count : 1;
    size_t key_size = sizeof(struct row_key) + key_count * sizeof(struct cell);
    size_t row_size =
        key_size + sizeof(struct totals) + (options->has_details ? sizeof(struct kept_details) : 0);
    struct grouping *grouping = NEW(struct grouping);
    *grouping = (struct grouping){.options = *options,
                                  .rows = {.key_size = key_size, .entry_size = row_size},
                                  .levels = TABLE_OF(struct level_cost)};
    for (size_t i = 0; i < PREFETCH_DISTANCE; i++)
        grouping->pending[i].key = allocate(1, key_size);
    return grouping;
}

void grouping_free(struct grouping *grouping)
{
    if (!grouping)
        return;
    for (size_t i = 0; i < PREFETCH_DISTANCE; i++)
        free(grouping->pending[i].key);
    table_clear(&grouping->rows);
    table_clear(&grouping->levels);
    arena_clear(&grouping->phases);
    vec_clear(&grouping->ranking);
    free(grouping);
}

static struct totals *totals_of(const struct grouping *grouping, void *row)
{
    return (void *)((char *)row + grouping->rows.key_size);
}

static struct row_details *details_of(const struct grouping *grouping, void *row)
{
    return grouping->options.has_details ? (void *)(totals_of(grouping, row) + 1) : NULL;
}

static uint64_t *cost_of_level(struct grouping *grouping, uint32_t id, struct row_details *details,
                               const char *level)
{
    for (size_t i = 0; i < LEVELS_IN_ROW; i++) {
        if (!grouping->levels_in_row[i])
            grouping->levels_in_row[i] = level;
        if (grouping->levels_in_row[i] == level)
            return &((struct kept_details *)details)->level_costs[i];
    }
    struct level_cost wanted = {.key = {id, level}};
    return &((struct level_cost *)table_insert(&grouping->levels, &wanted.key, NULL))->cost;
}

static struct row_details details_of_sample(struct resolved_sample *resolved)
{
    const struct data_names *data = resolved_data(resolved);
    bool may_access = resolved->sample->access.status != ACCESS_NONE;
    return (struct row_details){.lowest_offset = data->offset,
                                .highest_offset = data->offset,
                                .has_offsets = data->has_offset,
                                .kind = data->kind,
                                .is_object = data_has_name(data),
                                .main_level = resolved_data_source(resolved, PART_LEVEL),
                                .main_level_cost = resolved->cost,
                                .access_cost = may_access ? resolved->cost : 0};
}

static void add_details(struct grouping *grouping, uint32_t id, struct row_details *details,
                        const struct row_details *more)
{
    details->kind = more->kind;
    details->is_object = more->is_object;
    details->access_cost += more->access_cost;
    if (more->has_offsets) {
        if (!details->has_offsets || more->lowest_offset < details->lowest_offset)
            details->lowest_offset = more->lowest_offset;
        details->highest_offset = MAX(details->highest_offset, more->highest_offset);
        details->has_offsets = true;
    }
    const char *level = more->main_level;
    if (!level)
        return;
    uint64_t cost = *cost_of_level(grouping, id, details, level) += more->main_level_cost;
    if (!details->main_level || cost > details->main_level_cost ||
        (cost == details->main_level_cost && strcmp(level, details->main_level) < 0)) {
        details->main_level = level;
        details->main_level_cost = cost;
    }
}

struct estimate row_behaviour(const struct row_details *details)
{
    return row_phases_main(details->phases, details->access_cost);
}

const char *row_main_level(const struct row_details *details)
{
    return details->main_level ? details->main_level
                               : estimated_level_name(row_behaviour(details).level);
}

static void fill_key(const struct grouping *grouping, struct resolved_sample *resolved,
                     struct row_key *key)
{
    struct cell *cell = key->cells;
    bool is_shown = grouping->options.uses_shown_values;
    VEC_FOR(field, &grouping->options.keys->all) {
        if (is_shown && (*field)->traits & FIELD_IS_CODE && resolved_is_in_shim(resolved))
            *cell = (struct cell){resolved_data_label(resolved), .number = NO_PLACE_OFFSET};
        else
            *cell = field_value(*field, resolved, is_shown);
        if ((*field)->traits & FIELD_IS_TRANSIENT)
            cell->text = names_intern(resolved->names, cell->text);
        if ((*field)->traits & FIELD_HAS_BUCKETS)
            *cell = cell_bucket(*cell);
        cell++;
    }
}

static void merge_oldest(struct grouping *grouping)
{
    const struct pending_row *oldest = &grouping->pending[grouping->merged++ % PREFETCH_DISTANCE];
    char *row = table_insert(&grouping->rows, oldest->key, NULL);
    grouping->last_row = table_index(&grouping->rows, row);
    totals_add(totals_of(grouping, row), &oldest->totals);
    if (grouping->options.has_details)
        add_details(grouping, grouping->last_row, details_of(grouping, row), &oldest->details);
    if (oldest->has_estimate)
        row_phases_add(&details_of(grouping, row)->phases, &grouping->phases, &oldest->estimate,
                       &oldest->totals);
}

static void merge_pending(struct grouping *grouping)
{
    while (grouping->merged < grouping->added)
        merge_oldest(grouping);
}

/* Returns its key, whose cells are for the caller to fill. */
static struct row_key *add_pending(struct grouping *grouping, struct resolved_sample *resolved)
{
    if (grouping->added - grouping->merged == PREFETCH_DISTANCE)
        merge_oldest(grouping);
    struct pending_row *newest = &grouping->pending[grouping->added++ % PREFETCH_DISTANCE];
    newest->key->event_index = resolved->event_index;
    newest->totals = totals_of_sample(resolved);
    if (grouping->options.has_details)
        newest->details = details_of_sample(resolved);
    newest->has_estimate = grouping->options.has_details && resolved->sample->estimate;
    if (newest->has_estimate)
        newest->estimate = sample_estimate(resolved->sample);
    return newest->key;
}

void grouping_add(struct grouping *grouping, struct resolved_sample *resolved)
{
    struct row_key *key = add_pending(grouping, resolved);
    fill_key(grouping, resolved, key);
    table_prefetch(&grouping->rows, key);
}

void grouping_add_with_key(struct grouping *grouping, struct resolved_sample *resolved,
                           uint64_t key)
{
    add_pending(grouping, resolved)->cells[0] = cell_number(key);
    merge_pending(grouping);
}

struct row grouping_row_with_key(const struct grouping *grouping, uint32_t event_index,
                                 uint64_t key)
{
    struct {
        uint64_t event_index;
        struct cell cell;
    } wanted = {event_index, cell_number(key)};
    const void *row = table_find(&grouping->rows, &wanted);
    return row ? grouping_row_with_id(grouping, table_index(&grouping->rows, row))
               : (struct row){0};
}

uint32_t grouping_last_row(struct grouping *grouping)
{
    merge_pending(grouping);
    return grouping->last_row;
}

/* Ids follow the rows' first samples, and each sort keeps the order of its equals. */
void grouping_sort(struct grouping *grouping)
{
    merge_pending(grouping);
    table_freeze(&grouping->rows);
    vec_reserve(&grouping->ranking, grouping->rows.count);
    for (uint32_t id = 0; id < grouping->rows.count; id++) {
        struct row_key *row = table_entry(&grouping->rows, id);
        uint64_t cost = totals_of(grouping, row)->amount.cost;
        vec_push(&grouping->ranking,
                 (struct key_value){UINT64_MAX - cost, row->event_index << 32 | id});
    }
    radix_sort(grouping->ranking.items, grouping->ranking.count);
    VEC_FOR(ranked, &grouping->ranking)
        *ranked = (struct key_value){ranked->value >> 32, (uint32_t)ranked->value};
    radix_sort(grouping->ranking.items, grouping->ranking.count);
}

size_t grouping_row_count(const struct grouping *grouping)
{
    return grouping->rows.count;
}

struct row_range grouping_rows_of_event(const struct grouping *grouping, uint32_t event_index)
{
    size_t first = event_index ? vec_count_up_to(&grouping->ranking, event_index - 1) : 0;
    return (struct row_range){first, vec_count_up_to(&grouping->ranking, event_index) - first};
}

struct row grouping_row_with_id(const struct grouping *grouping, uint32_t id)
{
    struct row_key *row = table_entry(&grouping->rows, id);
    return (struct row){id, (uint32_t)row->event_index, row->cells, totals_of(grouping, row),
                        details_of(grouping, row)};
}

struct row grouping_row(const struct grouping *grouping, size_t position)
{
    return grouping_row_with_id(grouping, (uint32_t)grouping->ranking.items[position].value);
}
