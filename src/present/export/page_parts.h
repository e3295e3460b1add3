/* The parts of the page's data, and the bytes that each may take. They append members to the JSON
 * object that is open. */
#pragma once

#include "present/export/page.h"

/* With the template and three tables of lines, these add up to 4.9 MB. */
enum {
    SMALL_TABLE_BYTES = 50000, /* for recordings, events, advice and the slowest samples */
    OBJECT_LIST_BYTES = 700000,
    TYPE_LIST_BYTES = 200000,
    LINE_BYTES = 100000,
    LINE_ACCESS_BYTES = 350000,
    GENEROUS_DETAIL_BYTES = 2100000,
    MODEST_DETAIL_BYTES = 1000000,
};

/** The recordings, the events, and what a text report says above its tables. */
void page_append_heading(struct buffer *json, const struct page *page);
/** The objects of all events by falling share, and what refers to them by that rank. */
void page_append_objects(struct buffer *json, const struct page *page);
void page_append_sharing(struct buffer *json, const struct page *page);

/** Appends a whole JSON object, whose rows take at most `most_bytes`: one data object's latencies,
 *  code, layouts, heat maps and callers. Call it once for an object. */
void page_append_detail(struct buffer *json, const struct page *page, uint32_t id,
                        size_t most_bytes);
