/* JSON, a row at a time. Text becomes valid UTF-8, and no number is rounded. */
#pragma once

#include "present/output.h"
#include "present/sheet.h"

#define JSON_SCHEMA_VERSION 1

/** Turns rows with the same columns into objects. */
struct json_writer;

/** Borrows the columns. */
struct json_writer *json_writer_new(const struct column *columns, size_t count);
void json_writer_free(struct json_writer *writer);
DEFINE_OWNED(json_writer)
void json_writer_append(struct json_writer *writer, const struct cell *cells, struct buffer *out);

/** An array of strings, for a cell of FORMAT_JSON. */
void json_append_strings(struct buffer *out, const char *const *strings, size_t count);

/** A document is one object: its schema's version, then tables. */
void json_begin_document(struct output *out);
void json_add_table(struct output *out, const char *name, const struct sheet *sheet);
void json_end_document(struct output *out);

/** The rows alone, one a line. */
void json_write_lines(struct output *out, const struct sheet *sheet);
