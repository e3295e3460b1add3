#include "present/script.h"

#include "base/word_list.h"
#include "present/json.h"
#include "present/readable.h"
#include "present/separated.h"
#include "present/stack_output.h"

#define TEXT_FIELDS                                                                                \
    "comm,tid,time,event,op,addr,data_symbol,member,data_object,latency,level,ip,symbol,"          \
    "code_object,srcline"
/* Lines are written at once, so a column is as wide as its widest value so far, up to this. */
#define WIDEST_PADDED 32
#define STACK_INDENT 8

struct script {
    struct script_request request;
    struct output *out;
    struct field_list fields;
    VEC(struct column) columns;
    struct cell *cells; /* the fields', then the stacks', then the schema's version for JSON */
    size_t *widths;
    bool has_stack_column, has_alloc_stack_column;
    struct stack_json *stack_json;
    struct buffer stack_text, alloc_stack_text;
    struct json_writer *json;
    struct separated_writer separated;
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
        if (!request->is_json && !request->separator)
            TRY(add_fields(script, TEXT_FIELDS));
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
    size_t count =
        script->fields.all.count + script->has_stack_column + script->has_alloc_stack_column;
    script->cells = allocate(count + 1, sizeof(struct cell));
    script->widths = allocate(count, sizeof(size_t));
    VEC_FOR(field, &script->fields.all)
        vec_push(&script->columns, (struct column){(*field)->name, .format = (*field)->format});
    enum cell_format stack_format = request->is_json ? FORMAT_JSON : FORMAT_TEXT;
    if (script->has_stack_column)
        vec_push(&script->columns, (struct column){"stack", .format = stack_format});
    if (script->has_alloc_stack_column)
        vec_push(&script->columns, (struct column){"alloc_stack", .format = stack_format});
    if (request->is_json) {
        script->stack_json = stack_json_new();
        vec_push(&script->columns, (struct column){"schema", .format = FORMAT_NUMBER});
        script->cells[count] = cell_number(JSON_SCHEMA_VERSION);
        script->json = json_writer_new(script->columns.items, script->columns.count);
    } else if (request->separator) {
        script->separated = (struct separated_writer){script->columns.items, count,
                                                      .separator = request->separator};
        separated_write_names(&script->separated, out);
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
    buffer_clear(&script->stack_text);
    buffer_clear(&script->alloc_stack_text);
    separated_writer_clear(&script->separated);
    field_list_clear(&script->fields);
    vec_clear(&script->columns);
    free(script->cells);
    free(script->widths);
    free(script);
}

static void write_text_line(struct script *script)
{
    struct buffer *text = &script->out->text;
    size_t padding = 0;
    for (size_t i = 0; i < script->columns.count; i++) {
        buffer_repeat(text, ' ', padding);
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

static struct cell stack_cell(struct script *script, struct named_stack stack, struct buffer *text)
{
    if (stack.status == STACK_ABSENT)
        return NULL_CELL;
    text->size = 0;
    if (script->json)
        buffer_puts(text, stack_json_text(script->stack_json, stack));
    else
        stack_append_line(text, stack);
    return cell_text(buffer_text(text));
}

static struct error *write_sample(void *context, struct naming *naming)
{
    struct script *script = context;
    bool is_text = !script->json && !script->request.separator;
    struct cell *cell = script->cells;
    VEC_FOR(field, &script->fields.all)
        *cell++ = field_value(*field, naming, is_text);
    if (script->has_stack_column)
        *cell++ = stack_cell(script, naming_stack(naming), &script->stack_text);
    if (script->has_alloc_stack_column)
        *cell = stack_cell(script, naming_allocation_stack(naming), &script->alloc_stack_text);
    if (is_text) {
        write_text_line(script);
        if (script->request.stacks == SCRIPT_STACKS_BELOW)
            stack_write_text(script->out, naming_stack(naming), STACK_INDENT);
    } else if (script->json) {
        json_writer_append(script->json, script->cells, &script->out->text);
        output_end_line(script->out);
    } else {
        separated_write_row(&script->separated, script->cells, script->out);
    }
    return output_check(script->out);
}

struct naming_sink script_sink(struct script *script)
{
    bool has_stacks = script->has_stack_column || script->request.stacks == SCRIPT_STACKS_BELOW;
    unsigned details =
        DETAIL_TIME | field_list_details(&script->fields) | (has_stacks ? DETAIL_STACK : 0);
    return (struct naming_sink){write_sample, script, .ignored_details = ~details};
}
