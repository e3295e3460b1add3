#include "present/behaviour_cells.h"
#include "present/export/page_parts.h"
#include "present/export/page_table.h"
#include "present/report/advice_output.h"

/* Each object, from the costliest, may take an eighth of what is left of the generous bytes. Once
 * that is too little, it gets the least, until the modest ones are spent too. */
#define DETAIL_PARTS 8
#define LEAST_DETAIL_BYTES 16000

/** An object, or one of its types. Shares, unlike costs, give each event its part of the page. */
struct ranked {
    double share;
    uint32_t order; /* among equals */
    uint32_t id;    /* of the object */
    const char *type;
};

struct object_rows {
    const struct page *page;
    VEC(struct ranked) objects, other_types;
    uint32_t *ranks; /* by id */
    size_t listed;
    VEC(const struct slow_sample *) slowest;
    struct buffer text;
};

static void object_rows_clear(struct object_rows *rows)
{
    vec_clear(&rows->objects);
    vec_clear(&rows->other_types);
    free(rows->ranks);
    vec_clear(&rows->slowest);
    buffer_clear(&rows->text);
}

static int by_share(const void *left, const void *right)
{
    const struct ranked *a = left, *b = right;
    return a->share != b->share ? COMPARE(b->share, a->share) : COMPARE(a->order, b->order);
}

static double share_of(const struct page *page, uint32_t id, uint64_t cost)
{
    uint32_t event_index = grouping_row_with_id(page->profile->rows, id).event_index;
    return cell_ratio(cost, page->overview->events.items[event_index].kept.cost).real;
}

static void rank_objects(struct object_rows *rows)
{
    const struct grouping *grouping = rows->page->profile->rows;
    for (uint32_t i = 0; i < grouping_row_count(grouping); i++) {
        struct row row = grouping_row(grouping, i);
        vec_push(&rows->objects,
                 (struct ranked){share_of(rows->page, row.id, row.totals->amount.cost), i,
                                 .id = row.id});
    }
    vec_sort(&rows->objects, by_share);
    rows->ranks = allocate(rows->objects.count, sizeof *rows->ranks);
    for (uint32_t rank = 0; rank < rows->objects.count; rank++)
        rows->ranks[rows->objects.items[rank].id] = rank;
}

/* Indexes into the table of advice. */
static const char *advice_text(struct object_rows *rows, uint32_t id)
{
    const struct object_profile *profile = rows->page->profile;
    rows->text.size = 0;
    buffer_u8(&rows->text, '[');
    for (size_t i = 0; i < profile->advice->all.count; i++) {
        if (object_takes_advice(profile, id, &profile->advice->all.items[i]))
            buffer_printf(&rows->text, "%s%zu", rows->text.size > 1 ? "," : "", i);
    }
    buffer_u8(&rows->text, ']');
    return buffer_text(&rows->text);
}

static void fill_object(void *context, size_t rank, struct cell *cells)
{
    struct object_rows *rows = context;
    struct row row = grouping_row_with_id(rows->page->profile->rows, rows->objects.items[rank].id);
    const struct data_object *object = &rows->page->profile->objects.items[row.id];
    *cells++ = cell_number(row.event_index);
    *cells++ = row.keys[OBJECT_KIND];
    *cells++ = row.keys[OBJECT_DATA];
    *cells++ = row.keys[OBJECT_DATA_OBJECT];
    *cells++ = row.keys[OBJECT_HOLDER];
    *cells++ = row.keys[OBJECT_ALLOC_CALLER];
    *cells++ =
        object->alloc_function ? cell_text(object->alloc_function) : row.keys[OBJECT_FUNCTION];
    *cells++ = cell_text(object->container);
    *cells++ = cell_text(object->type_count ? object->types->key.name : NULL);
    *cells++ = cell_number(object->type_count);
    *cells++ = cell_nonzero(object->size);
    *cells++ = cell_number(row.totals->amount.samples);
    *cells++ = cell_number(row.totals->amount.cost);
    *cells++ = cell_number(object->loads);
    *cells++ = cell_number(object->stores);
    *cells++ = cell_text(advice_text(rows, row.id));
    behaviour_fill(cells, row);
}

static void append_list(struct buffer *json, struct object_rows *rows)
{
    static const struct column columns[] = {{"event", .format = FORMAT_NUMBER},
                                            {"kind", .format = FORMAT_TEXT},
                                            {"data", .format = FORMAT_TEXT},
                                            {"data_object", .format = FORMAT_TEXT},
                                            {"holder", .format = FORMAT_TEXT},
                                            {"alloc_caller", .format = FORMAT_TEXT},
                                            {"function", .format = FORMAT_TEXT},
                                            {"container", .format = FORMAT_TEXT},
                                            {"type", .format = FORMAT_TEXT},
                                            {"type_count", .format = FORMAT_NUMBER},
                                            {"size", .format = FORMAT_NUMBER},
                                            {"samples", .format = FORMAT_NUMBER},
                                            {"cost", .format = FORMAT_NUMBER},
                                            {"loads", .format = FORMAT_NUMBER},
                                            {"stores", .format = FORMAT_NUMBER},
                                            {"advice", .format = FORMAT_JSON},
                                            BEHAVIOUR_COLUMNS};
    rows->listed = page_table_append(
        json, "objects",
        &(struct sheet){columns, COUNT_OF(columns), rows->objects.count, fill_object, rows},
        OBJECT_LIST_BYTES);
}

static void fill_type(void *context, size_t row, struct cell *cells)
{
    const struct object_rows *rows = context;
    *cells++ = cell_number(rows->ranks[rows->other_types.items[row].id]);
    *cells = cell_text(rows->other_types.items[row].type);
}

/* All but each object's costliest, so that the filter finds them. */
static void append_other_types(struct buffer *json, struct object_rows *rows)
{
    static const struct column columns[] = {{"object", .format = FORMAT_NUMBER},
                                            {"type", .format = FORMAT_TEXT}};
    for (size_t rank = 0; rank < rows->listed; rank++) {
        uint32_t id = rows->objects.items[rank].id;
        const struct data_object *object = &rows->page->profile->objects.items[id];
        for (size_t i = 1; i < object->type_count; i++) {
            struct ranked type = {share_of(rows->page, id, object->types[i].cost),
                                  (uint32_t)rows->other_types.count, id, object->types[i].key.name};
            vec_push(&rows->other_types, type);
        }
    }
    vec_sort(&rows->other_types, by_share);
    page_table_append(
        json, "other_types",
        &(struct sheet){columns, COUNT_OF(columns), rows->other_types.count, fill_type, rows},
        TYPE_LIST_BYTES);
}

static void fill_advice(void *context, size_t row, struct cell *cells)
{
    struct object_rows *rows = context;
    const struct suggestion *suggestion = &rows->page->profile->advice->all.items[row];
    rows->text.size = 0;
    *cells++ = cell_number(suggestion->event_index);
    *cells++ = cell_text(suggestion->symbol);
    *cells++ = cell_number(suggestion->amount.cost);
    *cells = cell_text(advice_sentence(&rows->text, suggestion));
}

static void append_advice(struct buffer *json, struct object_rows *rows)
{
    static const struct column columns[] = {{"event", .format = FORMAT_NUMBER},
                                            {"symbol", .format = FORMAT_TEXT},
                                            {"cost", .format = FORMAT_NUMBER},
                                            {"text", .format = FORMAT_TEXT}};
    page_table_append(json, "advice",
                      &(struct sheet){columns, COUNT_OF(columns),
                                      rows->page->profile->advice->all.count, fill_advice, rows},
                      SMALL_TABLE_BYTES);
}

static void fill_slow_sample(void *context, size_t index, struct cell *cells)
{
    const struct object_rows *rows = context;
    const struct slow_sample *sample = rows->slowest.items[index];
    struct row row = grouping_row_with_id(rows->page->profile->rows, sample->object);
    *cells++ = cell_number(row.event_index);
    *cells++ = cell_number(rows->ranks[row.id]);
    *cells++ = row.keys[OBJECT_DATA];
    *cells++ = cell_number(sample->cycles);
    *cells++ = cell_text(sample->level);
    *cells++ = cell_text(sample->symbol);
    *cells++ = cell_text(sample->srcline);
    *cells++ = sample->address;
    *cells = cell_number(sample->time_ns);
}

static void append_slowest(struct buffer *json, struct object_rows *rows)
{
    static const struct column columns[] = {
        {"event", .format = FORMAT_NUMBER},  {"object", .format = FORMAT_NUMBER},
        {"data", .format = FORMAT_TEXT},     {"cycles", .format = FORMAT_NUMBER},
        {"level", .format = FORMAT_TEXT},    {"symbol", .format = FORMAT_TEXT},
        {"srcline", .format = FORMAT_TEXT},  {"addr", .format = FORMAT_ADDRESS},
        {"time_ns", .format = FORMAT_NUMBER}};
    VEC_FOR(event, &rows->page->profile->events) {
        for (size_t i = 0; i < event->slowest.count; i++)
            vec_push(&rows->slowest, &event->slowest.all[i]);
    }
    page_table_append(
        json, "slowest",
        &(struct sheet){columns, COUNT_OF(columns), rows->slowest.count, fill_slow_sample, rows},
        SMALL_TABLE_BYTES);
}

/* In the order of the list. They may stop before it does. */
static void append_details(struct buffer *json, const struct object_rows *rows)
{
    buffer_puts(json, ",\"details\":[");
    size_t start = json->size;
    for (size_t rank = 0; rank < rows->listed; rank++) {
        size_t spent = json->size - start;
        if (spent > GENEROUS_DETAIL_BYTES + MODEST_DETAIL_BYTES)
            break;
        size_t share = (GENEROUS_DETAIL_BYTES - MIN(spent, GENEROUS_DETAIL_BYTES)) / DETAIL_PARTS;
        buffer_puts(json, rank ? "," : "");
        page_append_detail(json, rows->page, rows->objects.items[rank].id,
                           MAX(share, LEAST_DETAIL_BYTES));
    }
    buffer_u8(json, ']');
}

void page_append_objects(struct buffer *json, const struct page *page)
{
    SCOPED(object_rows) rows = {.page = page};
    rank_objects(&rows);
    append_list(json, &rows);
    append_other_types(json, &rows);
    append_advice(json, &rows);
    append_slowest(json, &rows);
    append_details(json, &rows);
}
