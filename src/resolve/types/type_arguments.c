#include "resolve/types/type_arguments.h"

#include "resolve/types/type_flow.h"

/* A larger struct is passed in memory. */
#define WORDS_IN_REGISTERS 2

/** A word of a parameter, counted from the first parameter's. */
static struct pointee parameter_word(struct dwarfvars *vars,
                                     const struct dwarfvars_function *function, size_t word)
{
    const struct dwarfvars_variable parameter = {
        .type = dwarfvars_function_parameter(vars, function, word / WORDS_IN_REGISTERS)};
    uint64_t offset = word % WORDS_IN_REGISTERS * POINTER_BYTES;
    return parameter.type && offset < parameter.type->size
               ? pointee_held_in(vars, &parameter, offset)
               : NO_POINTEE;
}

static bool is_seeded_as(const struct typed_function *function, uint32_t value,
                         const struct pointee *wanted)
{
    size_t count = 0;
    const struct seed *seeds = typed_function_seeds(function, value, &count);
    for (size_t i = 0; wanted->type && i < count; i++) {
        if (!seeds[i].pointee.offset && pointee_has_same_type(&seeds[i].pointee, wanted))
            return true;
    }
    return false;
}

static size_t parameter_count(struct dwarfvars *vars, const struct dwarfvars_function *function)
{
    size_t count = 0;
    while (dwarfvars_function_parameter(vars, function, count))
        count++;
    return count;
}

/* The compiler may have dropped parameters, so the described function's show which register holds
 * which. */
struct argument_types argument_types_of_twin(const struct typed_function *function,
                                             const struct dwarfvars_function *twin)
{
    struct argument_types types = {0};
    struct dwarfvars *vars = function->vars;
    const struct flow_graph *graph = function->flow->graph;
    const struct dwarfvars_function *own =
        vars && twin ? real_function_at(vars, graph->instructions.items[0].address) : NULL;
    size_t count = own ? parameter_count(vars, own) : 0, next = 0;
    if (!count || count != parameter_count(vars, twin))
        return types;
    OWNED_MEMORY uint32_t *entry = dataflow_state(function->flow, 0, false);
    for (unsigned i = 0; i < MIN(graph->arch->argument_count, MAX_TYPED_ARGUMENTS); i++) {
        for (size_t word = next; word < count * WORDS_IN_REGISTERS; word++) {
            struct pointee declared = parameter_word(vars, own, word);
            if (is_seeded_as(function, entry[graph->arch->arguments[i]], &declared)) {
                types.pointees[i] = parameter_word(vars, twin, word);
                next = word + 1;
                break;
            }
        }
    }
    return types;
}

struct argument_types argument_types_of_call(const struct typed_function *caller, uint32_t call)
{
    struct argument_types types = {0};
    const struct arch *arch = caller->flow->graph->arch;
    OWNED_MEMORY uint32_t *state = dataflow_state(caller->flow, call, false);
    for (unsigned i = 0; i < MIN(arch->argument_count, MAX_TYPED_ARGUMENTS); i++) {
        types.pointees[i] = type_flow_of_value(caller, state[arch->arguments[i]], call);
        types.pointees[i].is_from_symbol = false;
    }
    return types;
}
