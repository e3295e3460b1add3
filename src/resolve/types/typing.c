#include "resolve/types/typing.h"

#include "base/error.h"
#include "base/number.h"
#include "base/table.h"
#include "resolve/types/pools.h"
#include "resolve/types/type_folded.h"
#include "resolve/types/type_pointer.h"
#include "sample/call_stack.h"

struct access_key {
    const struct code_names *code;
    const struct code_names *caller; /* NULL for what holds whoever calls */
    uint64_t op;
};

struct typed_access {
    struct access_key key;
    bool has_debug_info;
    struct coded_type type;
};

struct declared_symbol {
    const struct symbol *key;
    struct declaration declaration;
};

struct typed_allocation {
    const struct allocation *key;
    struct block_type type;
    struct pool_verdict pool;
};

struct known_change {
    const struct code_names *key;
    struct read_modify_write change;
};

struct known_twin {
    struct twin_key {
        const struct code_names *code;
        const struct dwarfvars_type *type;
    } key;
    bool exists;
};

struct typing {
    struct typed_functions *functions;
    struct live_pointers *pointers;
    struct table accesses, symbols, allocations, changes, twins;
    bool has_asked_for_debug_info;
};

struct typing *typing_new(void)
{
    struct typing *typing = NEW(struct typing);
    *typing = (struct typing){typed_functions_new(),
                              live_pointers_new(),
                              TABLE_OF(struct typed_access),
                              TABLE_OF(struct declared_symbol),
                              TABLE_OF(struct typed_allocation),
                              TABLE_OF(struct known_change),
                              TABLE_OF(struct known_twin),
                              .has_asked_for_debug_info = false};
    return typing;
}

void typing_free(struct typing *typing)
{
    if (!typing)
        return;
    typed_functions_free(typing->functions);
    live_pointers_free(typing->pointers);
    table_clear(&typing->accesses);
    table_clear(&typing->symbols);
    table_clear(&typing->allocations);
    table_clear(&typing->changes);
    table_clear(&typing->twins);
    free(typing);
}

struct typed_functions *typing_functions(struct typing *typing)
{
    return typing->functions;
}

struct read_modify_write typing_read_modify_write(struct typing *typing,
                                                  const struct code_names *code)
{
    bool is_new = false;
    struct known_change *known = table_insert(&typing->changes, &code, &is_new);
    if (is_new && code->binary)
        known->change = read_modify_write_at(typed_functions_code(typing->functions), code->binary,
                                             code->address);
    return known->change;
}

/* Valid until the next call. */
static const struct typed_access *typed_access(struct typing *typing,
                                               const struct typing_input *input)
{
    const struct code_names *code = input->code;
    struct access_key key = {code, NULL, input->sample->access.op};
    bool is_new = false;
    struct typed_access *access = table_insert(&typing->accesses, &key, &is_new);
    if (is_new && binary_source_function(code->binary, code->address)) {
        access->has_debug_info = true;
        access->type = type_folded_of_access(typing->functions, code, key.op);
        typed_functions_trim(typing->functions);
    }
    return access;
}

/* NULL if the stack does not show it. */
static const struct code_names *caller_of(const struct typing_input *input)
{
    const struct call_stack *calls = &input->sample->calls;
    if (calls->count < 2 || calls->frames[1].is_interrupted || input->sample->mode != MODE_USER)
        return NULL;
    struct code_names *codes[2];
    for (size_t i = 0; i < COUNT_OF(codes); i++)
        codes[i] = code_resolver_find(input->callers, input->space, MODE_USER,
                                      frame_lookup_pc(&calls->frames[i]), input->sample->time);
    /* Registers from a later moment may be those of another function. */
    if (codes[0]->binary != input->code->binary ||
        codes[0]->function_start != input->code->function_start)
        return NULL;
    return code_resolver_in_frame(input->callers, codes[1], input->space, calls, 1);
}

static struct coded_type coded_type_of(struct typing *typing, const struct typing_input *input)
{
    /* Without a width, the instruction was not seen to make this access: the sample may have
     * skidded past it. */
    if (!input->sample->access.width)
        return (struct coded_type){0};
    struct coded_type own = typed_access(typing, input)->type;
    struct access_key key = {input->code, own.needs_caller ? caller_of(input) : NULL,
                             input->sample->access.op};
    if (!key.caller)
        return own;
    bool is_new = false;
    struct typed_access *access = table_insert(&typing->accesses, &key, &is_new);
    if (is_new) {
        access->type = type_folded_by_caller(typing->functions, key.code, key.op, own, key.caller);
        typed_functions_trim(typing->functions);
    }
    return access->type;
}

struct pointee typing_by_pointer(struct typing *typing, const struct typing_input *input)
{
    return code_is_described(input->code)
               ? type_pointer_find(typing->pointers, input->space, input->sample)
               : NO_POINTEE;
}

struct pointee typing_by_dataflow(struct typing *typing, const struct typing_input *input)
{
    return coded_type_of(typing, input).pointee;
}

static struct declaration declaration_of(struct typing *typing, const struct typing_input *input)
{
    const struct data_names *data = input->data;
    if (!data->symbol || !data->binary || data->has_alternatives || data->local.variable)
        return data->local;
    bool is_new = false;
    struct declared_symbol *known = table_insert(&typing->symbols, &data->symbol, &is_new);
    if (is_new)
        known->declaration =
            declaration_find(data->binary, data->symbol, data->kind == KIND_TLS,
                             (struct code_place){input->code->binary, input->code->address});
    return known->declaration;
}

static struct pointee candidate_of_variable(struct declaration declaration,
                                            const struct data_names *data)
{
    if (!declaration.variable)
        return NO_POINTEE;
    struct pointee pointee =
        pointee_in_object(declaration.vars, declaration.variable->type, (int64_t)data->offset);
    pointee_add_index(&pointee, data->stride);
    return pointee_normalized(pointee);
}

/* Only the block's size says that an array reaches the place, and the code reads something else. */
static bool is_belied(const struct block_type *block, const struct pointee *candidate,
                      const struct pointee *by_code, unsigned width)
{
    if (block->extent == BLOCK_ARRAY || block->extent == BLOCK_WITH_TAIL)
        return false;
    bool is_in_tail = pointee_is_in_tail(candidate);
    if (!is_in_tail && !candidate->is_array)
        return false;
    if (is_in_tail && block->extent == BLOCK_UNSURE && !pointee_fits_scalar(candidate, width))
        return true;
    if (!by_code->type || type_is_generic(by_code->type) || type_is_aggregate(by_code->type))
        return false;
    return !pointee_encloses(candidate, by_code) ||
           (by_code->is_array && !pointee_is_in_array_of(candidate, by_code->type));
}

/* Valid until the next call. */
static struct typed_allocation *typed_allocation(struct typing *typing,
                                                 const struct allocation *allocation)
{
    bool is_new = false;
    struct typed_allocation *known = table_insert(&typing->allocations, &allocation, &is_new);
    if (is_new)
        known->type = type_allocation_find(typing->functions, allocation);
    return known;
}

static const struct block_type *block_type_of(struct typing *typing,
                                              const struct allocation *allocation)
{
    return &typed_allocation(typing, allocation)->type;
}

bool typing_is_chunk(struct typing *typing, const struct allocation *allocation,
                     const struct heap_block *block)
{
    if (block->size < SMALLEST_CHUNK_BYTES)
        return false;
    struct typed_allocation *known = typed_allocation(typing, allocation);
    return block_is_chunk(typing->functions, allocation, &known->type, block, &known->pool);
}

/* `type` has what the code says of the place, and gets the size of the block's header. */
static struct pointee candidate_of_block(struct typing *typing, const struct typing_input *input,
                                         struct data_type *type)
{
    const struct data_names *data = input->data;
    if (!data->allocation)
        return NO_POINTEE;
    const struct block_type *block = block_type_of(typing, data->allocation);
    type->header_bytes = magnitude(block->start.offset);
    struct pointee candidate =
        block_type_at(block, input->sample->block.size, data->offset, data->stride);
    if (!candidate.type || !type_is_aggregate(candidate.type))
        return candidate;
    unsigned width = input->sample->access.width;
    bool fits = pointee_fits_width(&candidate, width) || pointee_is_in_virtual_base(&candidate);
    return fits && !is_belied(block, &candidate, &type->at, width) ? candidate : NO_POINTEE;
}

static void consider(struct data_type *type, struct pointee candidate, enum type_method method)
{
    if (pointee_prefer(&type->at, &candidate) == PREFER_SECOND) {
        type->at = candidate;
        type->method = method;
        type->unresolved = RESOLVED;
    }
}

/* The code and the block give two types, and the code may be another function's. */
static void settle_doubt(const struct block_type *source, enum code_doubt doubt,
                         struct pointee block, struct data_type *type)
{
    if (doubt != CODE_MAY_BE_INLINED_TWIN && !source->may_be_twins) {
        type->at = block;
        type->method = TYPE_ALLOCATION;
    } else {
        *type = (struct data_type){.declaration = type->declaration,
                                   .unresolved = UNRESOLVED_FOLDED_CODE};
    }
}

/* The code indexes a member of the block's type through a cast of a pointer to its first member,
 * which then looks like an array of those. */
static bool runs_past_header(const struct pointee *by_code, const struct pointee *block)
{
    struct pointee header = {by_code->vars, by_code->type, .offset = 0},
                   start = {block->vars, block->type, .offset = 0};
    return by_code->is_array && pointee_encloses(&start, &header) &&
           !pointee_has_same_type(by_code, block) && !pointee_encloses(block, by_code);
}

/* The block was made for one struct, and the code sees another. Either the compiler merged two
 * branches that cast differently, or the program has put the block to another use. */
static bool is_other_object(const struct pointee *by_code, const struct pointee *block)
{
    return !block->is_array && pointee_prefer(by_code, block) == PREFER_NEITHER &&
           !pointee_is_in_virtual_base(block) && !pointee_is_in_tail(block);
}

static bool is_larger_than_block(const struct pointee *by_code, const struct sample *sample)
{
    return by_code->type->size > sample->block.size &&
           type_is_never_cut(by_code->vars, by_code->type);
}

/* Steps that are no whole elements, and do not go along a member. Those that add up to an element
 * pass if the block is surely an array. */
static bool is_out_of_step(struct pointee element, uint64_t scale, enum block_extent extent)
{
    if (!element.type || !element.is_array || scale <= 1 || !type_is_aggregate(element.type) ||
        (extent == BLOCK_ARRAY && element.type->size % scale == 0))
        return false;
    return scale % element.type->size != 0 && !pointee_is_in_array_with_step(&element, scale);
}

/* As runs_past_header(), for a block of no known type. Few programs have short arrays of a struct
 * of one word, and many have such a header. */
static bool may_be_past_header(const struct pointee *by_code, const struct typing_input *input)
{
    uint64_t size = by_code->type->size;
    return by_code->is_array && size <= POINTER_BYTES && input->data->offset >= size &&
           input->sample->block.size / size < FEWEST_UNSURE_ELEMENTS;
}

/* Drops the code's struct where the block speaks against it, and the block's where either may be
 * right. */
static void check_against_block(const struct typing_input *input, struct pointee *block,
                                struct data_type *type)
{
    /* A guessed address may be in another block, which then says nothing of this object. */
    bool is_guessed = input->sample->access.method == ADDRESS_INFERRED;
    bool is_refuted =
        (!is_guessed && is_larger_than_block(&type->at, input->sample)) ||
        (block->type ? runs_past_header(&type->at, block) : may_be_past_header(&type->at, input));
    if (!is_refuted && (is_guessed || !block->type || !is_other_object(&type->at, block)))
        return;
    *block = is_refuted && !is_guessed ? *block : NO_POINTEE;
    type->at = NO_POINTEE;
    type->method = TYPE_UNKNOWN;
}

static bool has_merged_twin(struct typing *typing, const struct code_names *code,
                            const struct pointee *at)
{
    bool is_new = false;
    struct known_twin *known =
        table_insert(&typing->twins, &(struct twin_key){code, at->type}, &is_new);
    if (is_new)
        known->exists = type_has_merged_twin(code, at);
    return known->exists;
}

/* In order of trust: a later candidate has to say more than the earlier ones. */
static void infer(struct typing *typing, const struct typing_input *input, struct data_type *type)
{
    struct coded_type coded = coded_type_of(typing, input);
    const struct code_names *caller = coded.folds_with_caller ? caller_of(input) : NULL;
    if (caller && !code_is_described(caller)) {
        coded = (struct coded_type){0};
        type->unresolved = UNRESOLVED_FOLDED_CODE;
    } else {
        consider(type, coded.pointee, TYPE_DATAFLOW);
        consider(type, typing_by_pointer(typing, input), TYPE_POINTER);
    }
    struct pointee block = candidate_of_block(typing, input, type);
    if (!type->at.type && block.type &&
        is_out_of_step(block, coded.scale, block_type_of(typing, input->data->allocation)->extent))
        return;
    if (coded_type_may_yield(&coded, &block)) {
        settle_doubt(block_type_of(typing, input->data->allocation), coded.doubt, block, type);
        return;
    }
    if (input->data->allocation && type->at.type && type_is_aggregate(type->at.type))
        check_against_block(input, &block, type);
    if (type->at.type && type_is_aggregate(type->at.type) &&
        !(block.type && pointee_has_same_type(&block, &type->at)) &&
        has_merged_twin(typing, input->code, &type->at))
        *type = (struct data_type){.declaration = type->declaration,
                                   .header_bytes = type->header_bytes,
                                   .unresolved = type->unresolved};
    consider(type, block, TYPE_ALLOCATION);
    /* Pointers may spell one type in several ways, which would split the block's rows. */
    if (block.type && block.offset == type->at.offset && pointee_has_same_type(&block, &type->at)) {
        block.is_array |= type->at.is_array;
        type->at = block;
    }
}

/* A program may keep objects of its own in an array of bytes. */
static void look_into_bytes(struct typing *typing, const struct typing_input *input,
                            struct data_type *type)
{
    struct data_type inferred = {.declaration = type->declaration};
    infer(typing, input, &inferred);
    if (inferred.at.type && type_is_aggregate(inferred.at.type) && !inferred.at.is_from_symbol &&
        !pointee_encloses(&type->at, &inferred.at))
        *type = inferred;
}

/* An addition shows the size of its integer, even where the load was widened. A struct that has
 * no such integer there is an earlier or a later use of the memory. */
static void check_against_addition(struct typing *typing, const struct typing_input *input,
                                   struct data_type *type)
{
    struct read_modify_write change = typing_read_modify_write(typing, input->code);
    if (!change.is_addition)
        return;
    type->width = MIN(type->width, change.width);
    if (type->method != TYPE_VARIABLE && !pointee_fits_addition(&type->at, type->width))
        *type = (struct data_type){.declaration = type->declaration, .width = type->width};
}

static void ask_for_debug_info(struct typing *typing, const struct typing_input *input)
{
    const struct image *program = address_space_main_image(input->space);
    if (typing->has_asked_for_debug_info || !program || binary_has_debug_info(program->binary))
        return;
    typing->has_asked_for_debug_info = true;
    warning("%s has no debug information, so its types, members and locals have no names; %s, or "
            "install its debug package",
            program->binary->name,
            binary_go_table(program->binary) ? "link it without -s and -w" : "compile it with -g");
}

static enum unresolved reason_for_no_type(struct typing *typing, const struct typing_input *input)
{
    const struct data_names *data = input->data;
    if (data->has_alternatives)
        return UNRESOLVED_NO_TYPE;
    /* A saved register has no type to find. */
    if (data->kind == KIND_STACK && data->variable && !data->local.variable)
        return RESOLVED;
    if (!code_is_described(input->code))
        return UNRESOLVED_FOLDED_CODE;
    ask_for_debug_info(typing, input);
    if (data->allocation)
        return data->allocation->unresolved;
    bool has_debug_info = data->binary ? binary_has_debug_info(data->binary)
                                       : typed_access(typing, input)->has_debug_info;
    return has_debug_info ? UNRESOLVED_NO_TYPE : UNRESOLVED_NO_DEBUG_INFO;
}

void typing_find(struct typing *typing, const struct typing_input *input, struct data_type *type)
{
    const struct access *access = &input->sample->access;
    *type = (struct data_type){0};
    if (access->status != ACCESS_MADE || input->data->kind == KIND_PROFILER)
        return;
    type->declaration = declaration_of(typing, input);
    consider(type, candidate_of_variable(type->declaration, input->data), TYPE_VARIABLE);
    /* The code would give the type of whichever alternative the compiler kept. */
    if (!type->method && !access->is_in_frame && !input->data->has_alternatives)
        infer(typing, input, type);
    else if (type->method && !access->is_in_frame && pointee_is_in_bytes(&type->at))
        look_into_bytes(typing, input, type);
    type->width = access->width;
    if (type->method && type->width && !access->is_in_frame && type_is_aggregate(type->at.type))
        check_against_addition(typing, input, type);
    if (!type->method && !type->unresolved)
        type->unresolved = reason_for_no_type(typing, input);
}

const char *type_method_name(enum type_method method)
{
    static const char *const names[] = {[TYPE_VARIABLE] = "variable",
                                        [TYPE_POINTER] = "pointer",
                                        [TYPE_DATAFLOW] = "dataflow",
                                        [TYPE_ALLOCATION] = "allocation"};
    return names[method];
}
