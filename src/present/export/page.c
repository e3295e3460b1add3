#include "present/export/page.h"

#include "base/text.h"
#include "present/behaviour_cells.h"
#include "present/export/page_object.h"
#include "present/export/page_table.h"
#include "present/heading.h"
#include "present/sharing/sharing_sheets.h"

#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

/* With the template, these add up to 4.7 MB. */
enum {
    HEADING_BYTES = 50000, /* for each of three tables */
    OBJECT_LIST_BYTES = 700000,
    LINE_BYTES = 50000,
    LINE_ACCESS_BYTES = 350000,
    /* Each object, from the costliest, may take an eighth of what is left of the first sum. Once
     * that is too little, it gets the least, until the second sum is spent too. */
    GENEROUS_DETAIL_BYTES = 2400000,
    MODEST_DETAIL_BYTES = 1000000,
    DETAIL_PARTS = 8,
    LEAST_DETAIL_BYTES = 16000,
};

/* The build makes them from page.html: what stands before its data, and after. */
extern const unsigned char page_head[], page_tail[];

struct ranked_object {
    double share;
    size_t position; /* in the grouping */
};

struct page {
    struct object_profile *profile;
    const struct overview *overview;
    VEC(const struct event_overview *) events; /* those that are shown */
    VEC(struct ranked_object) ranking;
    struct buffer notes;
};

static void page_clear(struct page *page)
{
    vec_clear(&page->events);
    vec_clear(&page->ranking);
    buffer_clear(&page->notes);
}

static void fill_recording(void *context, size_t row, struct cell *cells)
{
    const struct page *page = context;
    const struct recording_overview *recording = &page->overview->recordings.items[row];
    *cells++ = cell_text(recording->name);
    *cells++ = cell_text(recording->command);
    *cells++ = cell_text(recording->hostname);
    *cells = cell_text(recording->cpu);
}

static void fill_note(void *context, size_t row, struct cell *cells)
{
    char **lines = context;
    *cells = cell_text(lines[row] + strspn(lines[row], "# "));
}

/* The lines that head a text report: the event's, or with NULL the recordings' notes. */
static const char *notes_text(struct page *page, const struct event_overview *event)
{
    static const struct column columns[] = {{"text", .format = FORMAT_TEXT}};
    SCOPED(output) heading = {.fd = -1};
    if (event)
        heading_write_event(&heading, page->overview, event);
    else
        heading_write_notes(&heading, page->overview);
    OWNED_MEMORY char *text = string_copy(buffer_text(&heading.text));
    OWNED_VEC VEC(char *) lines = {0};
    char *rest = NULL;
    for (char *line = strtok_r(text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest))
        vec_push(&lines, line);
    return page_table_text(&page->notes,
                           &(struct sheet){columns, 1, lines.count, fill_note, lines.items},
                           HEADING_BYTES);
}

static void fill_event(void *context, size_t row, struct cell *cells)
{
    struct page *page = context;
    const struct event_overview *event = page->events.items[row];
    uint32_t index = (uint32_t)(event - page->overview->events.items);
    *cells++ = cell_number(index);
    *cells++ = cell_text(event->name);
    *cells++ = cell_text(cost_unit_word(event->cost_unit));
    *cells++ = cell_number(event->kept.cost);
    *cells++ = cell_number(grouping_rows_of_event(page->profile->rows, index).count);
    *cells++ = cell_number(event->source->is_clock);
    *cells = cell_text(notes_text(page, event));
}

static void append_heading(struct buffer *json, struct page *page)
{
    static const struct column recordings[] = {{"name", .format = FORMAT_TEXT},
                                               {"command", .format = FORMAT_TEXT},
                                               {"hostname", .format = FORMAT_TEXT},
                                               {"cpu_model", .format = FORMAT_TEXT}};
    static const struct column events[] = {
        {"index", .format = FORMAT_NUMBER},        {"name", .format = FORMAT_TEXT},
        {"cost_unit", .format = FORMAT_TEXT},      {"cost", .format = FORMAT_NUMBER},
        {"object_count", .format = FORMAT_NUMBER}, {"is_clock", .format = FORMAT_FLAG},
        {"notes", .format = FORMAT_JSON}};
    buffer_printf(json, "\"first_ns\":%" PRIu64 ",\"last_ns\":%" PRIu64,
                  MIN(page->profile->first_ns, page->profile->last_ns), page->profile->last_ns);
    page_table_append(json, "recordings",
                      &(struct sheet){recordings, COUNT_OF(recordings),
                                      page->overview->recordings.count, fill_recording, page},
                      HEADING_BYTES);
    buffer_printf(json, ",\"notes\":%s", notes_text(page, NULL));
    bool is_any_kept = overview_sampled_events(page->overview);
    VEC_FOR(event, &page->overview->events) {
        if (event->kept.samples || (!is_any_kept && (event->all.samples || event->lost)))
            vec_push(&page->events, event);
    }
    page_table_append(
        json, "events",
        &(struct sheet){events, COUNT_OF(events), page->events.count, fill_event, page},
        HEADING_BYTES);
}

static int by_share(const void *left, const void *right)
{
    const struct ranked_object *a = left, *b = right;
    return a->share != b->share ? COMPARE(b->share, a->share) : COMPARE(a->position, b->position);
}

/* By share rather than cost, so that every event gets its part of the page. */
static void rank_objects(struct page *page)
{
    for (size_t i = 0; i < grouping_row_count(page->profile->rows); i++) {
        struct row row = grouping_row(page->profile->rows, i);
        uint64_t whole = page->overview->events.items[row.event_index].kept.cost;
        vec_push(&page->ranking,
                 (struct ranked_object){cell_ratio(row.totals->amount.cost, whole).real, i});
    }
    vec_sort(&page->ranking, by_share);
}

static struct row ranked_row(const struct page *page, size_t rank)
{
    return grouping_row(page->profile->rows, page->ranking.items[rank].position);
}

static void fill_object(void *context, size_t rank, struct cell *cells)
{
    const struct page *page = context;
    struct row row = ranked_row(page, rank);
    const struct data_object *object = &page->profile->objects.items[row.id];
    *cells++ = cell_number(row.event_index);
    *cells++ = row.keys[OBJECT_KIND];
    *cells++ = row.keys[OBJECT_DATA];
    *cells++ = row.keys[OBJECT_DATA_OBJECT];
    *cells++ = row.keys[OBJECT_HOLDER];
    *cells++ = row.keys[OBJECT_ALLOC_CALLER];
    *cells++ =
        object->alloc_function ? cell_text(object->alloc_function) : row.keys[OBJECT_FUNCTION];
    *cells++ = cell_text(object->main_type);
    *cells++ = cell_number(object->type_count);
    *cells++ = cell_number_if(object->size, object->size);
    *cells++ = cell_number(row.totals->amount.samples);
    *cells++ = cell_number(row.totals->amount.cost);
    *cells++ = cell_number(object->loads);
    *cells++ = cell_number(object->stores);
    behaviour_fill(cells, row);
}

/* The details are in the order of the list, and stop before it does. */
static void append_objects(struct buffer *json, struct page *page)
{
    static const struct column columns[] = {{"event", .format = FORMAT_NUMBER},
                                            {"kind", .format = FORMAT_TEXT},
                                            {"data", .format = FORMAT_TEXT},
                                            {"data_object", .format = FORMAT_TEXT},
                                            {"holder", .format = FORMAT_TEXT},
                                            {"alloc_caller", .format = FORMAT_TEXT},
                                            {"function", .format = FORMAT_TEXT},
                                            {"type", .format = FORMAT_TEXT},
                                            {"type_count", .format = FORMAT_NUMBER},
                                            {"size", .format = FORMAT_NUMBER},
                                            {"samples", .format = FORMAT_NUMBER},
                                            {"cost", .format = FORMAT_NUMBER},
                                            {"loads", .format = FORMAT_NUMBER},
                                            {"stores", .format = FORMAT_NUMBER},
                                            BEHAVIOUR_COLUMNS};
    rank_objects(page);
    size_t listed = page_table_append(
        json, "objects",
        &(struct sheet){columns, COUNT_OF(columns), page->ranking.count, fill_object, page},
        OBJECT_LIST_BYTES);
    buffer_puts(json, ",\"details\":[");
    size_t start = json->size;
    for (size_t rank = 0; rank < listed; rank++) {
        size_t spent = json->size - start;
        if (spent > GENEROUS_DETAIL_BYTES + MODEST_DETAIL_BYTES)
            break;
        size_t share = (GENEROUS_DETAIL_BYTES - MIN(spent, GENEROUS_DETAIL_BYTES)) / DETAIL_PARTS;
        buffer_puts(json, rank ? "," : "");
        page_object_append(json, page->profile, ranked_row(page, rank).id,
                           MAX(share, LEAST_DETAIL_BYTES));
    }
    buffer_u8(json, ']');
}

static void append_sharing(struct buffer *json, const struct sharing *sharing,
                           const struct overview *overview)
{
    SCOPED(sharing_sheets) sheets = sharing_sheets_make(sharing, overview, sharing->lines.count);
    struct sheet lines = sharing_sheets_lines(&sheets), accesses = sharing_sheets_accesses(&sheets);
    page_table_append(json, "lines", &lines, LINE_BYTES);
    page_table_append(json, "accesses", &accesses, LINE_ACCESS_BYTES);
}

void page_write(struct output *out, struct object_profile *profile, const struct sharing *sharing,
                const struct overview *overview)
{
    SCOPED(page) page = {profile, .overview = overview};
    buffer_puts(&out->text, (const char *)page_head);
    buffer_u8(&out->text, '{');
    append_heading(&out->text, &page);
    append_objects(&out->text, &page);
    append_sharing(&out->text, sharing, overview);
    buffer_u8(&out->text, '}');
    buffer_puts(&out->text, (const char *)page_tail);
}

/* Every release's page.html starts so. */
static bool is_page(int fd)
{
    char start[1024] = "";
    return read(fd, start, sizeof start - 1) > 0 && text_starts_with(start, "<!DOCTYPE html>") &&
           strstr(start, "<title>memprof</title>") && strstr(start, "default-src 'none'");
}

const struct file_kind page_kind = {"a page that memprof exported", DEFFILEMODE, is_page};
