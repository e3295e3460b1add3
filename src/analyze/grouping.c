#include "analyze/grouping.h"

#include "base/table.h"

struct level_cost {
    struct {
        uint64_t row;
        const char *level;
    } key;
    uint64_t cost;
};

struct ranked_row {
    uint64_t cost;
    uint32_t event_index, id;
};

/* A row is its event's index, its keys, its totals and perhaps its details, in that order. */
struct row_key {
    uint64_t event_index;
    struct cell cells[];
};

struct grouping {
    struct grouping_options options;
    struct row_key *key; /* of the sample being added */
    struct table rows, levels;
    VEC(struct ranked_row) ranking;
};

struct grouping *grouping_new(const struct grouping_options *options)
{
    size_t key_size = sizeof(struct row_key) + options->keys->all.count * sizeof(struct cell);
    size_t row_size = key_size + sizeof(struct row_totals) +
                      (options->has_details ? sizeof(struct row_details) : 0);
    struct grouping *grouping = NEW(struct grouping);
    *grouping = (struct grouping){.options = *options,
                                  .key = allocate(1, key_size),
                                  .rows = {.key_size = key_size, .entry_size = row_size},
                                  .levels = TABLE_OF(struct level_cost)};
    return grouping;
}

void grouping_free(struct grouping *grouping)
{
    if (!grouping)
        return;
    free(grouping->key);
    table_clear(&grouping->rows);
    table_clear(&grouping->levels);
    vec_clear(&grouping->ranking);
    free(grouping);
}

static struct row_totals *totals_of(const struct grouping *grouping, void *row)
{
    return (void *)((char *)row + grouping->rows.key_size);
}

static struct row_details *details_of(const struct grouping *grouping, void *row)
{
    return grouping->options.has_details ? (void *)(totals_of(grouping, row) + 1) : NULL;
}

static void add_details(struct grouping *grouping, uint32_t id, struct naming *naming,
                        struct row_details *details)
{
    const struct data_names *data = naming_data(naming);
    details->kind = data->kind;
    details->is_object = data->variable || (data->allocation && data->allocation->site);
    if (data->has_offset) {
        if (!details->has_offsets || data->offset < details->lowest_offset)
            details->lowest_offset = data->offset;
        details->highest_offset = MAX(details->highest_offset, data->offset);
        details->has_offsets = true;
    }
    struct level_cost wanted = {.key = {id, naming_data_source(naming, PART_LEVEL)}};
    if (!wanted.key.level)
        return;
    struct level_cost *level = table_insert(&grouping->levels, &wanted.key, NULL);
    level->cost += naming->cost;
    if (!details->main_level || level->cost > details->main_level_cost) {
        details->main_level = level->key.level;
        details->main_level_cost = level->cost;
    }
}

uint32_t grouping_add(struct grouping *grouping, struct naming *naming)
{
    struct cell *cell = grouping->key->cells;
    grouping->key->event_index = naming->event_index;
    VEC_FOR(field, &grouping->options.keys->all) {
        *cell = field_value(*field, naming, grouping->options.uses_shown_values);
        if ((*field)->traits & FIELD_IS_TRANSIENT)
            cell->text = names_intern(naming->names, cell->text);
        cell++;
    }
    char *row = table_insert(&grouping->rows, grouping->key, NULL);
    uint32_t id = table_index(&grouping->rows, row);

    struct row_totals *totals = totals_of(grouping, row);
    uint32_t latency = sample_latency(naming->sample);
    amount_add(&totals->amount, naming->cost);
    totals->cost_squares += (double)naming->cost * (double)naming->cost;
    totals->period += naming->sample->period;
    totals->latency_sum += latency;
    totals->latency_samples += latency > 0;
    if (grouping->options.has_details)
        add_details(grouping, id, naming, details_of(grouping, row));
    return id;
}

/* Rows of equal cost stay in the order of their first samples. */
static int by_event_then_cost(const void *left, const void *right)
{
    const struct ranked_row *a = left, *b = right;
    if (a->event_index != b->event_index)
        return COMPARE(a->event_index, b->event_index);
    return a->cost != b->cost ? COMPARE(b->cost, a->cost) : COMPARE(a->id, b->id);
}

void grouping_sort(struct grouping *grouping)
{
    vec_reserve(&grouping->ranking, grouping->rows.count);
    for (uint32_t id = 0; id < grouping->rows.count; id++) {
        struct row_key *row = table_entry(&grouping->rows, id);
        vec_push(&grouping->ranking, (struct ranked_row){totals_of(grouping, row)->amount.cost,
                                                         (uint32_t)row->event_index, id});
    }
    vec_sort(&grouping->ranking, by_event_then_cost);
}

size_t grouping_row_count(const struct grouping *grouping)
{
    return grouping->rows.count;
}

static size_t rows_before_event(const struct grouping *grouping, uint64_t event_index)
{
    size_t low = 0, high = grouping->ranking.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (grouping->ranking.items[middle].event_index < event_index)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct row_range grouping_rows_of_event(const struct grouping *grouping, uint32_t event_index)
{
    size_t first = rows_before_event(grouping, event_index);
    return (struct row_range){first,
                              rows_before_event(grouping, event_index + UINT64_C(1)) - first};
}

struct row grouping_row(const struct grouping *grouping, size_t position)
{
    const struct ranked_row *ranked = &grouping->ranking.items[position];
    struct row_key *row = table_entry(&grouping->rows, ranked->id);
    return (struct row){ranked->id, ranked->event_index, row->cells, totals_of(grouping, row),
                        details_of(grouping, row)};
}
