#include "present/script/script.h"

#include "base/word_list.h"
#include "present/json.h"
#include "present/readable.h"
#include "present/separated.h"
#include "present/stack_output.h"

#define TEXT_FIELDS                                                                                \
    "comm,tid,time,event,trace,op,addr,data_symbol,member,data_object,latency,level,ip,symbol,"    \
    "code_object,srcline"
#define ACCESS_COLUMNS 7 /* from op to level */
#define STACK_INDENT 8
/* A column of text is as wide as its widest value so far, up to this. */
#define WIDEST_PADDED 32

struct script {
    struct script_request request;
    struct output *out;
    struct field_list fields;
    bool has_stack_column, has_alloc_stack_column;
    size_t trace_column; /* in the default line of text; else 0 */
    /* The fields, then the stacks, then the schema's version for JSON. */
    VEC(struct column) columns;
    struct cell *cells;
    struct buffer stack, alloc_stack; /* hold those cells' text */

    /* What each form of output remembers from row to row. */
    size_t *widths;
    struct separated_writer separated;
    struct json_writer *json;
    struct stack_json *stack_json;
};

static struct error *add_fields(struct script *script, const char *list)
{
    SCOPED(word_list) names = {0};
    word_list_split(&names, list);
    if (!names.all.count)
        return error_usage("--fields needs at least one field");
    VEC_FOR(name, &names.all) {
        const struct field *field = NULL;
        if (name_is_among(*name, "stack")) {
            script->has_stack_column = true;
            continue;
        }
        if (name_is_among(*name, "alloc_stack")) {
            script->has_alloc_stack_column = true;
            continue;
        }
        TRY(field_require(*name, "field", &field));
        field_list_add(&script->fields, field);
    }
    return NULL;
}

static struct error *choose_fields(struct script *script)
{
    const struct script_request *request = &script->request;
    bool adds = request->fields && *request->fields == '+';
    bool wants_stacks = request->stacks == SCRIPT_STACKS_BELOW;
    script->has_stack_column = wants_stacks && (request->is_json || request->separator);
    if (!request->fields || adds) {
        script->has_stack_column |= request->stacks == SCRIPT_STACKS_IN_LINE && !request->separator;
        script->has_alloc_stack_column = request->is_json && script->has_stack_column;
        if (!request->is_json && !request->separator) {
            TRY(add_fields(script, TEXT_FIELDS));
            script->trace_column = field_list_add(&script->fields, field_find("trace"));
        }
        for (size_t i = 0; (request->is_json || request->separator) && field_at(i); i++)
            field_list_add(&script->fields, field_at(i));
    }
    return request->fields ? add_fields(script, request->fields + adds) : NULL;
}

struct error *script_new(const struct script_request *request, struct output *out,
                         struct script **result)
{
    OWNED(script) *script = NEW(struct script);
    *script = (struct script){.request = *request, .out = out};
    TRY(choose_fields(script));
    VEC_FOR(field, &script->fields.all) {
        bool is_raw = request->is_json && (*field)->traits & FIELD_IS_JSON;
        vec_push(
            &script->columns,
            (struct column){(*field)->name, .format = is_raw ? FORMAT_JSON : (*field)->format});
    }
    enum cell_format stack_format = request->is_json ? FORMAT_JSON : FORMAT_TEXT;
    if (script->has_stack_column)
        vec_push(&script->columns, (struct column){"stack", .format = stack_format});
    if (script->has_alloc_stack_column)
        vec_push(&script->columns, (struct column){"alloc_stack", .format = stack_format});
    if (request->is_json)
        vec_push(&script->columns, (struct column){"schema", .format = FORMAT_NUMBER});

    const struct column *columns = script->columns.items;
    size_t count = script->columns.count;
    script->cells = allocate(count, sizeof *script->cells);
    if (request->is_json) {
        script->json = json_writer_new(columns, count);
        script->stack_json = stack_json_new();
    } else if (request->separator) {
        script->separated =
            (struct separated_writer){columns, count, .separator = request->separator};
        separated_write_names(&script->separated, out);
    } else {
        script->widths = allocate(count, sizeof *script->widths);
    }
    *result = TAKE(script);
    return NULL;
}

void script_free(struct script *script)
{
    if (!script)
        return;
    json_writer_free(script->json);
    stack_json_free(script->stack_json);
    separated_writer_clear(&script->separated);
    free(script->widths);
    buffer_clear(&script->stack);
    buffer_clear(&script->alloc_stack);
    free(script->cells);
    field_list_clear(&script->fields);
    vec_clear(&script->columns);
    free(script);
}

static struct cell stack_cell(struct script *script, struct named_stack stack, struct buffer *text)
{
    if (stack.status == STACK_ABSENT)
        return NULL_CELL;
    text->size = 0;
    if (script->json)
        stack_json_append(script->stack_json, stack, text);
    else
        stack_append_line(text, stack);
    return cell_text(buffer_text(text));
}

static void fill_cells(struct script *script, struct resolved_sample *resolved)
{
    struct cell *cell = script->cells;
    VEC_FOR(field, &script->fields.all)
        *cell++ = field_value(*field, resolved, !script->json && !script->request.separator);
    if (script->has_stack_column)
        *cell++ = stack_cell(script, resolved_stack(resolved), &script->stack);
    if (script->has_alloc_stack_column)
        *cell++ = stack_cell(script, resolved_allocation_stack(resolved), &script->alloc_stack);
    if (script->json)
        *cell = cell_number(JSON_SCHEMA_VERSION);
}

/* In the default line, a tracepoint's fields stand in for the columns of the access that it lacks,
 * and other samples have no place for them. */
static size_t next_column(const struct script *script, size_t column)
{
    size_t trace = script->trace_column, next = column + 1;
    if (trace && next == trace && !script->cells[trace].text)
        return next + 1;
    return trace && column == trace ? next + ACCESS_COLUMNS : next;
}

static void write_text(struct script *script)
{
    struct buffer *text = &script->out->text;
    size_t padding = 0;
    for (size_t i = 0; i < script->columns.count; i = next_column(script, i)) {
        buffer_pad(text, padding);
        size_t start = text->size;
        readable_append(text, script->columns.items[i].format, script->cells[i]);
        if (text->size == start)
            buffer_u8(text, '-');
        size_t width = MIN(text->size - start, WIDEST_PADDED);
        script->widths[i] = MAX(script->widths[i], width);
        padding = script->widths[i] - width + 1;
    }
    output_end_line(script->out);
}

static struct error *write_sample(void *context, struct resolved_sample *resolved)
{
    struct script *script = context;
    fill_cells(script, resolved);
    if (script->json) {
        json_writer_append(script->json, script->cells, &script->out->text);
        output_end_line(script->out);
    } else if (script->request.separator) {
        separated_write_row(&script->separated, script->cells, script->out);
    } else {
        write_text(script);
        if (script->request.stacks == SCRIPT_STACKS_BELOW)
            stack_write_text(script->out, resolved_stack(resolved), STACK_INDENT);
    }
    return output_check(script->out);
}

struct sample_sink script_sink(struct script *script)
{
    return (struct sample_sink){write_sample, script, .end_recording = NULL};
}
