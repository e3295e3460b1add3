#include "analyze/grouping.h"

#include "base/keyed.h"
#include "base/table.h"

/* Sorted rows lie anywhere in memory, and are mostly read in order. */
#define PREFETCHED_ROWS 8
/* With more rows than this, like samples seldom share one, so hints fail to find it. */
#define MOST_HINTED_ROWS 300000
#define QUEUED_SAMPLES (2 * (size_t)TABLE_FORECAST_STEP)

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

struct grouping {
    struct grouping_options options;
    struct row_key *key; /* of the sample being added */
    struct table rows, levels;
    /* Samples that wait for their rows to be fetched: a ring of rows of one sample each. */
    char *queue;
    size_t queued;
    struct table_forecast forecast;
    const char *levels_in_row[LEVELS_IN_ROW];
    struct keyed_list ranking; /* the ids of the rows, by the indexes of their events */
};

struct grouping *grouping_new(const struct grouping_options *options)
{
    size_t key_size = sizeof(struct row_key) + options->keys->all.count * sizeof(struct cell);
    size_t row_size = key_size + sizeof(struct row_totals) +
                      (options->has_details ? sizeof(struct kept_details) : 0);
    struct grouping *grouping = NEW(struct grouping);
    *grouping = (struct grouping){.options = *options,
                                  .key = allocate(1, key_size),
                                  .queue = allocate(QUEUED_SAMPLES, row_size),
                                  .rows = {.key_size = key_size, .entry_size = row_size},
                                  .levels = TABLE_OF(struct level_cost)};
    return grouping;
}

void grouping_free(struct grouping *grouping)
{
    if (!grouping)
        return;
    free(grouping->key);
    free(grouping->queue);
    table_clear(&grouping->rows);
    table_clear(&grouping->levels);
    vec_clear(&grouping->ranking.all);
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

static void add_details(struct grouping *grouping, uint32_t id, struct naming *naming,
                        struct row_details *details)
{
    const struct data_names *data = naming_data(naming);
    details->kind = data->kind;
    details->is_object = data_has_name(data);
    if (data->has_offset) {
        if (!details->has_offsets || data->offset < details->lowest_offset)
            details->lowest_offset = data->offset;
        details->highest_offset = MAX(details->highest_offset, data->offset);
        details->has_offsets = true;
    }
    const char *level = naming_data_source(naming, PART_LEVEL);
    if (!level)
        return;
    uint64_t cost = *cost_of_level(grouping, id, details, level) += naming->cost;
    if (!details->main_level || cost > details->main_level_cost) {
        details->main_level = level;
        details->main_level_cost = cost;
    }
}

static void fill_key(const struct grouping *grouping, struct naming *naming, struct row_key *key)
{
    struct cell *cell = key->cells;
    key->event_index = naming->event_index;
    VEC_FOR(field, &grouping->options.keys->all) {
        *cell = field_value(*field, naming, grouping->options.uses_shown_values);
        if ((*field)->traits & FIELD_IS_TRANSIENT)
            cell->text = names_intern(naming->names, cell->text);
        cell++;
    }
}

static struct row_totals totals_of_sample(const struct naming *naming)
{
    uint32_t latency = sample_latency(naming->sample);
    return (struct row_totals){.amount = {1, naming->cost},
                               .cost_squares = (double)naming->cost * (double)naming->cost,
                               .period = naming->sample->period,
                               .latency_sum = latency,
                               .latency_samples = latency > 0};
}

static void add_totals(struct row_totals *sum, struct row_totals more)
{
    sum->amount.samples += more.amount.samples;
    sum->amount.cost += more.amount.cost;
    sum->cost_squares += more.cost_squares;
    sum->period += more.period;
    sum->latency_sum += more.latency_sum;
    sum->latency_samples += more.latency_samples;
}

uint32_t grouping_add(struct grouping *grouping, struct naming *naming)
{
    fill_key(grouping, naming, grouping->key);
    char *row = naming_table_insert(naming, HINT_ROW, &grouping->rows, grouping->key, NULL);
    uint32_t id = table_index(&grouping->rows, row);
    add_totals(totals_of(grouping, row), totals_of_sample(naming));
    if (grouping->options.has_details)
        add_details(grouping, id, naming, details_of(grouping, row));
    return id;
}

/* Adds the oldest of the queued samples to its row, and returns the room that it had. */
static void *advance_queue(struct grouping *grouping)
{
    char *oldest =
        grouping->queue + grouping->queued++ % QUEUED_SAMPLES * grouping->rows.entry_size;
    struct row_totals *waiting = totals_of(grouping, oldest);
    if (waiting->amount.samples)
        add_totals(totals_of(grouping, table_insert(&grouping->rows, oldest, NULL)), *waiting);
    waiting->amount.samples = 0;
    return oldest;
}

void grouping_add_soon(struct grouping *grouping, struct naming *naming)
{
    if (grouping->options.has_details || grouping->rows.count <= MOST_HINTED_ROWS) {
        grouping_add(grouping, naming);
        return;
    }
    struct row_key *waiting = advance_queue(grouping);
    fill_key(grouping, naming, waiting);
    *totals_of(grouping, waiting) = totals_of_sample(naming);
    table_expect(&grouping->rows, &grouping->forecast, waiting);
}

/* Rows of equal cost stay in the order of their first samples. */
void grouping_sort(struct grouping *grouping)
{
    for (size_t i = 0; i < QUEUED_SAMPLES; i++)
        advance_queue(grouping);
    struct keyed_list *ranking = &grouping->ranking;
    vec_reserve(&ranking->all, grouping->rows.count);
    for (uint32_t id = 0; id < grouping->rows.count; id++) {
        struct row_key *row = table_entry(&grouping->rows, id);
        uint64_t cost = totals_of(grouping, row)->amount.cost;
        vec_push(&ranking->all, (struct keyed){UINT64_MAX - cost, row->event_index << 32 | id});
    }
    keyed_list_sort(ranking);
    VEC_FOR(ranked, &ranking->all)
        *ranked = (struct keyed){ranked->value >> 32, (uint32_t)ranked->value};
    keyed_list_sort(ranking);
}

size_t grouping_row_count(const struct grouping *grouping)
{
    return grouping->rows.count;
}

struct row_range grouping_rows_of_event(const struct grouping *grouping, uint32_t event_index)
{
    size_t first = event_index ? vec_count_up_to(&grouping->ranking.all, event_index - 1) : 0;
    return (struct row_range){first, vec_count_up_to(&grouping->ranking.all, event_index) - first};
}

struct row grouping_row(const struct grouping *grouping, size_t position)
{
    const struct keyed *ranked = &grouping->ranking.all.items[position];
    if (position + PREFETCHED_ROWS < grouping->ranking.all.count)
        table_prefetch(&grouping->rows, ranked[PREFETCHED_ROWS].value, grouping->rows.entry_size);
    struct row_key *row = table_entry(&grouping->rows, ranked->value);
    return (struct row){(uint32_t)ranked->value, (uint32_t)ranked->key, row->cells,
                        totals_of(grouping, row), details_of(grouping, row)};
}
