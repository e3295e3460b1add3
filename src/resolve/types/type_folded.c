#include "resolve/types/type_folded.h"

#include "resolve/types/allocating_call.h"
#include "resolve/types/type_flow.h"

static bool is_same_place(const struct pointee *a, const struct pointee *b)
{
    return a->type && b->type && a->offset == b->offset && pointee_has_same_type(a, b);
}

static struct pointee as_member(const struct typed_function *function,
                                const struct code_names *code, enum access_op op,
                                const struct fold_member *member)
{
    if (member->is_described)
        return type_flow_of_access(function, code->address, op);
    struct argument_types arguments = argument_types_of_twin(function, member->function);
    return type_flow_from_arguments(function, &arguments, code->address, op);
}

static struct pointee as_every_member(const struct typed_function *function,
                                      const struct code_names *code, enum access_op op)
{
    struct pointee shared = as_member(function, code, op, code->fold->members.items);
    for (size_t i = 1; shared.type && i < code->fold->members.count; i++) {
        struct pointee other = as_member(function, code, op, &code->fold->members.items[i]);
        shared = is_same_place(&shared, &other) ? shared : NO_POINTEE;
    }
    return shared;
}

static bool is_clone(const struct code_names *code)
{
    const struct symbol *symbol = binary_function_symbol(code->binary, code->address);
    return symbol && symbol->raw_name[symbol_length_without_clone(symbol->raw_name)];
}

struct coded_type type_folded_of_access(struct typed_functions *functions,
                                        const struct code_names *code, enum access_op op)
{
    const struct typed_function *function =
        typed_functions_find(functions, code->binary, code->address);
    struct coded_type type = {0};
    if (!function)
        return type;
    type.scale = type_flow_largest_scale(function, code->address);
    if (!code_is_described(code)) {
        type.pointee = code->member ? as_member(function, code, op, code->member)
                                    : as_every_member(function, code, op);
        type.needs_caller = !type.pointee.type;
        return type;
    }
    type.pointee = type_flow_of_access(function, code->address, op);
    const struct dwarfvars_function *source = code_function(code);
    if (!type.pointee.type || !source || type.pointee.is_from_symbol)
        return type;
    enum dwarfvars_folding folding = dwarfvars_folding_at(function->vars, code->address);
    type.folds_with_caller = folding == DWARFVARS_FOLDS_ANY;
    if (folding == DWARFVARS_FOLDS_ANY && source->caller)
        type.doubt = CODE_MAY_BE_INLINED_TWIN;
    if (folding != DWARFVARS_FOLDS_UNSEEN && !(folding == DWARFVARS_FOLDS_ANY && is_clone(code)))
        return type;
    /* Merged functions differ only in what they are passed. */
    struct argument_types own =
        argument_types_of_twin(function, real_function_at(function->vars, code->address));
    type.needs_caller = type_flow_from_arguments(function, &own, code->address, op).type;
    if (type.needs_caller)
        type.doubt = folding == DWARFVARS_FOLDS_ANY ? CODE_MAY_BE_CLONED_TWIN : CODE_MAY_BE_MERGED;
    return type;
}

static bool suits_a_member(const struct typed_function *function, const struct code_names *code,
                           enum access_op op, const struct pointee *passed)
{
    for (size_t i = 0; code->fold && i < code->fold->members.count; i++) {
        struct pointee declared = as_member(function, code, op, &code->fold->members.items[i]);
        if (declared.type && pointee_encloses(passed, &declared))
            return true;
    }
    return false;
}

struct coded_type type_folded_by_caller(struct typed_functions *functions,
                                        const struct code_names *code, enum access_op op,
                                        struct coded_type own, const struct code_names *caller)
{
    const struct typed_function *from =
        caller->binary && code_is_described(caller)
            ? typed_functions_find(functions, caller->binary, caller->address)
            : NULL;
    uint32_t call = from ? call_returning_to(from, caller->address + 1) : NOT_FOUND;
    if (call == NOT_FOUND)
        return own;
    const struct typed_function *function =
        typed_functions_find(functions, code->binary, code->address);
    struct argument_types arguments = argument_types_of_call(from, call);
    struct pointee passed = type_flow_from_arguments(function, &arguments, code->address, op);
    /* Otherwise a tail call may lie between the two, with other arguments. */
    bool is_direct = code->member || (caller->binary == code->binary &&
                                      call_target(from, call) == code->function_start);
    if (!passed.type || type_is_generic(passed.type) ||
        !(is_direct || suits_a_member(function, code, op, &passed)))
        return own;
    if (!own.pointee.type || coded_type_may_yield(&own, &passed))
        own.pointee = passed;
    if (!code_is_generic(caller) && !is_clone(caller) && is_same_place(&own.pointee, &passed))
        own.doubt = CODE_IS_SURE;
    return own;
}

/* gcc folds functions only over types of one layout, which tells that from most casts. */
bool coded_type_may_yield(const struct coded_type *type, const struct pointee *other)
{
    return type->doubt && other->type && pointee_prefer(&type->pointee, other) == PREFER_NEITHER &&
           (type->doubt == CODE_MAY_BE_MERGED || pointee_has_same_layout(&type->pointee, other));
}

bool code_is_generic(const struct code_names *code)
{
    const struct dwarfvars_function *function = code_function(code);
    while (function && function->caller)
        function = function->caller;
    return function && dwarfvars_function_argument(binary_variables(code->binary), function, 0);
}

bool type_has_merged_twin(const struct code_names *code, const struct pointee *at)
{
    const struct dwarfvars_function *function = code_function(code);
    struct dwarfvars *vars = function ? binary_variables(code->binary) : NULL;
    const struct dwarfvars_variable *local = NULL;
    for (size_t i = 0; vars && (local = dwarfvars_variable_in(vars, code->address, i)); i++) {
        if (local->function != function || local->type->kind != DWARFVARS_POINTER ||
            dwarfvars_piece_of(vars, local, 0))
            continue;
        struct pointee twin = {vars, dwarfvars_type_target(vars, local->type),
                               .offset = at->offset};
        if (type_is_aggregate(twin.type) && !pointee_has_same_type(at, &twin) &&
            pointee_has_same_layout(at, &twin))
            return true;
    }
    return false;
}
