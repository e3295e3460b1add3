/* Runs random arm64 instructions that make no access, each on random registers, and compares what
 * they leave with the decoder's effects and conditions. It runs on arm64, or under qemu-aarch64.
 *
 * Usage: against_cpu WORDS */
#include "arch/arm64/arm64.h"

#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#define CODE_BYTES 65536
#define TRIALS 4
#define MOST_LISTED 20
/* A trial leaves x29, lr and sp to its caller. */
#define TRIED_REGISTERS 29
#define RET 0xd65f03c0U

struct state {
    uint64_t x[TRIED_REGISTERS], flags;
};

/* Loads the registers and the flags, calls the code, and stores them. */
void run_on(struct state *state, const uint32_t *code);
__asm__(".text\nrun_on: sub sp, sp, #96\n"
        ".irp n, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30\n"
        "str x\\n, [sp, #(\\n - 19) * 8]\n.endr\n"
        "mov x29, x0; mov x30, x1; ldr x0, [x29, #29 * 8]; msr nzcv, x0\n"
        ".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28\n"
        "ldr x\\n, [x29, #\\n * 8]\n.endr\n"
        "blr x30\n"
        ".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28\n"
        "str x\\n, [x29, #\\n * 8]\n.endr\n"
        "mrs x0, nzcv; str x0, [x29, #29 * 8]\n"
        ".irp n, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30\n"
        "ldr x\\n, [sp, #(\\n - 19) * 8]\n.endr\n"
        "add sp, sp, #96; ret");

static sigjmp_buf undefined;
static unsigned short seed[3] = {4, 5, 6};

static void on_undefined(int number)
{
    siglongjmp(undefined, number);
}

/* Small numbers and repeats bring out the equalities and the carries. */
static uint64_t random_value(void)
{
    uint64_t value = (uint64_t)jrand48(seed) << 32 ^ (uint32_t)jrand48(seed);
    return nrand48(seed) % 3 ? value : (uint64_t)(nrand48(seed) % 5 - 2);
}

static uint64_t operate(enum operation operation, uint64_t a, uint64_t b)
{
    const uint64_t results[] = {
        [OPERATION_COPY] = a,
        [OPERATION_ADD] = a + b,
        [OPERATION_SUBTRACT] = a - b,
        [OPERATION_MULTIPLY] = a * b,
        [OPERATION_AND] = a & b,
        [OPERATION_OR] = a | b,
        [OPERATION_XOR] = a ^ b,
        [OPERATION_SHIFT_LEFT] = a << b % 64,
        [OPERATION_SHIFT_RIGHT] = a >> b % 64,
        [OPERATION_SHIFT_RIGHT_SIGNED] = (uint64_t)((int64_t)a >> b % 64),
    };
    return results[operation];
}

static uint64_t value_of(const struct instruction *instruction, struct operand operand,
                         const struct state *state)
{
    uint64_t number = (uint64_t)operand.constant;
    if (operand.kind == OPERAND_CONSTANT || operand.kind == OPERAND_NONE)
        return number;
    if (operand.kind == OPERAND_ADDRESS)
        return (uint64_t)instruction->accesses[0].at.displacement;
    uint64_t value = extend_bytes(state->x[operand.reg], operand.width, operand.is_signed);
    if (operand.kind == OPERAND_PRODUCT)
        return value * extend_bytes(state->x[number], operand.width, operand.is_signed);
    return operand.kind == OPERAND_OPERATION ? operate(operand.operation, value, number) : value;
}

static bool effect_holds(const struct instruction *instruction, const struct state *before,
                         const struct state *after)
{
    const struct effect *effect = &instruction->effects[0];
    if (!instruction->effect_count || effect->target == TARGET_FLAGS)
        return true;
    uint64_t a = value_of(instruction, effect->a, before);
    uint64_t b = value_of(instruction, effect->b, before), got = after->x[effect->target];
    if (effect->operation == OPERATION_SELECT)
        return got == extend_bytes(a, effect->width, false) ||
               got == extend_bytes(b, effect->width, false);
    return got == extend_bytes(operate(effect->operation, a, b), effect->width, false);
}

/* The CPU's own answer, from a cset for each condition. */
static unsigned conditions_met(uint64_t flags)
{
    unsigned met = 0, one = 0;
#define ADD_CONDITION(number, name)                                                                \
    __asm__("msr nzcv, %1; cset %w0, " name : "=r"(one) : "r"(flags) : "cc");                      \
    met |= one << (number) | !one << ((number) + 1)
    ADD_CONDITION(0, "eq");
    ADD_CONDITION(2, "hs");
    ADD_CONDITION(4, "mi");
    ADD_CONDITION(6, "vs");
    ADD_CONDITION(8, "hi");
    ADD_CONDITION(10, "ge");
    ADD_CONDITION(12, "gt");
    return met;
}

/* The true way is never ruled out, and the other always is after a plain comparison. */
static bool conditions_hold(const struct instruction *setter, const struct state *after)
{
    struct registers registers = {0};
    for (unsigned i = 0; i < TRIED_REGISTERS; i++)
        registers_set(&registers, i, after->x[i]);
    const struct effect *effect = &setter->effects[0];
    bool is_plain = effect->target == TARGET_FLAGS && effect->b.kind != OPERAND_OPERATION;
    unsigned met = conditions_met(after->flags);
    for (uint8_t condition = 0; condition < ARM64_CONDITION_ALWAYS; condition++) {
        const struct instruction branch = {.condition = condition};
        bool is_taken = met >> condition & 1;
        if (!arm64_comparison_agrees(&branch, is_taken, setter, 0, &registers) ||
            (is_plain && arm64_comparison_agrees(&branch, !is_taken, setter, 0, &registers)))
            return false;
    }
    return true;
}

static const char *try_once(const uint32_t *code, const struct instruction *instruction)
{
    struct state before = {.flags = (uint64_t)nrand48(seed) % 16 << 28};
    for (unsigned i = 0; i < TRIED_REGISTERS; i++)
        before.x[i] = random_value();
    struct state after = before;
    run_on(&after, code);
    for (unsigned i = 0; i < TRIED_REGISTERS; i++) {
        if (before.x[i] != after.x[i] && !(instruction_written_registers(instruction) >> i & 1))
            return "written registers";
    }
    if (instruction->flags_change == FLAGS_KEPT && before.flags != after.flags)
        return "flags";
    if (instruction->flags_change == FLAGS_FROM_EFFECT && !conditions_hold(instruction, &after))
        return "conditions";
    return effect_holds(instruction, &before, &after) ? NULL : "effect";
}

/* Mostly from the classes that compute with the general registers. */
static uint32_t random_word(void)
{
    static const uint32_t classes[] = {8, 9, 9, 5, 5, 13, 13, 2, 15};
    uint32_t word = (uint32_t)jrand48(seed) & ~0x1e000000U;
    word &= nrand48(seed) % 4 ? UINT32_MAX : ~0xfc00U;
    word |= nrand48(seed) % 8 ? 0 : 0x1f;
    return word | classes[nrand48(seed) % (long)COUNT_OF(classes)] << 25;
}

/* Lays out as many as fit, each with a return. An emulator is slow to take changes to code. */
static size_t fill(uint32_t *code, struct instruction *instructions, size_t most)
{
    size_t count = 0;
    while (count < MIN(most, CODE_BYTES / 8)) {
        uint32_t *at = code + 2 * count;
        struct instruction *instruction = &instructions[count];
        at[0] = random_word();
        at[1] = RET;
        arm64_decode((struct span){(const uint8_t *)at, 8}, (uintptr_t)at, instruction);
        uint64_t used = instruction->reads | instruction_written_registers(instruction);
        count += instruction->flow == FLOW_NEXT && !instruction->access_count &&
                 !(used >> TRIED_REGISTERS);
    }
    __builtin___clear_cache((char *)code, (char *)(code + 2 * count));
    return count;
}

/* NULL if all is well, and "" if the CPU does not have the instruction. */
static const char *try_word(const uint32_t *code, const struct instruction *instruction)
{
    if (sigsetjmp(undefined, false))
        return "";
    const char *fault = NULL;
    for (unsigned trial = 0; trial < TRIALS && !fault; trial++)
        fault = try_once(code, instruction);
    return fault;
}

int main(int argc, char **argv)
{
    static struct instruction instructions[CODE_BYTES / 8];
    size_t left = argc > 1 ? strtoul(argv[1], NULL, 10) : 0, ran = 0, wrong = 0;
    uint32_t *code = mmap(NULL, CODE_BYTES, PROT_READ | PROT_WRITE | PROT_EXEC,
                          MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    sigaction(SIGILL, &(struct sigaction){.sa_handler = on_undefined, .sa_flags = SA_NODEFER},
              NULL);
    for (size_t count = 0; left && code != MAP_FAILED; left -= count) {
        count = fill(code, instructions, left);
        for (size_t i = 0; i < count; i++) {
            const char *fault = try_word(code + 2 * i, &instructions[i]);
            ran += !fault || *fault;
            if (fault && *fault && wrong++ < MOST_LISTED)
                printf("%s: %08x\n", fault, code[2 * i]);
        }
    }
    printf("%zu instructions ran, %zu wrong\n", ran, wrong);
    return wrong || !ran ? EXIT_FAILURE : EXIT_SUCCESS;
}
