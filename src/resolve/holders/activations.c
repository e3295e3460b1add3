#include "resolve/holders/activations.h"

#include "base/table.h"
#include "resolve/types/allocating_call.h"
#include "resolve/wrappers.h"

/* A longer function seldom just fetches a pointer, and is costly to read. */
#define MAX_CALLEE_BYTES 2048

bool activate(struct call_chain *chain, size_t index, struct activation *out)
{
    chain->used = MAX(chain->used, index + 1);
    const struct code_names *code = index < chain->count ? chain->codes[index] : NULL;
    /* Its caller has told which of several folded functions it is. */
    if (code && code->fold)
        chain->used = MAX(chain->used, index + 2);
    const struct typed_function *function =
        code && code->binary ? typed_functions_find(chain->functions, code->binary, code->address)
                             : NULL;
    uint32_t at = function ? flow_graph_holding(function->flow->graph, code->address) : NOT_FOUND;
    *out = (struct activation){{function, code, at}, at, index, .id = index};
    return at != NOT_FOUND;
}

bool activate_caller(struct call_chain *chain, const struct activation *in, struct activation *out)
{
    if (in->caller)
        *out = *in->caller;
    return in->caller || (activate(chain, in->index + 1, out) &&
                          instruction_of(out, out->call)->flow == FLOW_CALL);
}

bool activate_callee(struct call_chain *chain, const struct activation *caller,
                     struct activation *out)
{
    struct binary *binary = caller->point.function->binary;
    uint64_t target = call_target(caller->point.function, caller->call);
    const struct symbol *symbol = target ? binary_function_symbol(binary, target) : NULL;
    if (!symbol || symbol->start != target || strchr(symbol->raw_name, '@') ||
        symbol->size > MAX_CALLEE_BYTES)
        return false;
    const struct typed_function *function = typed_functions_find(chain->functions, binary, target);
    *out =
        (struct activation){{function, code_resolver_in_binary(chain->resolver, binary, target), 0},
                            0,
                            caller->index,
                            (caller->id + 1) * HASH_MULTIPLIER + caller->call,
                            caller,
                            .depth = caller->depth + 1};
    return function && flow_graph_find(function->flow->graph, target) == 0;
}

bool calls_directly(struct call_chain *chain, const struct activation *caller,
                    const struct activation *callee)
{
    const struct typed_function *function = caller->point.function;
    struct code_place start = {callee->point.function->binary, instruction_of(callee, 0)->address};
    uint64_t target = call_target(function, caller->call);
    const struct symbol *symbol = target ? binary_function_symbol(function->binary, target) : NULL;
    if (target && !(symbol && strchr(symbol->raw_name, '@')))
        return function->binary == start.binary && target == start.address;
    /* The C library's variants of memcpy() jump to each other, but keep their arguments. */
    const struct symbol *own = binary_function_symbol(start.binary, start.address);
    return code_is_in_runtime(callee->point.code) ||
           (own && call_goes_to(function, caller->call, own->raw_name)) ||
           !code_cache_is_jumped_to(typed_functions_code(chain->functions), start.binary,
                                    start.address);
}
