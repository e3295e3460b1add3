#include "flow/call_clobbers.h"

/* For one call and all that it leads to. Past this, it is taken to change everything. */
#define MAX_INSTRUCTIONS 1024

struct search {
    struct binary *binary;
    uint64_t written;
    unsigned instructions;
};

/* Returns false once nothing is known to be preserved. */
static bool add_function(struct search *search, uint64_t address)
{
    const struct arch *arch = binary_arch_at(search->binary, address);
    struct range bounds;
    if (!address || !binary_function_at(search->binary, address, &bounds))
        return false;
    struct instruction instruction;
    for (uint64_t at = bounds.start; at < bounds.end; at += instruction.length) {
        arch->decode(binary_bytes_at(search->binary, at), at, &instruction);
        search->written |= instruction_written_registers(&instruction);
        bool has_target = instruction.flow == FLOW_BRANCH || instruction.flow == FLOW_JUMP ||
                          instruction.flow == FLOW_CALL || instruction.flow == FLOW_INDIRECT_JUMP;
        bool leaves =
            has_target && (instruction.target < bounds.start || instruction.target >= bounds.end);
        if (++search->instructions > MAX_INSTRUCTIONS ||
            !(arch->call_clobbered & ~search->written) ||
            (leaves && !add_function(search, instruction.target)))
            return false;
    }
    return true;
}

uint64_t call_clobbers_allowed(const struct arch *arch, struct binary *binary,
                               const struct instruction *call)
{
    unsigned traits = arch->is_go ? binary_go_traits(binary, call->target) : 0;
    if (traits & GO_IS_BARRIER)
        return arch->go_barrier_clobbered;
    return traits & GO_IS_DUFF ? arch->go_duff_clobbered : arch->call_clobbered;
}

uint64_t call_clobbers_of(struct binary *binary, const struct instruction *call)
{
    struct search search = {binary, .written = REGISTER_BIT(binary->arch->link)};
    return call_clobbers_allowed(binary_arch_at(binary, call->address), binary, call) &
           (add_function(&search, call->target) ? search.written : ~UINT64_C(0));
}

uint64_t *call_clobbers_find(const struct flow_graph *graph, struct binary *binary)
{
    uint64_t *clobbers = allocate(graph->instructions.count, sizeof *clobbers);
    for (size_t i = 0; i < graph->instructions.count; i++) {
        if (graph->instructions.items[i].flow == FLOW_CALL)
            clobbers[i] = call_clobbers_of(binary, &graph->instructions.items[i]);
    }
    return clobbers;
}
