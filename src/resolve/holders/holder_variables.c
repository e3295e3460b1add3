#include "resolve/holders/holder_variables.h"

#include "base/text.h"
#include "resolve/go_slots.h"
#include "resolve/types/allocating_call.h"
#include "resolve/types/landing_pads.h"
#include "resolve/types/type_flow.h"

#define MAX_SEEDS_TRIED (UINT8_MAX + 1)
#define NOT_NAMED UINT64_MAX

static uint64_t address_of(const struct frame_point *frame, uint32_t instruction)
{
    return frame->function->flow->graph->instructions.items[instruction].address;
}

static bool is_running_at(const struct frame_point *frame, uint32_t instruction,
                          const struct dwarfvars_function *function)
{
    const struct dwarfvars_function *at =
        dwarfvars_function_at(frame->function->vars, address_of(frame, instruction));
    while (at && at != function)
        at = at->caller;
    return at;
}

static enum frame_role role_of(struct holder_namer *namer, const struct frame_point *frame,
                               const struct dwarfvars_function *function)
{
    bool is_new = false;
    struct known_function *known = table_insert(&namer->functions, &function, &is_new);
    if (is_new)
        known->role = frame_role_of(frame->code, function, &(struct wrapper_globs){0});
    return known->role;
}

/* An allocator's wrapper has every block in the same `void *`. */
static bool is_users(struct holder_namer *namer, const struct frame_point *frame,
                     const struct dwarfvars_variable *variable)
{
    enum frame_role role = role_of(namer, frame, variable->function);
    struct pointee target = pointee_of_pointer(frame->function->vars, variable->type);
    return role != ROLE_LIBRARY &&
           !(role == ROLE_WRAPPER && target.type && type_is_generic(target.type));
}

/* Such as a range loop's __for_begin, or OpenMP's .omp_data_i. */
static bool is_compilers(const char *name)
{
    return text_starts_with(name, "__") || strpbrk(name, ".~#");
}

static uint64_t order_in_scope(struct holder_namer *namer, const struct frame_point *frame,
                               const struct dwarfvars_variable *variable)
{
    const struct dwarfvars_function *function = variable->function;
    if (!function || !variable->name || is_compilers(variable->name) ||
        !is_users(namer, frame, variable))
        return NOT_NAMED;
    uint64_t depth = 0;
    for (const struct dwarfvars_function *outer = function->caller; outer; outer = outer->caller)
        depth++;
    /* Of one function's, a container owns what a pointer only borrows, and the earlier was copied.
     */
    bool borrows = !holder_type_owns(namer, frame->function->vars, variable->type);
    return depth << 33 | (uint64_t)borrows << 32 | variable->line;
}

/* The lower the better. */
static uint64_t order_of(struct holder_namer *namer, const struct frame_point *frame,
                         const struct dwarfvars_variable *variable, uint32_t use)
{
    if (!code_is_described(frame->code))
        return NOT_NAMED;
    bool is_new = false;
    struct known_variable *known = table_insert(&namer->variables, &variable, &is_new);
    if (is_new)
        known->order = order_in_scope(namer, frame, variable);
    const struct dwarfvars_function *function = variable->function;
    if (known->order != NOT_NAMED && function->caller &&
        !is_running_at(frame, frame->instruction, function) && !is_running_at(frame, use, function))
        return NOT_NAMED;
    return known->order;
}

/* DWARF gives a variable all of its block, though a temporary may have its slot until it is
 * declared. */
static bool is_declared_later(const struct frame_point *frame,
                              const struct dwarfvars_variable *variable, uint32_t instruction)
{
    struct dwarfvars *vars = frame->function->vars;
    uint64_t pc = address_of(frame, instruction);
    unsigned line = 0;
    const char *file = dwarfvars_line_at(vars, pc, &line);
    const struct dwarfvars_function *at = dwarfvars_function_at(vars, pc);
    for (; at && at != variable->function; at = at->caller) {
        file = at->call_file;
        line = at->call_line;
    }
    return at && line && line < variable->line && !variable->is_parameter && file && at->file &&
           strcmp(path_base_name(file), path_base_name(at->file)) == 0;
}

static void choose_seeds(struct holder_namer *namer, const struct frame_point *frame,
                         const struct seed *seeds, size_t count, struct known_value *best)
{
    uint64_t orders[MAX_VARIABLES_TRIED] = {0};
    const size_t room = COUNT_OF(orders);
    for (size_t i = 0; i < MIN(count, MAX_SEEDS_TRIED); i++) {
        if (is_in_landing_pad(frame->function, seeds[i].first))
            continue;
        uint64_t order = order_of(namer, frame, seeds[i].held.variable, best->key.use);
        if (order != NOT_NAMED && seeds[i].held.is_in_frame &&
            is_declared_later(frame, seeds[i].held.variable, seeds[i].first))
            continue;
        bool is_known = false;
        for (size_t j = 0; j < best->count; j++)
            is_known |= seeds[best->seeds[j]].held.variable == seeds[i].held.variable;
        if (order == NOT_NAMED || is_known || (best->count == room && order >= orders[room - 1]))
            continue;
        size_t at = best->count < room ? best->count++ : room - 1;
        for (; at && orders[at - 1] > order; at--) {
            orders[at] = orders[at - 1];
            best->seeds[at] = best->seeds[at - 1];
        }
        orders[at] = order;
        best->seeds[at] = (uint8_t)i;
    }
}

size_t variables_with_value(struct holder_namer *namer, const struct frame_point *frame,
                            uint32_t value, uint32_t use,
                            const struct seed *out[MAX_VARIABLES_TRIED])
{
    size_t count = 0;
    const struct seed *seeds = typed_function_seeds(frame->function, value, &count);
    if (!count)
        return 0;
    bool is_new = false;
    struct known_value *known = table_insert(
        &namer->values, &(struct known_value_key){frame->code, frame->instruction, value, use},
        &is_new);
    if (is_new)
        choose_seeds(namer, frame, seeds, count, known);
    for (size_t i = 0; i < known->count; i++)
        out[i] = &seeds[known->seeds[i]];
    return known->count;
}

const struct dwarfvars_variable *variable_in_frame(struct holder_namer *namer,
                                                   const struct frame_point *frame, int32_t offset,
                                                   uint32_t use, uint64_t *inside)
{
    const struct typed_function *function = frame->function;
    size_t count = 0;
    const struct dwarfvars_live *live =
        function->vars ? dwarfvars_live_at(function->vars, address_of(frame, use), &count) : NULL;
    const struct dwarfvars_variable *best = NULL;
    uint64_t best_order = NOT_NAMED;
    for (size_t i = 0; i < count; i++) {
        int32_t start = frame_offset_of_piece(function->flow, live[i].piece, use);
        uint64_t distance = (uint64_t)((int64_t)offset - start);
        if (start == NO_OFFSET || distance >= live[i].piece->size ||
            address_of(frame, use) >= piece_true_end(function->flow, function->vars, &live[i]))
            continue;
        uint64_t order = order_of(namer, frame, live[i].variable, use);
        if (order < best_order && !is_declared_later(frame, live[i].variable, use)) {
            best = live[i].variable;
            best_order = order;
            *inside = live[i].piece->offset + distance;
        }
    }
    return best;
}

/** Where a function stands: in a call of `callee`, which is NULL if it is not known. */
struct statement {
    const struct dwarfvars_function *function, *callee;
    unsigned line;
};

static bool is_constructor_of(struct dwarfvars *vars, const struct dwarfvars_function *function,
                              const struct dwarfvars_type *type)
{
    struct pointee self = pointee_of_pointer(vars, dwarfvars_function_parameter(vars, function, 0));
    return self.type &&
           pointee_has_same_type(&self, &(struct pointee){.vars = vars, .type = type}) &&
           function->name && text_starts_with(function->name, type->plain->name);
}

static bool is_result_of(struct dwarfvars *vars, const struct dwarfvars_function *function,
                         const struct dwarfvars_type *type)
{
    struct pointee result = pointee_of_pointer(vars, dwarfvars_function_result(vars, function)),
                   declared = pointee_of_pointer(vars, type);
    return result.type && declared.type && pointee_has_same_type(&result, &declared);
}

static const struct dwarfvars_variable *declared_by(struct dwarfvars *vars, uint64_t pc,
                                                    struct statement statement)
{
    const struct dwarfvars_variable *found = NULL, *variable = NULL;
    for (size_t i = 0; (variable = dwarfvars_variable_at(vars, pc, i)); i++) {
        if (variable->function != statement.function || variable->line != statement.line ||
            variable->is_parameter)
            continue;
        if (found)
            return NULL;
        found = variable;
    }
    if (!found || !statement.callee)
        return NULL;
    bool fits = statement.callee->caller ? is_constructor_of(vars, statement.callee, found->type)
                                         : is_result_of(vars, statement.callee, found->type);
    return fits ? found : NULL;
}

const struct dwarfvars_variable *
variable_initialised_by(struct holder_namer *namer, const struct frame_point *frame, uint32_t call)
{
    const struct typed_function *function = frame->function;
    struct dwarfvars *vars = function->vars;
    uint64_t pc = address_of(frame, call), target = call_target(function, call);
    struct statement statement = {0};
    if (!vars || !dwarfvars_line_at(vars, pc, &statement.line))
        return NULL;
    statement.function = dwarfvars_function_at(vars, pc);
    statement.callee = target ? real_function_at(vars, target) : NULL;
    while (statement.function) {
        const struct dwarfvars_variable *variable = declared_by(vars, pc, statement);
        if (variable && order_of(namer, frame, variable, call) != NOT_NAMED)
            return variable;
        statement = (struct statement){statement.function->caller, statement.function,
                                       statement.function->call_line};
    }
    return NULL;
}

const struct seed *container_at_work(struct holder_namer *namer, const struct frame_point *frame,
                                     bool *is_users)
{
    const struct seed *found = NULL;
    const struct dwarfvars_function *function = code_function(frame->code);
    for (; function && role_of(namer, frame, function) == ROLE_LIBRARY;
         function = function->caller) {
        VEC_FOR(seed, &frame->function->seeds) {
            const struct dwarfvars_variable *variable = seed->held.variable;
            if (variable->function == function && variable_is_self(variable) &&
                !seed->held.is_address &&
                holder_type_is_container(namer, seed->pointee.vars, seed->pointee.type)) {
                found = seed;
                break;
            }
        }
    }
    *is_users = function != NULL;
    return found;
}
