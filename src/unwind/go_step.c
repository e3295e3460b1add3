#include "unwind/go_step.h"

struct known_closure {
    const struct go_function *key;
    uint64_t return_address;
};

/* From the CFA. Go saves a link register at the bottom of the frame, and so the caller's frame
 * pointer below the stack pointer. */
static int32_t return_slot(const struct arch *arch, const struct frame_step *step)
{
    return arch->link == NO_REGISTER ? -WORD_BYTES : -step->cfa_offset;
}

bool go_step_from_table(struct binary *binary, const struct go_function *function, uint64_t pc,
                        bool is_return_address, struct frame_step *step)
{
    const struct arch *arch = binary->arch;
    step->go_traits = function->traits;
    step->is_outermost = function->traits & GO_IS_OUTERMOST ||
                         (function->traits & GO_STARTS_STACK && is_return_address);
    int32_t bytes = go_table_frame_bytes(binary_go_table(binary), function, pc);
    if (bytes < 0 || function->traits & GO_WRITES_SP)
        return step->is_outermost;
    step->kind = STEP_PLAIN;
    step->is_from_go_table = true;
    step->cfa_register = arch->sp;
    step->cfa_offset = bytes + arch_call_push_bytes(arch);
    step->lost_registers = arch->general_registers & ~REGISTER_BIT(arch->fp);
    if (step->cfa_offset)
        step->saved[step->saved_count++] =
            (struct saved_register){return_slot(arch, step), arch_return_register(arch)};
    else
        step->lost_registers &= ~REGISTER_BIT(arch->link);
    return true;
}

struct frame_step go_step_for_frame(const struct arch *arch, const struct frame_step *step,
                                    const struct frame *frame)
{
    struct frame_step own = *step;
    bool is_empty = step->cfa_offset == arch_call_push_bytes(arch);
    int32_t record_offset = return_slot(arch, step) - WORD_BYTES;
    uint64_t record = frame->sp + (uint64_t)((int64_t)step->cfa_offset + record_offset);
    /* The caller of Duff's device builds a record for it, below its empty frame. */
    own.has_frame_record = frame->sp && frame->fp ? frame->fp == record : !is_empty;
    own.keeps_frame_pointer = !own.has_frame_record && (is_empty || frame->is_interrupted);
    if (!own.keeps_frame_pointer)
        own.lost_registers |= REGISTER_BIT(arch->fp);
    if (own.has_frame_record)
        own.saved[own.saved_count++] = (struct saved_register){record_offset, arch->fp};
    return own;
}

struct systemstack_calls systemstack_calls_make(struct code_cache *code)
{
    return (struct systemstack_calls){code, TABLE_OF(struct known_closure)};
}

void systemstack_calls_clear(struct systemstack_calls *calls)
{
    table_clear(&calls->closures);
}

/* With one call there is no choice. Of several, it is the first after the closure is made. */
static uint64_t call_in(const struct flow_graph *graph, const struct go_function *closure)
{
    uint64_t last = 0, chosen = 0;
    unsigned calls = 0, mentions = 0;
    VEC_FOR(instruction, &graph->instructions) {
        const struct address_form *form = &instruction->accesses[0].at;
        mentions += form->is_in_image && (uint64_t)form->displacement == closure->start;
        if (instruction->flow != FLOW_CALL ||
            !(binary_go_traits(graph->binary, instruction->target) & GO_IS_SYSTEMSTACK))
            continue;
        last = instruction->address + instruction->length;
        chosen = chosen || !mentions ? chosen : last;
        calls++;
    }
    if (calls == 1)
        return last;
    return mentions == 1 ? chosen : 0;
}

/* A closure is named after the function that makes it, as in "runtime.gcStart.func2". */
static uint64_t find_call(struct code_cache *code, struct binary *binary,
                          const struct go_function *closure)
{
    const char *dot = strrchr(closure->name, '.');
    size_t length = dot ? (size_t)(dot - closure->name) : 0;
    const struct go_function *maker;
    for (size_t i = 0; (maker = go_table_function(binary_go_table(binary), i)); i++) {
        if (strncmp(maker->name, closure->name, length) != 0 || maker->name[length])
            continue;
        const struct function_code *function = code_cache_function(code, binary, maker->start);
        uint64_t found = function ? call_in(&function->graph, closure) : 0;
        if (found)
            return found;
    }
    return 0;
}

uint64_t systemstack_call_of(struct systemstack_calls *calls, struct binary *binary, uint64_t pc)
{
    const struct go_function *closure = binary_go_function(binary, pc);
    if (!closure)
        return 0;
    bool is_new = false;
    struct known_closure *known = table_insert(&calls->closures, &closure, &is_new);
    if (is_new)
        known->return_address = find_call(calls->code, binary, closure);
    return known->return_address;
}
