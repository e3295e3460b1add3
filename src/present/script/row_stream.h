/* Rows that are written as they come, by a second thread, so that any number takes no memory. */
#pragma once

#include "present/output.h"
#include "present/sheet.h"

/** Borrowed. With neither JSON nor a separator, rows are text in columns. */
struct row_form {
    const struct column *columns;
    size_t column_count;
    const char *separator;
    bool is_json;
};

struct row_stream;

/** Borrows the output, which no one else may use while rows are waiting. */
struct row_stream *row_stream_new(const struct row_form *form, struct output *out);
void row_stream_free(struct row_stream *stream);

/** Adds the next cell of the row. Its text must last as long as the stream. */
void row_stream_add(struct row_stream *stream, struct cell cell);
/** Adds a cell that is text alone, or null, and copies the text. */
void row_stream_add_copy(struct row_stream *stream, const char *text);
/** `below` is whole lines that follow the row's, or NULL. The error is that of an earlier write. */
struct error *row_stream_end_row(struct row_stream *stream, const char *below) MUST_CHECK;
/** Gives the output all rows so far. It remembers if a write has failed. */
void row_stream_flush(struct row_stream *stream);
