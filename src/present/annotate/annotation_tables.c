#include "present/annotate/annotation_output.h"

#include "present/behaviour_cells.h"
#include "present/heading.h"
#include "present/json.h"
#include "present/separated.h"

struct annotated_row {
    const struct annotated_function *function;
    const struct listing_line *line;
    const struct hit *hit; /* NULL if the event has no sample at the line */
    size_t event_index;
};

struct annotated_rows {
    const struct annotation *annotation;
    const struct overview *overview;
    VEC(struct annotated_row) all;
};

static void annotated_rows_clear(struct annotated_rows *rows)
{
    vec_clear(&rows->all);
}

static void add_rows(struct annotated_rows *rows, const struct annotated_function *function,
                     size_t event_index, bool lists_unsampled)
{
    size_t next = 0;
    VEC_FOR(line, &function->listing.lines) {
        size_t before = rows->all.count;
        for (;
             next < function->hits.count && function->hits.items[next]->key.offset == line->offset;
             next++) {
            const struct hit *hit = function->hits.items[next];
            if (amounts_of_event(&hit->amounts, event_index).samples)
                vec_push(&rows->all, (struct annotated_row){function, line, hit, event_index});
        }
        if (rows->all.count == before && lists_unsampled)
            vec_push(&rows->all, (struct annotated_row){function, line, NULL, event_index});
    }
}

static void fill_row(void *context, size_t index, struct cell *cells)
{
    const struct annotated_rows *rows = context;
    const struct annotated_row *row = &rows->all.items[index];
    const struct event_overview *event = &rows->overview->events.items[row->event_index];
    struct hit hit = row->hit ? *row->hit : (struct hit){.key = hit_key_of_line(row->line)};
    struct amount amount = amounts_of_event(&hit.amounts, row->event_index);
    *cells++ = cell_text(event->name);
    *cells++ = cell_text(row->function->symbol);
    *cells++ = cell_text(row->function->object);
    *cells++ = cell_number_if(row->function->has_start, row->line->offset);
    *cells++ = cell_text(row->line->instruction);
    *cells++ = cell_text(row->line->srcline);
    *cells++ = cell_text(hit.key.data);
    *cells++ = cell_text(hit.key.type);
    *cells++ = cell_text(hit.key.member);
    *cells++ = cell_number(amount.samples);
    *cells++ = cell_number(amount.cost);
    *cells++ = cell_ratio(amount.cost, event->kept.cost);
    *cells++ = cell_text(row->function->label);
    *cells++ = cell_text(hit.key.holder);
    behaviour_fill(cells, annotation_row(rows->annotation, &hit, row->event_index));
}

void annotation_write_table(struct output *out, const struct annotation *annotation,
                            const struct overview *overview, enum output_form form,
                            const char *separator)
{
    static const struct column columns[] = {{"event", .format = FORMAT_TEXT},
                                            {"symbol", .format = FORMAT_TEXT},
                                            {"code_object", .format = FORMAT_TEXT},
                                            {"symbol_offset", .format = FORMAT_NUMBER},
                                            {"instruction", .format = FORMAT_TEXT},
                                            {"srcline", .format = FORMAT_TEXT},
                                            {"data", .format = FORMAT_TEXT},
                                            {"type", .format = FORMAT_TEXT},
                                            {"member", .format = FORMAT_TEXT},
                                            {"samples", .format = FORMAT_NUMBER},
                                            {"cost", .format = FORMAT_NUMBER},
                                            {"share", .format = FORMAT_SHARE},
                                            {"function", .format = FORMAT_TEXT},
                                            {"holder", .format = FORMAT_TEXT},
                                            BEHAVIOUR_COLUMNS};
    SCOPED(annotated_rows) rows = {annotation, .overview = overview};
    VEC_FOR(function, &annotation->shown) {
        for (size_t i = 0; i < overview->events.count; i++) {
            if (overview->events.items[i].all.samples)
                add_rows(&rows, *function, i, annotation->request.lists_unsampled);
        }
    }
    struct sheet sheet = {columns, COUNT_OF(columns), rows.all.count, fill_row, &rows};
    if (form == FORM_SEPARATED) {
        separated_write_sheet(out, &sheet, separator);
    } else if (form == FORM_JSON_LINES) {
        json_write_lines(out, &sheet);
    } else {
        json_begin_document(out);
        heading_add_json(out, overview);
        json_add_table(out, "rows", &sheet);
        json_end_document(out);
    }
}
