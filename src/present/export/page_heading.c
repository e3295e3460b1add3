#include "present/export/page_parts.h"
#include "present/export/page_table.h"
#include "present/heading.h"
#include "present/report/summary_lines.h"

#include <inttypes.h>

struct heading_rows {
    const struct page *page;
    VEC(uint32_t) events; /* those that are shown */
    struct buffer text;
};

static void heading_rows_clear(struct heading_rows *rows)
{
    vec_clear(&rows->events);
    buffer_clear(&rows->text);
}

static void fill_recording(void *context, size_t row, struct cell *cells)
{
    const struct heading_rows *rows = context;
    const struct recording_overview *recording = &rows->page->overview->recordings.items[row];
    *cells++ = cell_text(recording->name);
    *cells++ = cell_text(recording->command);
    *cells++ = cell_text(recording->hostname);
    *cells = cell_text(recording->cpu);
}

static void fill_event(void *context, size_t row, struct cell *cells)
{
    struct heading_rows *rows = context;
    const struct object_profile *profile = rows->page->profile;
    uint32_t index = rows->events.items[row];
    const struct event_overview *event = &rows->page->overview->events.items[index];
    SCOPED(output) notes = PAGE_LINES;
    heading_write_event(&notes, rows->page->overview, event);
    coverage_write_text(&notes, profile->events.items[index].coverage, event, true);
    breakdown_write_text(&notes, &profile->breakdown, event, index);
    *cells++ = cell_number(index);
    *cells++ = cell_text(event->name);
    *cells++ = cell_text(cost_unit_word(event->cost_unit));
    *cells++ = cell_number(event->kept.cost);
    *cells++ = cell_number(grouping_rows_of_event(profile->rows, index).count);
    *cells++ = cell_number(event->source->is_clock);
    *cells = cell_text(page_lines_text(&rows->text, &notes.text));
}

static void append_notes(struct buffer *json, struct heading_rows *rows)
{
    SCOPED(output) notes = PAGE_LINES;
    heading_write_notes(&notes, rows->page->overview);
    buffer_printf(json, ",\"notes\":%s", page_lines_text(&rows->text, &notes.text));
    buffer_printf(json, ",\"warnings\":%s", page_lines_text(&rows->text, rows->page->warnings));
}

void page_append_heading(struct buffer *json, const struct page *page)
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
    const struct overview *overview = page->overview;
    SCOPED(heading_rows) rows = {.page = page};
    buffer_printf(json, "\"first_ns\":%" PRIu64 ",\"last_ns\":%" PRIu64,
                  MIN(page->profile->first_ns, page->profile->last_ns), page->profile->last_ns);
    page_table_append(json, "recordings",
                      &(struct sheet){recordings, COUNT_OF(recordings), overview->recordings.count,
                                      fill_recording, &rows},
                      SMALL_TABLE_BYTES);
    append_notes(json, &rows);
    bool is_any_kept = overview_sampled_events(overview);
    for (uint32_t i = 0; i < overview->events.count; i++) {
        const struct event_overview *event = &overview->events.items[i];
        if (event->kept.samples || (!is_any_kept && (event->all.samples || event->lost)))
            vec_push(&rows.events, i);
    }
    page_table_append(
        json, "events",
        &(struct sheet){events, COUNT_OF(events), rows.events.count, fill_event, &rows},
        SMALL_TABLE_BYTES);
}
