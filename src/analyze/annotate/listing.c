#include "analyze/annotate/listing.h"

#include "base/text.h"
#include "resolve/types/type_flow.h"

#include <inttypes.h>

void listing_clear(struct listing *listing)
{
    vec_clear(&listing->lines);
}

static void append_target(struct buffer *text, const struct listing_source *source, uint64_t target)
{
    struct symbol *symbol = binary_function_symbol(source->binary, target);
    struct range function = {0};
    if (symbol)
        function.start = symbol->start;
    else if (!binary_function_at(source->binary, target, &function))
        return;
    if (function.start == source->start && target != source->start)
        buffer_printf(text, " <+0x%" PRIx64 ">", target - function.start);
    else if (symbol && target == symbol->start)
        buffer_printf(text, " <%s>", binary_function_name(source->binary, symbol));
    else if (symbol)
        buffer_printf(text, " <%s+0x%" PRIx64 ">", binary_function_name(source->binary, symbol),
                      target - symbol->start);
}

/* The address in the image that an instruction accesses or takes; or 0. */
static uint64_t place_in_image(const struct listing_source *source,
                               const struct instruction *instruction)
{
    const struct address_form *at = &instruction->accesses[0].at;
    if (at->is_in_image || !source->binary->arch->has_anchors)
        return at->is_in_image && !at->is_page ? (uint64_t)at->displacement : 0;
    const struct typed_function *function =
        typed_functions_find(source->recording->functions, source->binary, instruction->address);
    uint32_t index =
        function ? flow_graph_find(function->flow->graph, instruction->address) : NOT_FOUND;
    if (index == NOT_FOUND)
        return 0;
    const struct effect *sum = &instruction->effects[0];
    uint32_t number = instruction->access_count ? function->flow->addresses[index][0] : NO_VALUE;
    if (!instruction->access_count && sum->operation == OPERATION_ADD &&
        sum->target < TARGET_FLAGS) {
        OWNED_MEMORY uint32_t *state = dataflow_state(function->flow, index, true);
        number = state[sum->target];
    }
    const struct value *value = &function->flow->values.items[number];
    return value->kind == VALUE_IN_IMAGE ? (uint64_t)value->constant : 0;
}

static const char *global_of(const struct listing_source *source,
                             const struct instruction *instruction)
{
    uint64_t place = place_in_image(source, instruction);
    struct symbol *symbol =
        place ? symbol_list_find(&binary_symbols(source->binary)->objects, place) : NULL;
    return symbol ? symbol_name(symbol, source->names) : NULL;
}

static const char *outermost_call(const struct listing_source *source, uint64_t address)
{
    const struct dwarfvars_function *call = binary_innermost_call(source->binary, address);
    while (call && call->caller && call->caller->caller)
        call = call->caller;
    if (!call || !call->call_file)
        return NULL;
    return names_format(source->names, "%s:%u", path_base_name(call->call_file), call->call_line);
}

static void name_access(struct listing_line *line, const struct listing_source *source,
                        const struct instruction *instruction)
{
    const struct ended_recording *recording = source->recording;
    if (!instruction->access_count)
        return;
    line->data = global_of(source, instruction);
    /* The variables of folded code are those of just one of its functions. */
    if (!line->source_path || binary_fold_at(source->binary, instruction->address))
        return;
    const struct typed_function *function =
        typed_functions_find(recording->functions, source->binary, instruction->address);
    struct pointee at =
        function ? type_flow_of_access(function, instruction->address, OP_UNKNOWN) : NO_POINTEE;
    if (!at.type)
        return;
    struct type_names names =
        type_namer_find(recording->type_namer, &at, instruction->accesses[0].width);
    line->type = names.type;
    line->member = names.member;
}

/* Gives the instruction's length, or 0 if it cannot be read. */
static unsigned describe(struct listing_line *line, const struct listing_source *source)
{
    uint64_t address = source->start + line->offset;
    line->srcline = binary_srcline(source->binary, address);
    line->call_srcline = outermost_call(source, address);
    line->source_path = names_intern(
        source->names, binary_source_line(source->binary, address, &line->source_line));
    const struct arch *arch = source->binary->arch;
    struct span code = binary_bytes_at(source->binary, address);
    if (!arch || !code.size)
        return 0;
    struct instruction instruction;
    SCOPED(buffer) text = {0};
    arch->decode(code, address, &instruction);
    arch->disassemble(code, address, &text);
    if (instruction.target)
        append_target(&text, source, instruction.target);
    const char *global = global_of(source, &instruction);
    if (global && !instruction.access_count)
        buffer_printf(&text, " <%s>", global);
    line->instruction = names_intern(source->names, buffer_text(&text));
    name_access(line, source, &instruction);
    return instruction.length;
}

void listing_add_function(struct listing *listing, const struct listing_source *source)
{
    const struct symbol *symbol = binary_function_symbol(source->binary, source->start);
    struct range bounds = {0};
    if (symbol)
        bounds.end = symbol->start + symbol->size;
    else if (!binary_function_at(source->binary, source->start, &bounds))
        return;
    for (uint64_t offset = 0; source->start + offset < bounds.end;) {
        struct listing_line line = {.offset = offset};
        unsigned length = describe(&line, source);
        if (!length)
            return;
        vec_push(&listing->lines, line);
        offset += length;
    }
}

void listing_add_line(struct listing *listing, const struct listing_source *source, uint64_t offset)
{
    size_t position = vec_count_up_to(&listing->lines, offset);
    if (position && listing->lines.items[position - 1].offset == offset)
        return;
    struct listing_line line = {.offset = offset};
    if (source->binary)
        describe(&line, source);
    vec_insert(&listing->lines, position, line);
}
