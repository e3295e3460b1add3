#include "resolve/go_slots.h"

static bool is_ever_in_register(struct dwarfvars *vars, const struct dwarfvars_variable *variable)
{
    const struct dwarfvars_piece *piece;
    for (size_t i = 0; (piece = dwarfvars_piece_of(vars, variable, i)); i++) {
        if (piece->storage == DWARFVARS_AS_VALUE)
            return true;
    }
    return false;
}

static bool stores_to(const struct dataflow *flow, uint32_t index,
                      const struct dwarfvars_piece *piece)
{
    const struct arch *arch = flow->graph->arch;
    const struct instruction *instruction = &flow->graph->instructions.items[index];
    const struct memory_operand *access = instruction->accesses;
    if (!instruction->access_count || access->op != OP_STORE || access->at.index != NO_REGISTER)
        return false;
    int32_t offset = frame_offset_of(arch, flow->frame.before[index], &access->at);
    uint64_t from_cfa = (uint64_t)((int64_t)offset - arch_call_push_bytes(arch));
    return offset != NO_OFFSET && from_cfa - (uint64_t)piece->displacement < piece->size;
}

uint64_t piece_true_end(const struct dataflow *flow, struct dwarfvars *vars,
                        const struct dwarfvars_live *live)
{
    const struct flow_graph *graph = flow->graph;
    const struct dwarfvars_piece *piece = live->piece;
    /* A parameter has its own slot, above the CFA. */
    if (!graph->arch->is_go || piece->storage != DWARFVARS_IN_MEMORY ||
        piece->base != DWARFVARS_BASE_CFA || piece->displacement >= 0 ||
        !is_ever_in_register(vars, live->variable))
        return piece->end_pc;
    for (size_t i = vec_count_below(&graph->instructions, piece->start_pc);
         i < graph->instructions.count && graph->instructions.items[i].address < piece->end_pc;
         i++) {
        if (stores_to(flow, (uint32_t)i, piece))
            return graph->instructions.items[i].address;
    }
    return piece->end_pc;
}
