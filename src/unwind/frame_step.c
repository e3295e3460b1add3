#include "unwind/frame_step.h"

#include "base/text.h"

#define WORD_BYTES 8
#define PLT_ENTRY_BYTES 16
#define LONGEST_CALL_BYTES 8
/* The dynamic loader's entry code, which has no rules, is shorter than this. */
#define ENTRY_CODE_BYTES 96

struct known_step {
    struct step_key {
        const struct binary *binary;
        uint64_t pc, is_return_address;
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

static uint8_t register_from_dwarf(const struct arch *arch, unsigned number)
{
    return number < arch->dwarf_register_count ? arch->dwarf_registers[number] : NO_REGISTER;
}

static void step_from_rule(const struct arch *arch, const struct frame_rule *rule,
                           struct frame_step *step)
{
    step->kind = rule->is_plain ? STEP_PLAIN : STEP_GENERAL;
    step->is_outermost = rule->is_outermost;
    step->is_signal_return = rule->is_signal_return;
    if (rule->has_plain_cfa)
        step->cfa_register = register_from_dwarf(arch, rule->cfa_register);
    step->cfa_offset = rule->cfa_offset;
    for (unsigned i = 0; i < rule->saved_count; i++) {
        uint8_t number = register_from_dwarf(arch, rule->saved[i].number);
        if (number != NO_REGISTER)
            step->saved[step->saved_count++] =
                (struct saved_register){rule->saved[i].cfa_offset, number};
    }
}

/* For a frame whose return address lies `distance` bytes above where the register points. */
static void step_from_distance(const struct arch *arch, uint8_t base, int32_t distance,
                               struct frame_step *step)
{
    step->kind = STEP_PLAIN;
    step->cfa_register = base;
    step->cfa_offset = distance + WORD_BYTES;
    step->saved[step->saved_count++] = (struct saved_register){-WORD_BYTES, arch->pc};
}

/* lld and mold describe no PLT. A stub only pushes and jumps; the one that pushes from memory is
 * the shared first, and the others reach it with a word pushed already. */
static void step_in_plt(const struct arch *arch, struct binary *binary, uint64_t pc,
                        struct frame_step *step)
{
    int32_t pushed = 0;
    uint64_t entry = pc & ~(uint64_t)(PLT_ENTRY_BYTES - 1);
    struct instruction instruction;
    for (uint64_t at = entry; at < entry + PLT_ENTRY_BYTES; at += instruction.length) {
        arch->decode(binary_bytes_at(binary, at), at, &instruction);
        if (!(instruction_written_registers(&instruction) & REGISTER_BIT(arch->sp)))
            continue;
        pushed += at < pc ? WORD_BYTES : 0;
        pushed += at == entry && instruction.access_count == 2 ? WORD_BYTES : 0;
    }
    step_from_distance(arch, arch->sp, pushed, step);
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

/* With no rules, the function's own code still shows how far it has moved the stack. */
static void step_from_code(const struct arch *arch, struct function_code *function, uint64_t pc,
                           struct frame_step *step)
{
    uint32_t index = flow_graph_holding(&function->graph, pc);
    if (index == NOT_FOUND)
        return;
    struct frame_position at = function_code_dataflow(function)->frame.before[index];
    if (is_plain_offset(at.fp)) {
        step_from_distance(arch, arch->fp, -at.fp, step);
        step->saved[step->saved_count++] = (struct saved_register){at.fp - WORD_BYTES, arch->fp};
    } else if (is_plain_offset(at.sp) && has_fixed_layout(function)) {
        step_from_distance(arch, arch->sp, -at.sp, step);
    }
    /* With nothing on the stack, whatever was saved has been restored. */
    if (at.sp == 0)
        return;
    VEC_FOR(instruction, &function->graph.instructions)
        step->lost_registers |= instruction_written_registers(instruction);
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
    for (unsigned length = 2; length <= LONGEST_CALL_BYTES; length++) {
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

static void describe_frame_pointer(const struct arch *arch, struct frame_step *step)
{
    step->keeps_frame_pointer =
        step->kind == STEP_PLAIN && !(step->lost_registers & REGISTER_BIT(arch->fp));
    bool is_based_on_it = step->cfa_register == arch->fp && step->cfa_offset == 2 * WORD_BYTES;
    for (unsigned i = 0; i < step->saved_count; i++) {
        if (step->saved[i].number != arch->fp)
            continue;
        step->keeps_frame_pointer = false;
        step->has_frame_record = is_based_on_it && step->saved[i].cfa_offset == -2 * WORD_BYTES;
    }
}

static struct frame_step *find_step(struct step_cache *cache, struct binary *binary, uint64_t pc,
                                    bool is_return_address)
{
    bool is_new = false;
    struct step_key key = {binary, pc, is_return_address};
    struct frame_step *step =
        &((struct known_step *)table_insert(&cache->steps, &key, &is_new))->step;
    if (!is_new)
        return step;
    const struct arch *arch = arch_of_binary(binary);
    const struct frame_rule *rule = binary_frame_rule(binary, pc - is_return_address);
    step->cfa_register = NO_REGISTER;
    if (rule)
        step_from_rule(arch, rule, step);
    else
        step_without_rule(cache, arch, binary, pc - is_return_address, step);
    step->follows_call = is_return_address && follows_call(arch, binary, pc);
    describe_frame_pointer(arch, step);
    return step;
}

const struct frame_step *frame_step_at(struct step_cache *cache, struct binary *binary, uint64_t pc,
                                       bool is_return_address)
{
    return find_step(cache, binary, pc, is_return_address);
}

/* The part of a function that was moved out of line starts with its frame already built. */
static bool starts_with_empty_frame(struct binary *binary, const struct function_code *function)
{
    const struct frame_rule *rule = binary_frame_rule(binary, function->bounds.start);
    return !rule || (rule->has_plain_cfa && rule->cfa_offset == WORD_BYTES);
}

uint32_t frame_size_at(struct step_cache *cache, struct binary *binary, uint64_t return_address)
{
    struct frame_step *step = find_step(cache, binary, return_address, true);
    if (step->has_size)
        return step->size;
    step->has_size = true;
    struct function_code *function = code_cache_function(cache->code, binary, return_address - 1);
    uint32_t index =
        function ? flow_graph_holding(&function->graph, return_address - 1) : NOT_FOUND;
    if (index == NOT_FOUND || !starts_with_empty_frame(binary, function))
        return 0;
    int32_t sp = function_code_dataflow(function)->frame.before[index].sp;
    if (is_plain_offset(sp) && has_fixed_layout(function))
        step->size = (uint32_t)(WORD_BYTES - sp);
    return step->size;
}
