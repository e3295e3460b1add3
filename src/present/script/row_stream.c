#include "present/script/row_stream.h"

#include "base/job.h"
#include "present/json.h"
#include "present/readable.h"
#include "present/separated.h"

#define BATCH_BYTES ((size_t)1 << 20)
/* Someone may be watching a recording as it is made. */
#define TERMINAL_BATCH_BYTES ((size_t)64 << 10)
/* A column is as wide as its widest value so far, up to this. */
#define WIDEST_PADDED 32

/* As a cell's text, says that its number is the place of its real text among the copies. */
static const char copy_mark[] = "(copy)";

/** Each row is its cells, and one for the lines below it. */
struct row_batch {
    VEC(struct cell) cells;
    struct buffer copies;
};

/** What the second thread works on. */
struct printer {
    struct row_form form;
    struct output *out;
    struct row_batch batch;
    size_t *widths;
    struct json_writer *json;
    struct separated_writer separated;
};

struct row_stream {
    struct row_batch filling;
    size_t batch_bytes;
    struct printer *printer;
    struct job printing;
};

struct row_stream *row_stream_new(const struct row_form *form, struct output *out)
{
    struct row_stream *stream = NEW(struct row_stream);
    stream->batch_bytes = out->columns ? TERMINAL_BATCH_BYTES : BATCH_BYTES;
    struct printer *printer = stream->printer = NEW(struct printer);
    *printer = (struct printer){*form, out, .widths = allocate(form->column_count, sizeof(size_t))};
    if (form->is_json) {
        printer->json = json_writer_new(form->columns, form->column_count);
    } else if (form->separator) {
        printer->separated = (struct separated_writer){form->columns, form->column_count,
                                                       .separator = form->separator};
        separated_write_names(&printer->separated, out);
    }
    return stream;
}

static void row_batch_clear(struct row_batch *batch)
{
    vec_clear(&batch->cells);
    buffer_clear(&batch->copies);
}

void row_stream_free(struct row_stream *stream)
{
    if (!stream)
        return;
    job_clear(&stream->printing);
    struct printer *printer = stream->printer;
    json_writer_free(printer->json);
    separated_writer_clear(&printer->separated);
    row_batch_clear(&printer->batch);
    free(printer->widths);
    free(printer);
    row_batch_clear(&stream->filling);
    free(stream);
}

static void print_text(struct printer *printer, const struct cell *cells)
{
    struct buffer *text = &printer->out->text;
    size_t padding = 0;
    for (size_t i = 0; i < printer->form.column_count; i++) {
        buffer_pad(text, padding);
        size_t start = text->size;
        readable_append(text, printer->form.columns[i].format, cells[i]);
        if (text->size == start)
            buffer_u8(text, '-');
        size_t width = MIN(text->size - start, WIDEST_PADDED);
        printer->widths[i] = MAX(printer->widths[i], width);
        padding = printer->widths[i] - width + 1;
    }
    output_end_line(printer->out);
}

static void print_row(struct printer *printer, const struct cell *cells)
{
    if (printer->json) {
        json_writer_append(printer->json, cells, &printer->out->text);
        output_end_line(printer->out);
    } else if (printer->form.separator) {
        separated_write_row(&printer->separated, cells, printer->out);
    } else {
        print_text(printer, cells);
    }
    const char *below = cells[printer->form.column_count].text;
    if (below)
        buffer_puts(&printer->out->text, below);
}

static struct error *print_batch(void *context)
{
    struct printer *printer = context;
    struct row_batch *batch = &printer->batch;
    VEC_FOR(cell, &batch->cells) {
        if (cell->text == copy_mark)
            *cell = cell_text((const char *)batch->copies.bytes + cell->number);
        /* It will be printed soon. */
        __builtin_prefetch(cell->text);
    }
    for (size_t at = 0; at < batch->cells.count; at += printer->form.column_count + 1)
        print_row(printer, batch->cells.items + at);
    batch->cells.count = batch->copies.size = 0;
    return output_check(printer->out);
}

void row_stream_add(struct row_stream *stream, struct cell cell)
{
    vec_push(&stream->filling.cells, cell);
}

void row_stream_add_copy(struct row_stream *stream, const char *text)
{
    struct buffer *copies = &stream->filling.copies;
    row_stream_add(stream, text ? (struct cell){copy_mark, .number = copies->size} : NULL_CELL);
    if (text)
        buffer_append(copies, text, strlen(text) + 1);
}

/* The printer must be idle. */
static void hand_over(struct row_stream *stream)
{
    struct row_batch empty = stream->printer->batch;
    stream->printer->batch = stream->filling;
    stream->filling = empty;
}

struct error *row_stream_end_row(struct row_stream *stream, const char *below)
{
    row_stream_add_copy(stream, below);
    const struct row_batch *batch = &stream->filling;
    if (batch->cells.count * sizeof(struct cell) + batch->copies.size < stream->batch_bytes)
        return NULL;
    TRY(job_wait(&stream->printing));
    hand_over(stream);
    job_start(&stream->printing, print_batch, stream->printer);
    return NULL;
}

void row_stream_flush(struct row_stream *stream)
{
    error_free(job_wait(&stream->printing));
    hand_over(stream);
    error_free(print_batch(stream->printer));
}
