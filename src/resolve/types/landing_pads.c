#include "resolve/types/landing_pads.h"

#include "resolve/types/allocating_call.h"

#define MAX_THROW_INSTRUCTIONS 6

static bool never_returns(const struct typed_function *function, uint32_t call)
{
    static const char *const parts[] = {"__throw_",      "__cxa_throw",
                                        "__cxa_rethrow", "_Unwind_Resume",
                                        "terminatev",    "__clang_call_terminate",
                                        "__assert_fail", "__stack_chk_fail",
                                        "9panicking",    "handle_alloc_error"};
    const char *name = call_callee_name(function, call);
    for (size_t i = 0; name && i < COUNT_OF(parts); i++) {
        if (strstr(name, parts[i]))
            return true;
    }
    return name && (call_goes_to(function, call, "abort") || call_goes_to(function, call, "exit"));
}

/* Marks its instructions, and says whether control can leave it. Many places share one short block
 * that only throws. */
static bool run_block(const struct typed_function *function, const struct block *block,
                      bool *is_reached)
{
    const struct instruction *instructions = function->flow->graph->instructions.items;
    uint32_t end = block->first;
    while (end < block->end &&
           !(instructions[end].flow == FLOW_CALL && never_returns(function, end)))
        end++;
    if (end == block->end || end - block->first > MAX_THROW_INSTRUCTIONS)
        memset(is_reached + block->first, true, end - block->first);
    return end == block->end;
}

static bool *find_reached(const struct typed_function *function)
{
    const struct flow_graph *graph = function->flow->graph;
    bool *is_reached = allocate(graph->instructions.count, sizeof *is_reached);
    OWNED_MEMORY bool *is_entered = allocate(graph->blocks.count, sizeof *is_entered);
    OWNED_MEMORY bool *is_left = allocate(graph->blocks.count, sizeof *is_left);
    for (bool has_changed = true; has_changed;) {
        has_changed = false;
        for (size_t i = 0; i < graph->blocks.count; i++) {
            const struct block *block = &graph->blocks.items[i];
            bool enters = !i || block->is_entry;
            for (uint32_t j = 0; j < block->edge_count && !is_entered[i]; j++)
                enters |= is_left[block_edges(graph, block)[j].from];
            if (enters && !is_entered[i]) {
                is_entered[i] = has_changed = true;
                is_left[i] = run_block(function, block, is_reached);
            }
        }
    }
    return is_reached;
}

bool is_in_landing_pad(const struct typed_function *function, uint32_t instruction)
{
    if (!function->is_reached)
        ((struct typed_function *)function)->is_reached = find_reached(function);
    return instruction < function->flow->graph->instructions.count &&
           !function->is_reached[instruction];
}
