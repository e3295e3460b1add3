/* The page's data: JSON that can stand inside a <script> element, in tables of limited size. */
#pragma once

#include "present/output.h"
#include "present/sheet.h"

/** Appends `"name":{"total":N,"rows":[...]}`, after a comma unless an object has just begun. Rows
 *  stop before the first that would take them past `most_bytes`, so the weightiest should come
 *  first. Text is made printable, and shortened if it is very long. Returns the rows written. */
size_t page_table_append(struct buffer *json, const char *name, const struct sheet *sheet,
                         size_t most_bytes);
/** The table alone, for a FORMAT_JSON cell of another. Replaces what `text` held. */
const char *page_table_text(struct buffer *text, const struct sheet *sheet, size_t most_bytes);

/** An output that only gathers its lines, for the next function. */
#define PAGE_LINES ((struct output){.fd = -1})
/** As page_table_text(), with a row {"text":...} for each line, less its "# ". */
const char *page_lines_text(struct buffer *text, struct buffer *lines);
