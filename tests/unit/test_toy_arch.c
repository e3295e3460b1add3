/* The real dataflow, frame layout, address recovery and unwinder, on an architecture unlike x86. */
#include "flow/code_cache.h"
#include "recover/completer.h"
#include "resolve/locals.h"
#include "sample/evsel.h"
#include "source/source.h"
#include "support.h"
#include "toy_arch.h"

#include <dwarf.h>
#include <sys/mman.h>

#define PID UINT32_MAX
#define BIAS UINT64_C(0x40000000)
#define PC_AT(index) (BIAS + TOY_ADDRESS(index))
#define MEMORY UINT64_C(0x7f0000000000) /* data, and the stack above it */
#define MEMORY_WORDS 64
#define STACK_TOP (MEMORY + MEMORY_WORDS * sizeof(uint64_t))
#define TLS_ALIGNMENT 64
#define EH_FRAME 0x800
#define IMAGE_BYTES 0x2000

/* The first instruction of each function. */
enum {
    START = 0,
    OUTER = 3,
    MIDDLE = 9,
    LEAF = 16,
    SPILL = 21,
    HALVES = 25,
    AFTER_CALL = 28,
    INDEXED = 33,
    THREAD_LOCAL = 35,
    END = 38
};
static const unsigned functions[] = {START,  OUTER,      MIDDLE,  LEAF,         SPILL,
                                     HALVES, AFTER_CALL, INDEXED, THREAD_LOCAL, END};

// clang-format off
static const struct toy_insn code[END] = {
    [START] = {ADD, R31, 0, 0, 0}, {CALL, 0, 0, 0, OUTER}, {TRAP, 0, 0, 0, 0},
    /* Its frame record is at the bottom of its frame. */
    [OUTER] = {STP_PRE, FP, LINK, SP, -32}, {ADD, FP, 0, SP, 0}, {CALL, 0, 0, 0, MIDDLE},
    {LOAD, 1, 0, R31, 8}, {LDP_POST, FP, LINK, SP, 32}, {RETURN, 0, 0, 0, 0},
    /* It saves the link register after it has moved the stack, and has no frame record. */
    [MIDDLE] = {ADD, SP, 0, SP, -48}, {STP, LINK, 19, SP, 16}, {CALL, 0, 0, 0, LEAF},
    {LDP, LINK, 19, SP, 16}, {LOAD, 2, 0, R31, 0}, {ADD, SP, 0, SP, 48}, {RETURN, 0, 0, 0, 0},
    /* It never saves the link register. */
    [LEAF] = {LDP_POST, 1, 2, R31, 16}, {STP_PRE, 1, 2, SP, -16}, {STP_PRE, 1, 2, R31, 16},
    {LDP_POST, 3, 4, SP, 16}, {RETURN, 0, 0, 0, 0},

    /* These are never run. */
    [SPILL] = {STP_PRE, 0, R31, SP, -16}, {LDP_POST, 2, 3, SP, 16}, {LOAD, 3, 0, 3, 24},
    {RETURN, 0, 0, 0, 0},
    [HALVES] = {LDP, 2, 3, 0, 16}, {LOAD, 3, 0, 3, 0}, {RETURN, 0, 0, 0, 0},
    [AFTER_CALL] = {ADD, LINK, 0, 19, 0}, {LOAD, 19, 0, 19, 0}, {CALL, 0, 0, 0, LEAF},
    {LOAD, LINK, 0, LINK, 0}, {TRAP, 0, 0, 0, 0},
    [INDEXED] = {LOAD_SXTW, 1, R31, 0, 0}, {RETURN, 0, 0, 0, 0},
    [THREAD_LOCAL] = {READ_TP, 0, 0, 0, 0}, {LOAD, 0, 0, 0, TLS_ALIGNMENT + 24},
    {RETURN, 0, 0, 0, 0},
};

/* The rules of the first four functions. Offsets count words below the CFA. */
#define NEXT(count) (DW_CFA_advance_loc + (count))
static const uint8_t rules[][24] = {
    {DW_CFA_undefined, DWARF_LINK},
    {NEXT(1), DW_CFA_def_cfa_offset, 32, DW_CFA_offset + DWARF_FP, 4, DW_CFA_offset + DWARF_LINK, 3,
     NEXT(1), DW_CFA_def_cfa_register, DWARF_FP,
     NEXT(3), DW_CFA_def_cfa, DWARF_SP, 0, DW_CFA_restore + DWARF_FP, DW_CFA_restore + DWARF_LINK},
    {NEXT(1), DW_CFA_def_cfa_offset, 48, NEXT(1), DW_CFA_offset + DWARF_LINK, 4, DW_CFA_offset + 19, 3,
     NEXT(2), DW_CFA_restore + DWARF_LINK, DW_CFA_restore + 19, NEXT(2), DW_CFA_def_cfa_offset, 0},
    {NEXT(2), DW_CFA_def_cfa_offset, 16, NEXT(2), DW_CFA_def_cfa_offset, 0},
};
static const uint8_t cie[] = {
    12, 0, 0, 0, 0, 0, 0, 0, 1, 0, sizeof(struct toy_insn), 0x78 /* -8 */, DWARF_LINK,
    DW_CFA_def_cfa, DWARF_SP, 0};
// clang-format on

struct image_file {
    Elf64_Ehdr header;
    Elf64_Phdr segments[2];
    Elf64_Shdr sections[5];
    Elf64_Sym symbols[COUNT_OF(functions)];
    char strings[16];
};

static void append_eh_frame(struct buffer *file)
{
    buffer_append(file, cie, sizeof cie);
    for (size_t i = 0; i < COUNT_OF(rules); i++) {
        buffer_u32(file, sizeof(uint32_t) + 2 * sizeof(uint64_t) + sizeof rules[i]);
        buffer_u32(file, (uint32_t)file->size - EH_FRAME);
        buffer_u64(file, TOY_ADDRESS(functions[i]));
        buffer_u64(file, TOY_ADDRESS(functions[i + 1]) - TOY_ADDRESS(functions[i]));
        buffer_append(file, rules[i], sizeof rules[i]);
    }
}

static void write_program(const char *path, bool has_rules)
{
    struct image_file head = {
        .header = {.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB,
                               EV_CURRENT},
                   .e_type = ET_DYN,
                   .e_machine = toy_arch.elf_machine,
                   .e_version = EV_CURRENT,
                   .e_entry = TOY_ADDRESS(START),
                   .e_phoff = offsetof(struct image_file, segments),
                   .e_shoff = offsetof(struct image_file, sections),
                   .e_ehsize = sizeof head.header,
                   .e_phentsize = sizeof head.segments[0],
                   .e_phnum = COUNT_OF(head.segments),
                   .e_shentsize = sizeof head.sections[0],
                   .e_shnum = COUNT_OF(head.sections) - !has_rules,
                   .e_shstrndx = 1},
        .segments = {{PT_LOAD, PF_R | PF_X, 0, 0, 0, IMAGE_BYTES, IMAGE_BYTES, LEAST_PAGE_BYTES},
                     {PT_TLS, PF_R, 0, 0, 0, 0, 40, TLS_ALIGNMENT}},
        .sections = {[1] = {0, SHT_STRTAB, .sh_offset = offsetof(struct image_file, strings),
                            .sh_size = sizeof head.strings},
                     {0, SHT_SYMTAB, .sh_offset = offsetof(struct image_file, symbols),
                      .sh_size = sizeof head.symbols, .sh_link = 1},
                     {0, SHT_PROGBITS, SHF_ALLOC | SHF_EXECINSTR, TOY_CODE, TOY_CODE,
                      .sh_size = sizeof code},
                     {3, SHT_PROGBITS, SHF_ALLOC, EH_FRAME, EH_FRAME,
                      .sh_size = TOY_CODE - EH_FRAME}},
        .strings = "\0f\0.eh_frame"};
    for (size_t i = 1; i < COUNT_OF(functions); i++) {
        uint64_t start = TOY_ADDRESS(functions[i - 1]);
        head.symbols[i] = (Elf64_Sym){1, STT_FUNC, 0, 3, start, TOY_ADDRESS(functions[i]) - start};
    }
    SCOPED(buffer) file = {0};
    buffer_append(&file, &head, sizeof head);
    buffer_repeat(&file, 0, EH_FRAME - file.size);
    append_eh_frame(&file);
    buffer_repeat(&file, 0, TOY_CODE - file.size);
    buffer_append(&file, code, sizeof code);
    buffer_repeat(&file, 0, IMAGE_BYTES - file.size);
    write_file(path, file.bytes, file.size);
}

/** The program, loaded, and a CPU that runs it. */
struct toy {
    struct names *names;
    struct catalog *catalog;
    struct machine *machine;
    struct completer *completer;
    struct thread *thread;

    uint64_t r[TOY_REGISTERS], memory[MEMORY_WORDS];
    uint64_t last_address;   /* of the last instruction's access; 0 if it made none */
    struct frame callers[4]; /* outermost first */
    unsigned depth;
};

static struct toy toy_load(bool has_rules)
{
    write_program("toy", has_rules);
    OWNED_MEMORY char *path = realpath("toy", NULL);
    struct toy toy = {names_new(), .completer = completer_new(false),
                      .r = {MEMORY, [PC] = PC_AT(START), [SP] = STACK_TOP}};
    toy.catalog = catalog_new(&(struct catalog_options){0}, toy.names);
    toy.machine = machine_new(toy.catalog, toy.names);
    struct record record = {
        RECORD_MMAP, .pid = PID, .tid = PID,
        .mapping = {BIAS, IMAGE_BYTES, 0, PROT_READ | PROT_EXEC, MAP_PRIVATE, .path = path}};
    machine_apply(toy.machine, &record);
    toy.thread = machine_thread(toy.machine, PID, PID);
    return toy;
}

static void toy_clear(struct toy *toy)
{
    completer_free(toy->completer);
    machine_free(toy->machine);
    catalog_free(toy->catalog);
    names_free(toy->names);
}

static uint64_t *word_at(struct toy *toy, uint64_t address)
{
    assert_in_range(address, MEMORY, STACK_TOP);
    return toy->memory + (address - MEMORY) / sizeof(uint64_t);
}

/* Runs one instruction, without the decoder. False at the end of the program. */
static bool toy_step(struct toy *toy)
{
    uint64_t *r = toy->r;
    struct toy_insn is = code[(r[PC] - PC_AT(0)) / sizeof is];
    uint64_t sum = r[is.base] + (uint64_t)is.imm,
             address = is.opcode == LDP_POST ? r[is.base] : sum;
    r[PC] += sizeof is;
    toy->last_address = is.opcode >= LOAD && is.opcode <= STP_PRE ? address : 0;
    if (is.opcode == ADD) {
        r[is.a] = sum;
    } else if (is.opcode == CALL) {
        toy->callers[toy->depth++] = (struct frame){.pc = r[PC], .sp = r[SP]};
        r[LINK] = r[PC];
        r[PC] = PC_AT(is.imm);
    } else if (is.opcode == RETURN) {
        toy->depth--;
        r[PC] = r[LINK];
    } else if (is.opcode == STP || is.opcode == STP_PRE) {
        word_at(toy, address)[0] = r[is.a];
        word_at(toy, address)[1] = r[is.b];
    } else if (toy->last_address) {
        r[is.a] = word_at(toy, address)[0];
        if (is.opcode != LOAD)
            r[is.b] = word_at(toy, address)[1];
    }
    if (is.opcode == LDP_POST || is.opcode == STP_PRE)
        r[is.base] = sum;
    return is.opcode != TRAP;
}

static void toy_run_to(struct toy *toy, unsigned index)
{
    while (toy->r[PC] != PC_AT(index))
        assert_true(toy_step(toy));
}

/* A timer's sample, with up to `dump_bytes` of the stack. */
static struct sample sample_with(struct toy *toy, size_t dump_bytes, struct span callchain)
{
    static const struct evsel timer = {
        .attr.sample_type = PERF_SAMPLE_CALLCHAIN, .ip = IP_INTERRUPTED, .source = &source_unknown};
    struct sample sample = {.evsel = &timer,
                            .mode = MODE_USER,
                            .ip = toy->r[PC],
                            .callchain = callchain,
                            .stack = {(const uint8_t *)word_at(toy, toy->r[SP]),
                                      MIN(dump_bytes, STACK_TOP - toy->r[SP])},
                            .registers.valid = toy_arch.sampled_registers};
    memcpy(sample.registers.values, toy->r, sizeof toy->r);
    completer_run(toy->completer, toy->thread, &sample);
    return sample;
}

static struct sample toy_sample(struct toy *toy)
{
    return sample_with(toy, SIZE_MAX, (struct span){0});
}

static struct access access_before(struct toy *toy, unsigned index)
{
    toy->r[PC] = PC_AT(index);
    struct sample sample = toy_sample(toy);
    assert_int_equal(sample.access.status, ACCESS_MADE);
    assert_int_equal(sample.ip, PC_AT(index - 1));
    return sample.access;
}

static const struct dataflow *dataflow_of(struct code_cache *cache, const struct toy *toy,
                                          unsigned function)
{
    struct binary *binary = address_space_main_image(&toy->thread->process->space)->binary;
    return function_code_dataflow(code_cache_function(cache, binary, TOY_ADDRESS(function)));
}

#define assert_position(position, ...)                                                             \
    assert_memory_equal(&(position), (&(struct frame_position){__VA_ARGS__}), sizeof(position))

TEST(the_frame_layout_follows_the_return_address)
{
    SCOPED(toy) toy = toy_load(false);
    OWNED(code_cache) *cache = code_cache_new();
    const struct frame_position *outer = dataflow_of(cache, &toy, OUTER)->frame.before;
    assert_position(outer[0], 0, NO_OFFSET, IN_LINK_REGISTER);
    assert_position(outer[1], -32, NO_OFFSET, -24);
    assert_position(outer[3], -32, -32, -24);
    assert_position(outer[5], 0, NO_OFFSET, IN_LINK_REGISTER);
    const struct frame_position *middle = dataflow_of(cache, &toy, MIDDLE)->frame.before;
    assert_position(middle[1], -48, NO_OFFSET, IN_LINK_REGISTER);
    assert_position(middle[3], -48, NO_OFFSET, -32);
    assert_position(middle[4], -48, NO_OFFSET, IN_LINK_REGISTER);
    const struct frame_position *unsaved = dataflow_of(cache, &toy, AFTER_CALL)->frame.before;
    assert_position(unsaved[1], 0, NO_OFFSET, NO_OFFSET);
}

TEST(each_half_of_a_pair_has_its_own_slot)
{
    SCOPED(toy) toy = toy_load(false);
    OWNED(code_cache) *cache = code_cache_new();
    const struct dataflow *flow = dataflow_of(cache, &toy, SPILL);
    assert_int_equal(flow->frame.slots.count, 2);
    OWNED_MEMORY uint32_t *entry = dataflow_state(flow, 0, false);
    OWNED_MEMORY uint32_t *reloaded = dataflow_state(flow, 1, true);
    assert_int_not_equal(entry[0], entry[R31]);
    assert_int_equal(reloaded[2], entry[0]);
    assert_int_equal(reloaded[3], entry[R31]);
}

TEST(a_call_clobbers_the_highest_register)
{
    SCOPED(toy) toy = toy_load(false);
    OWNED(code_cache) *cache = code_cache_new();
    const struct dataflow *flow = dataflow_of(cache, &toy, AFTER_CALL);
    OWNED_MEMORY uint32_t *before = dataflow_state(flow, 2, false);
    OWNED_MEMORY uint32_t *after = dataflow_state(flow, 2, true);
    assert_int_equal(flow->values.items[before[LINK]].kind, VALUE_OPERATION);
    assert_int_equal(flow->values.items[after[LINK]].kind, VALUE_UNKNOWN);
    assert_int_equal(after[R31], before[R31]);

    /* Before the call, the link register has a copy of what the load overwrote. */
    toy.r[LINK] = MEMORY;
    assert_int_equal(access_before(&toy, AFTER_CALL + 2).address, MEMORY);
    assert_int_equal(access_before(&toy, AFTER_CALL + 4).method, ADDRESS_UNKNOWN);
}

TEST(every_access_of_a_run_gets_its_address)
{
    SCOPED(toy) toy = toy_load(true);
    unsigned count = 0;
    while (toy_step(&toy)) {
        struct access access = toy_sample(&toy).access;
        assert_int_equal(access.status, toy.last_address ? ACCESS_MADE : ACCESS_NONE);
        assert_int_equal(access.method, toy.last_address ? ADDRESS_COMPUTED : ADDRESS_UNKNOWN);
        assert_int_equal(access.address, toy.last_address);
        count += toy.last_address != 0;
    }
    assert_int_equal(count, 10);
}

TEST(an_overwritten_base_is_traced_to_the_second_half_of_a_pair)
{
    SCOPED(toy) toy = toy_load(false);
    toy.r[R31] = MEMORY + 64;
    assert_int_equal(access_before(&toy, SPILL + 3).address, MEMORY + 64 + 24);

    toy.r[0] = toy.r[SP] = STACK_TOP - 32;
    *word_at(&toy, STACK_TOP - 16) = MEMORY + 8;
    *word_at(&toy, STACK_TOP - 8) = MEMORY + 16;
    assert_int_equal(access_before(&toy, HALVES + 1).width, 16);
    assert_int_equal(access_before(&toy, HALVES + 2).address, MEMORY + 16);
}

TEST(a_narrow_index_is_extended)
{
    SCOPED(toy) toy = toy_load(false);
    toy.r[R31] = UINT64_C(0x1234fffffffe);
    assert_int_equal(access_before(&toy, INDEXED + 1).address, MEMORY - 16);
}

TEST(thread_locals_lie_above_the_thread_pointer)
{
    SCOPED(toy) toy = toy_load(false);
    struct access access = access_before(&toy, THREAD_LOCAL + 2);
    assert_true(access.is_tls && access.tls.is_exact);
    assert_int_equal(access.tls.module, BIAS);
    assert_int_equal(access.tls.offset, 24);

    /* With the thread pointer known, a plain address shows it too. The TCB is no thread-local. */
    toy.thread->thread_pointer = toy.r[0] = MEMORY;
    toy.r[R31] = 1;
    assert_false(access_before(&toy, INDEXED + 1).is_tls);
    toy.r[R31] = TLS_ALIGNMENT / WORD_BYTES + 1;
    assert_int_equal(access_before(&toy, INDEXED + 1).tls.offset, WORD_BYTES);
}

static void assert_true_stack(const struct toy *toy, struct call_stack calls)
{
    assert_int_equal(calls.status, STACK_COMPLETE);
    assert_int_equal(calls.count, toy->depth + 1);
    for (unsigned i = 0; i < toy->depth; i++) {
        const struct frame *caller = &toy->callers[toy->depth - 1 - i];
        assert_int_equal(calls.frames[i].cfa, caller->sp);
        assert_int_equal(calls.frames[i + 1].pc, caller->pc);
    }
}

static void unwind_at_every_instruction(bool has_rules)
{
    SCOPED(toy) toy = toy_load(has_rules);
    struct binary *binary = address_space_main_image(&toy.thread->process->space)->binary;
    assert_int_equal(binary_frame_rule(binary, TOY_ADDRESS(LEAF)) != NULL, has_rules);
    unsigned steps = 0;
    do {
        assert_true_stack(&toy, toy_sample(&toy).calls);
        steps++;
    } while (toy_step(&toy));
    assert_int_equal(steps, SPILL);
}

TEST(every_instruction_is_unwound_by_the_rules)
{
    unwind_at_every_instruction(true);
}

TEST(every_instruction_is_unwound_without_rules)
{
    unwind_at_every_instruction(false);
}

TEST(the_link_register_gives_only_the_first_caller)
{
    SCOPED(toy) toy = toy_load(true);
    toy_run_to(&toy, LEAF + 2);
    struct call_stack calls = sample_with(&toy, 0, (struct span){0}).calls;
    assert_int_equal(calls.status, STACK_TRUNCATED);
    assert_int_equal(calls.count, 2);
    assert_int_equal(calls.frames[1].pc, PC_AT(MIDDLE + 3));
}

TEST(the_callchain_goes_on_from_a_frame_record_beyond_the_dump)
{
    SCOPED(toy) toy = toy_load(true);
    toy_run_to(&toy, LEAF);
    const uint64_t chain[] = {(uint64_t)PERF_CONTEXT_USER, toy.r[PC], word_at(&toy, toy.r[FP])[1]};
    struct span callchain = {(const uint8_t *)chain, sizeof chain};
    assert_true_stack(&toy, sample_with(&toy, toy.r[FP] - toy.r[SP], callchain).calls);
}

TEST(the_saved_link_register_is_named_the_return_address)
{
    SCOPED(toy) toy = toy_load(true);
    toy_run_to(&toy, LEAF + 1);
    struct sample sample = toy_sample(&toy);
    const struct address_space *space = &toy.thread->process->space;
    struct locals *locals = locals_new(toy.names);
    struct local fp = {0}, link = {0};
    assert_int_equal(locals_find(locals, space, &sample, toy.r[FP], &fp), RESOLVED);
    assert_int_equal(locals_find(locals, space, &sample, toy.r[FP] + WORD_BYTES, &link), RESOLVED);
    locals_free(locals);
    assert_string_equal(fp.name, "(saved fp)");
    assert_string_equal(link.name, "(return address)");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(the_frame_layout_follows_the_return_address),
        SCRATCH_TEST(each_half_of_a_pair_has_its_own_slot),
        SCRATCH_TEST(a_call_clobbers_the_highest_register),
        SCRATCH_TEST(every_access_of_a_run_gets_its_address),
        SCRATCH_TEST(an_overwritten_base_is_traced_to_the_second_half_of_a_pair),
        SCRATCH_TEST(a_narrow_index_is_extended),
        SCRATCH_TEST(thread_locals_lie_above_the_thread_pointer),
        SCRATCH_TEST(every_instruction_is_unwound_by_the_rules),
        SCRATCH_TEST(every_instruction_is_unwound_without_rules),
        SCRATCH_TEST(the_link_register_gives_only_the_first_caller),
        SCRATCH_TEST(the_callchain_goes_on_from_a_frame_record_beyond_the_dump),
        SCRATCH_TEST(the_saved_link_register_is_named_the_return_address),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
