#include "analyze/report/objects.h"

#include "base/table.h"

/* Fewer rows are added up at a glance. */
#define FEWEST_SPREAD_ROWS 5

struct known_object {
    struct report_object_key key;
    size_t index;
};

static bool is_data(const struct report_object *object)
{
    return object->key.data && object->kind != KIND_NONE && object->kind != KIND_PROFILER;
}

static int rank_of(const struct report_object *object)
{
    return is_data(object) ? 0 : object->kind == KIND_PROFILER ? 2 : 1;
}

static int by_rank_then_cost(const void *left, const void *right)
{
    const struct report_object *a = left, *b = right;
    return rank_of(a) != rank_of(b) ? COMPARE(rank_of(a), rank_of(b))
                                    : amount_compare(&a->amount, &b->amount);
}

static void add_row(struct report_object *object, struct row row, size_t position)
{
    const struct row_details *details = row.details;
    vec_push(&object->rows, position);
    amount_add(&object->amount, row.totals->amount);
    object->kind = details->kind;
    if (!details->has_offsets || !details->is_object || details->kind == KIND_HEAP)
        return;
    if (!object->has_offsets || details->lowest_offset < object->lowest_offset)
        object->lowest_offset = details->lowest_offset;
    object->highest_offset = MAX(object->highest_offset, details->highest_offset);
    object->has_offsets = true;
}

static const char *only_type(const struct report *report, const struct report_object *object)
{
    size_t key = report_key(report, "type");
    const char *only = NULL;
    uint64_t cost = 0;
    VEC_FOR(position, &object->rows) {
        struct row row = grouping_row(report->grouping, *position);
        const char *type = row.keys[key].text;
        if (!type)
            continue;
        if (only && strcmp(type, only) != 0)
            return NULL;
        only = type;
        cost += row.totals->amount.cost;
    }
    return cost >= object->amount.cost - cost ? only : NULL;
}

static void mark_namesakes(struct report_objects *objects)
{
    SCOPED(table) known = TABLE_OF(struct known_object);
    for (size_t i = 0; i < objects->all.count; i++) {
        struct report_object_key name = objects->all.items[i].key;
        name.alloc_caller = NULL;
        bool is_new = false;
        struct known_object *first = table_insert(&known, &name, &is_new);
        if (is_new)
            first->index = i;
        else
            objects->all.items[i].has_namesake = objects->all.items[first->index].has_namesake =
                true;
    }
}

struct report_objects report_objects_of(const struct report *report, uint32_t event_index)
{
    size_t data = report_key(report, "data"), holder = report_key(report, "holder"),
           caller = report_key(report, "alloc_caller"), place = report_key(report, "data_object");
    struct report_objects objects = {0};
    SCOPED(table) known = TABLE_OF(struct known_object);
    struct row_range rows = grouping_rows_of_event(report->grouping, event_index);
    for (size_t position = rows.first; position < rows.first + rows.count; position++) {
        struct row row = grouping_row(report->grouping, position);
        struct report_object_key key = {row.keys[data].text, row.keys[holder].text,
                                        row.keys[caller].text, row.keys[place].text};
        size_t index = table_index(&known, table_insert(&known, &key, NULL));
        while (objects.all.count <= index)
            vec_push(&objects.all, (struct report_object){.key = key});
        add_row(&objects.all.items[index], row, position);
    }
    VEC_FOR(object, &objects.all) {
        object->type = only_type(report, object);
        objects.data_count += is_data(object);
    }
    mark_namesakes(&objects);
    vec_sort(&objects.all, by_rank_then_cost);
    return objects;
}

void report_objects_clear(struct report_objects *objects)
{
    VEC_FOR(object, &objects->all)
        vec_clear(&object->rows);
    vec_clear(&objects->all);
}

static int by_cost(const void *left, const void *right)
{
    const struct spread_object *a = left, *b = right;
    return amount_compare(&a->amount, &b->amount);
}

/* A row's object and offset, or null. */
static struct cell place_of(struct row row, size_t name_key, size_t offset_key)
{
    struct cell name = row.keys[name_key], offset = row.keys[offset_key];
    bool has_both =
        name.text != cell_number_mark && offset.text && offset.number != NO_PLACE_OFFSET;
    return has_both ? (struct cell){name.text, .number = offset.number} : NULL_CELL;
}

struct spread_objects spread_objects_of(const struct report *report, uint32_t event_index,
                                        uint64_t least_cost)
{
    struct spread_objects objects = {0};
    size_t name = report_key(report, "data_symbol"), offset = name;
    if (name == NO_KEY) {
        name = report_key(report, "data");
        offset = report_key(report, "data_offset");
    }
    if (name == NO_KEY || offset == NO_KEY)
        return objects;
    SCOPED(table) sums = TABLE_OF(struct spread_object);
    struct row_range rows = grouping_rows_of_event(report->grouping, event_index);
    for (size_t position = rows.first; position < rows.first + rows.count; position++) {
        struct row row = grouping_row(report->grouping, position);
        struct cell place = place_of(row, name, offset);
        if (!place.text)
            continue;
        struct spread_object *sum = table_insert(&sums, &place.text, NULL);
        sum->lowest_offset = sum->row_count ? MIN(sum->lowest_offset, place.number) : place.number;
        sum->row_count++;
        sum->highest_offset = MAX(sum->highest_offset, place.number);
        amount_add(&sum->amount, row.totals->amount);
    }
    TABLE_FOR(struct spread_object, sum, &sums) {
        if (sum->row_count >= FEWEST_SPREAD_ROWS && sum->lowest_offset < sum->highest_offset &&
            sum->amount.cost >= least_cost)
            vec_push(&objects.all, *sum);
    }
    vec_sort(&objects.all, by_cost);
    return objects;
}

void spread_objects_clear(struct spread_objects *objects)
{
    vec_clear(&objects->all);
}
