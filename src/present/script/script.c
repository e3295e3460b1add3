#include "present/script/script.h"

#include "base/word_list.h"
#include "present/json.h"
#include "present/script/row_stream.h"
#include "present/stack_output.h"

#define TEXT_FIELDS                                                                                \
    "comm,tid,time,event,op,addr,data_symbol,member,data_object,latency,level,ip,symbol,"          \
    "code_object,srcline"
#define STACK_INDENT 8

struct script {
    struct script_request request;
    struct field_list fields;
    VEC(struct column)
    columns; /* the fields, then the stacks, then the schema's version for JSON */
    bool has_stack_column, has_alloc_stack_column;
    struct stack_json *stack_json;
    struct output stack; /* gathers the text of one */
    struct row_stream *rows;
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
    *script = (struct script){.request = *request, .stack = output_for_later(out)};
    TRY(choose_fields(script));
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
    }
    struct row_form form = {script->columns.items, script->columns.count, request->separator,
                            request->is_json};
    script->rows = row_stream_new(&form, out);
    *result = TAKE(script);
    return NULL;
}

void script_free(struct script *script)
{
    if (!script)
        return;
    row_stream_free(script->rows);
    stack_json_free(script->stack_json);
    output_clear(&script->stack);
    field_list_clear(&script->fields);
    vec_clear(&script->columns);
    free(script);
}

static const char *stack_in_line(struct script *script, struct named_stack stack)
{
    if (stack.status == STACK_ABSENT)
        return NULL;
    if (script->request.is_json)
        return stack_json_text(script->stack_json, stack);
    script->stack.text.size = 0;
    stack_append_line(&script->stack.text, stack);
    return buffer_text(&script->stack.text);
}

static const char *stack_in_lines(struct script *script, struct named_stack stack)
{
    script->stack.text.size = 0;
    stack_write_text(&script->stack, stack, STACK_INDENT);
    return buffer_text(&script->stack.text);
}

static struct error *write_sample(void *context, struct resolved_sample *resolved)
{
    struct script *script = context;
    const struct script_request *request = &script->request;
    bool is_text = !request->is_json && !request->separator;
    VEC_FOR(field, &script->fields.all) {
        struct cell cell = field_value(*field, resolved, is_text);
        if ((*field)->traits & FIELD_IS_TRANSIENT)
            row_stream_add_copy(script->rows, cell.text);
        else
            row_stream_add(script->rows, cell);
    }
    if (script->has_stack_column)
        row_stream_add_copy(script->rows, stack_in_line(script, resolved_stack(resolved)));
    if (script->has_alloc_stack_column)
        row_stream_add_copy(script->rows,
                            stack_in_line(script, resolved_allocation_stack(resolved)));
    if (request->is_json)
        row_stream_add(script->rows, cell_number(JSON_SCHEMA_VERSION));
    bool has_stack_below = is_text && request->stacks == SCRIPT_STACKS_BELOW;
    return row_stream_end_row(
        script->rows, has_stack_below ? stack_in_lines(script, resolved_stack(resolved)) : NULL);
}

static void end_recording(void *context, const struct ended_recording *recording)
{
    (void)recording;
    const struct script *script = context;
    row_stream_flush(script->rows);
}

struct sample_sink script_sink(struct script *script)
{
    bool has_stacks = script->has_stack_column || script->request.stacks == SCRIPT_STACKS_BELOW;
    unsigned details =
        DETAIL_TIME | field_list_details(&script->fields) | (has_stacks ? DETAIL_STACK : 0);
    return (struct sample_sink){write_sample, script, end_recording, ~details};
}
