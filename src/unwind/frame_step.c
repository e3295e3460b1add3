#include "unwind/frame_step.h"

#include "base/text.h"
#include "flow/stack_switch.h"
#include "unwind/go_step.h"

/* Of any architecture. */
#define MAX_CALL_BYTES 8
/* The dynamic loader's entry code, which has no rules, is shorter than this. */
#define ENTRY_CODE_BYTES 96

struct known_step {
    struct step_key {
        struct code_place place;
        uint64_t is_return_address;
    } key;
    struct frame_step step;
};

struct step_cache {
    struct code_cache *code;
    struct table steps;
};

struct step_cache *step_cache_new(struct code_cache *code)
{
    struct step_cache *cache = NEW(struct step_cache);
    *cache = (struct step_cache){code, TABLE_OF(struct known_step)};
    return cache;
}

void step_cache_free(struct step_cache *cache)
{
    if (cache)
        table_clear(&cache->steps);
    free(cache);
}

static void add_saved(struct frame_step *step, uint8_t number, int32_t cfa_offset)
{
    if (number != NO_REGISTER)
        step->saved[step->saved_count++] = (struct saved_register){cfa_offset, number};
}

static void step_from_rule(const struct arch *arch, const struct frame_rule *rule,
                           struct frame_step *step)
{
    step->kind = rule->is_plain ? STEP_PLAIN : STEP_EXPRESSION;
    step->is_outermost = rule->is_outermost;
    step->is_signal_return = rule->is_signal_return;
    if (rule->has_plain_cfa)
        step->cfa_register = arch_register_from_dwarf(arch, rule->cfa_register);
    step->cfa_offset = rule->cfa_offset;
    for (unsigned i = 0; i < rule->saved_count; i++)
        add_saved(step, arch_register_from_dwarf(arch, rule->saved[i].number),
                  rule->saved[i].cfa_offset);
}

/* Makes up the rule that is missing. Its base is the frame pointer, where there is one. */
static void step_from_position(const struct arch *arch, struct frame_position at,
                               struct frame_step *step)
{
    int32_t cfa = arch_call_push_bytes(arch);
    step->kind = STEP_PLAIN;
    step->cfa_register = at.fp == NO_OFFSET ? arch->sp : arch->fp;
    step->cfa_offset = cfa - (at.fp == NO_OFFSET ? at.sp : at.fp);
    if (at.return_address != IN_LINK_REGISTER)
        add_saved(step, arch_return_register(arch), at.return_address - cfa);
    if (at.fp != NO_OFFSET)
        add_saved(step, arch->fp, at.fp - cfa);
}

/* lld and mold give the PLT no rules. */
static void step_in_plt(const struct arch *arch, struct binary *binary, uint64_t pc,
                        struct frame_step *step)
{
    const struct segment *segment = binary_segment_at(binary, pc);
    if (!segment)
        return;
    struct frame_position at = frame_position_at_entry(arch);
    at.sp -= (int32_t)arch->plt_stack_bytes(binary_bytes_at(binary, segment->address),
                                            segment->address, pc);
    step_from_position(arch, at, step);
}

/* Whether the stack pointer stands at one known place at each instruction, however it is reached.
 * The path through a call does not count: the call may never return. */
static bool has_fixed_layout(struct function_code *function)
{
    const struct flow_graph *graph = &function->graph;
    const struct frame_layout *layout = &function_code_dataflow(function)->frame;
    VEC_FOR(edge, &graph->edges) {
        const struct block *from = &graph->blocks.items[edge->from];
        const struct block *to = &graph->blocks.items[edge->to];
        if (from->first == from->end || to->first == to->end ||
            graph->instructions.items[from->end - 1].flow == FLOW_CALL)
            continue;
        if (layout->after[from->end - 1].sp != layout->before[to->first].sp)
            return false;
    }
    return true;
}

static bool is_plain_offset(int32_t offset)
{
    return offset <= 0 && offset > -REALIGNMENT_GAP;
}

/* The part of a function that was moved out of line starts with its frame already built. */
static bool starts_with_empty_frame(struct binary *binary, const struct function_code *function)
{
    const struct frame_rule *rule = binary_frame_rule(binary, function->bounds.start);
    return !rule || (rule->has_plain_cfa && rule->cfa_offset == arch_call_push_bytes(binary->arch));
}

/* All unknown where the code does not show it. `function` may be NULL. */
static struct frame_position position_at(struct step_cache *cache, struct binary *binary,
                                         uint64_t pc, struct function_code **function)
{
    struct function_code *code = code_cache_function(cache->code, binary, pc);
    uint32_t index = code ? flow_graph_holding(&code->graph, pc) : NOT_FOUND;
    if (index == NOT_FOUND || !starts_with_empty_frame(binary, code))
        return (struct frame_position){NO_OFFSET, NO_OFFSET, NO_OFFSET};
    if (function)
        *function = code;
    return function_code_dataflow(code)->frame.before[index];
}

static bool ever_has_frame_pointer(struct function_code *function)
{
    const struct frame_layout *layout = &function_code_dataflow(function)->frame;
    for (size_t i = 0; i < function->graph.instructions.count; i++) {
        if (layout->before[i].fp != NO_OFFSET)
            return true;
    }
    return false;
}

/* With no rules, the function's own code still shows how far it has moved the stack. */
static void step_from_code(const struct arch *arch, struct function_code *function, uint64_t pc,
                           struct frame_step *step)
{
    uint32_t index = flow_graph_holding(&function->graph, pc);
    if (index == NOT_FOUND)
        return;
    struct frame_position at = function_code_dataflow(function)->frame.before[index];
    at.fp = is_plain_offset(at.fp) ? at.fp : NO_OFFSET;
    bool has_cfa = at.fp != NO_OFFSET || (is_plain_offset(at.sp) && has_fixed_layout(function));
    if (has_cfa && (at.return_address == IN_LINK_REGISTER || is_plain_offset(at.return_address)))
        step_from_position(arch, at, step);
    /* With nothing on the stack, whatever was saved has been restored. */
    if (at.sp == 0)
        return;
    VEC_FOR(instruction, &function->graph.instructions)
        step->lost_registers |= instruction_written_registers(instruction);
    if (at.return_address == IN_LINK_REGISTER)
        step->lost_registers &= ~REGISTER_BIT(arch_return_register(arch));
    /* Before the frame record is built and after it is gone, the register is the caller's. */
    if (at.fp == NO_OFFSET && arch->link != NO_REGISTER && ever_has_frame_pointer(function))
        step->lost_registers &= ~REGISTER_BIT(arch->fp);
}

/* For CPUs with a link register, clang before 15 describes only a function's body. That is
 * enough for exceptions, but wrong in a prologue, in an epilogue and on a path that needs no frame.
 */
static void correct_by_code(struct step_cache *cache, struct binary *binary, uint64_t pc,
                            struct frame_step *step)
{
    const struct arch *arch = binary->arch;
    if (arch->link == NO_REGISTER || step->is_outermost || step->is_signal_return)
        return;
    struct function_code *function = NULL;
    struct frame_position at = position_at(cache, binary, pc, &function);
    int32_t base = step->cfa_register == arch->fp ? at.fp : at.sp;
    bool is_comparable = step->cfa_register == arch->fp || step->cfa_register == arch->sp;
    bool is_known = is_plain_offset(at.sp) || is_plain_offset(at.fp);
    if (!is_comparable || !is_known || (int64_t)base + step->cfa_offset == 0)
        return;
    struct frame_step own = {.cfa_register = NO_REGISTER};
    step_from_code(arch, function, pc, &own);
    if (own.kind == STEP_PLAIN)
        *step = own;
}

static bool is_signal_trampoline(const struct binary *binary, uint64_t pc, bool is_return_address)
{
    uint64_t code = binary->arch->signal_return_code;
    for (unsigned run = 0; code && run <= !is_return_address; run++) {
        struct cursor in = cursor_over(binary_bytes_at(binary, pc - run * sizeof code / 2), false);
        if (cursor_u64(&in) == code)
            return true;
    }
    return false;
}

static void step_without_rule(struct step_cache *cache, const struct arch *arch,
                              struct binary *binary, uint64_t pc, struct frame_step *step)
{
    uint64_t entry = binary->file->header.e_entry;
    const char *section = binary_section_at(binary, pc);
    if (section && (text_starts_with(section, ".plt") || strcmp(section, ".iplt") == 0)) {
        step_in_plt(arch, binary, pc, step);
        return;
    }
    struct function_code *function = code_cache_function(cache->code, binary, pc);
    if (function)
        step->is_outermost = entry && function->bounds.start == entry;
    else
        step->is_outermost =
            entry && pc - entry < ENTRY_CODE_BYTES && !binary_frame_rule(binary, entry);
    if (function && !step->is_outermost)
        step_from_code(arch, function, pc, step);
}

static bool follows_call(const struct arch *arch, const struct binary *binary, uint64_t pc)
{
    for (unsigned length = 2; length <= MAX_CALL_BYTES; length++) {
        struct span code = binary_bytes_at(binary, pc - length);
        struct instruction instruction;
        if (code.size < length)
            continue;
        arch->decode(code, pc - length, &instruction);
        if (instruction.flow == FLOW_CALL && instruction.length == length)
            return true;
    }
    return false;
}

static const struct saved_register *find_saved(const struct frame_step *step, uint8_t number)
{
    for (unsigned i = 0; i < step->saved_count; i++) {
        if (step->saved[i].number == number)
            return &step->saved[i];
    }
    return NULL;
}

static void describe_frame_pointer(const struct arch *arch, struct frame_step *step)
{
    const struct saved_register *fp = find_saved(step, arch->fp);
    const struct saved_register *return_address = find_saved(step, arch_return_register(arch));
    step->keeps_frame_pointer =
        !fp && step->kind == STEP_PLAIN && !(step->lost_registers & REGISTER_BIT(arch->fp));
    if (!fp || !return_address ||
        (int64_t)fp->cfa_offset + WORD_BYTES != return_address->cfa_offset)
        return;
    step->has_frame_record =
        step->cfa_register == arch->fp && (int64_t)step->cfa_offset + fp->cfa_offset == 0;
    /* With a link register, gcc's rules stay with the stack pointer in any frame of fixed size. */
    if (arch->link != NO_REGISTER && step->cfa_register == arch->sp)
        step->record_offset = fp->cfa_offset;
}

/* The PLT pushes the link register before it jumps to glibc's resolver. The resolver's rules leave
 * that out of the CFA, and so have the return address above it from the second instruction on. */
static int32_t bytes_pushed_before_entry(struct binary *binary, uint64_t pc)
{
    const struct arch *arch = binary->arch;
    struct range function;
    if (arch->link == NO_REGISTER || !binary_function_at(binary, pc, &function))
        return 0;
    bool may_branch = false;
    unsigned first = arch->insn_length(binary_bytes_at(binary, function.start), &may_branch);
    const struct frame_rule *rule = binary_frame_rule(binary, function.start + first);
    bool is_above = rule && rule->saved_count == 1 && rule->saved[0].cfa_offset == WORD_BYTES &&
                    arch_register_from_dwarf(arch, rule->saved[0].number) == arch->link;
    return is_above ? 2 * WORD_BYTES : 0;
}

static void raise_cfa(struct frame_step *step, int32_t bytes)
{
    step->cfa_offset = (int32_t)((int64_t)step->cfa_offset + bytes);
    for (unsigned i = 0; i < step->saved_count; i++)
        step->saved[i].cfa_offset = (int32_t)((int64_t)step->saved[i].cfa_offset - bytes);
}

static bool saves_result(struct binary *binary, uint64_t pc)
{
    const struct frame_rule *rule = binary_frame_rule(binary, pc);
    struct frame_step step = {0};
    if (rule)
        step_from_rule(binary->arch, rule, &step);
    return find_saved(&step, binary->arch->result);
}

/* libgcc writes the handler's registers over those that its own frame saved, and so must save the
 * result register too, which no other function does. With a link register, its epilogue goes on
 * after the rules have dropped the frame. LLVM's libunwind loads them in code that has no rules. */
static bool is_handing_over(struct step_cache *cache, struct binary *binary, uint64_t pc,
                            const struct frame_step *step, bool has_rule)
{
    bool may_be_libgcc = !has_rule || find_saved(step, binary->arch->result);
    if (!may_be_libgcc && (binary->arch->link == NO_REGISTER || step->cfa_offset))
        return false;
    const struct function_code *function = code_cache_function(cache->code, binary, pc);
    if (!function || !must_switch_stack(function, pc, has_rule))
        return false;
    const struct flow_graph *graph = &function->graph;
    const struct block *block =
        &graph->blocks.items[graph->block_of[flow_graph_holding(graph, pc)]];
    return may_be_libgcc || saves_result(binary, graph->instructions.items[block->first].address);
}

static struct frame_step *find_step(struct step_cache *cache, struct binary *binary, uint64_t pc,
                                    bool is_return_address)
{
    bool is_new = false;
    struct step_key key = {{binary, pc}, is_return_address};
    struct frame_step *step =
        &((struct known_step *)table_insert(&cache->steps, &key, &is_new))->step;
    if (!is_new)
        return step;
    const struct arch *arch = binary->arch;
    uint64_t inside = pc - is_return_address;
    step->cfa_register = NO_REGISTER;
    step->follows_call = is_return_address && follows_call(arch, binary, pc);
    if (is_signal_trampoline(binary, pc, is_return_address)) {
        step->kind = STEP_SIGNAL;
        step->is_signal_return = true;
        return step;
    }
    /* Go's .debug_frame repeats its table, but does not say where the sizes are wrong. */
    const struct go_function *go = binary_go_function(binary, inside);
    if (go && go_step_from_table(binary, go, inside, is_return_address, step))
        return step;
    int32_t pushed = go ? 0 : bytes_pushed_before_entry(binary, inside);
    const struct frame_rule *rule = go ? NULL : binary_frame_rule(binary, inside);
    if (rule)
        step_from_rule(arch, rule, step);
    else
        step_without_rule(cache, arch, binary, inside, step);
    step->is_handing_over = is_handing_over(cache, binary, inside, step, rule);
    if (pushed)
        raise_cfa(step, pushed);
    else if (rule && !is_return_address && !step->is_handing_over)
        correct_by_code(cache, binary, pc, step);
    describe_frame_pointer(arch, step);
    return step;
}

const struct frame_step *frame_step_at(struct step_cache *cache, struct binary *binary, uint64_t pc,
                                       bool is_return_address)
{
    return find_step(cache, binary, pc, is_return_address);
}

bool frame_has_record_at(struct step_cache *cache, struct binary *binary, uint64_t pc,
                         bool is_return_address)
{
    struct frame_step *step = find_step(cache, binary, pc, is_return_address);
    if (!step->has_read_record) {
        struct frame_position at = position_at(cache, binary, pc - is_return_address, NULL);
        step->has_read_record = true;
        step->shows_record =
            at.fp != NO_OFFSET && at.fp - arch_call_push_bytes(binary->arch) == step->record_offset;
    }
    return step->shows_record;
}

uint32_t frame_size_at(struct step_cache *cache, struct binary *binary, uint64_t return_address)
{
    struct frame_step *step = find_step(cache, binary, return_address, true);
    if (step->has_size)
        return step->size;
    step->has_size = true;
    struct function_code *function = NULL;
    int32_t sp = position_at(cache, binary, return_address - 1, &function).sp;
    if (is_plain_offset(sp) && has_fixed_layout(function))
        step->size = (uint32_t)(arch_call_push_bytes(binary->arch) - sp);
    return step->size;
}
