#include "recover/bare_access.h"

#include "arch/arch.h"

enum operand_place {
    PLACE_TAKES_FUNCTION, /* the instruction alone cannot tell */
    PLACE_ANYWHERE,
    PLACE_IN_FRAME,
    PLACE_IN_IMAGE,
    PLACE_ABSOLUTE,
};

struct known_instruction {
    struct code_place key;
    int64_t displacement;
    uint16_t width;
    uint8_t length, op, place;
};

struct known_function {
    struct code_place key;
    bool has_thread_locals;
};

struct known_binary {
    const struct binary *key;
    bool has_thread_locals;
};

struct bare_accesses bare_accesses_make(void)
{
    return (struct bare_accesses){TABLE_OF(struct known_instruction),
                                  TABLE_OF(struct known_function),
                                  .binaries = TABLE_OF(struct known_binary)};
}

void bare_accesses_clear(struct bare_accesses *accesses)
{
    table_clear(&accesses->instructions);
    table_clear(&accesses->functions);
    table_clear(&accesses->binaries);
}

static bool is_for_thread_local(const struct relocation *relocation)
{
    return relocation &&
           (relocation->kind == RELOCATION_TLS_MODULE || relocation->kind == RELOCATION_TLS_STATIC);
}

static bool binary_has_thread_locals(struct bare_accesses *accesses, struct binary *binary)
{
    bool is_new = false;
    struct known_binary *known = table_insert(&accesses->binaries, &binary, &is_new);
    if (is_new) {
        known->has_thread_locals = binary->tls_size;
        VEC_FOR(relocation, &binary_relocations(binary)->all)
            known->has_thread_locals |= is_for_thread_local(relocation);
    }
    return known->has_thread_locals;
}

/* Their addresses start from the thread pointer, or from a slot that the loader fills. */
static bool locates_thread_local(struct binary *binary, const struct instruction *instruction)
{
    const struct address_form *at = &instruction->accesses[0].at;
    if (at->is_in_image)
        return is_for_thread_local(
            relocations_at(binary_relocations(binary), (uint64_t)at->displacement));
    return at->is_thread_relative && !at->displacement;
}

static bool function_has_thread_locals(struct bare_accesses *accesses, const struct arch *arch,
                                       struct binary *binary, struct range function)
{
    if (!binary_has_thread_locals(accesses, binary))
        return false;
    bool is_new = false;
    struct known_function *known =
        table_insert(&accesses->functions, &(struct code_place){binary, function.start}, &is_new);
    for (uint64_t at = function.start; is_new && at < function.end && !known->has_thread_locals;) {
        struct instruction instruction;
        struct span bytes = binary_bytes_at(binary, at);
        if (!bytes.size)
            break;
        arch->decode(bytes, at, &instruction);
        known->has_thread_locals = locates_thread_local(binary, &instruction);
        at += instruction.length;
    }
    return known->has_thread_locals;
}

/* The frame pointer is an ordinary register, unless the call-frame rule counts from it. */
static enum operand_place place_by_frame_pointer(const struct arch *arch, struct binary *binary,
                                                 uint64_t ip)
{
    const struct frame_rule *rule = binary_frame_rule(binary, ip);
    if (!rule || !rule->has_plain_cfa || rule->cfa_register >= arch->dwarf_register_count)
        return PLACE_TAKES_FUNCTION;
    uint8_t base = arch->dwarf_registers[rule->cfa_register];
    if (base == arch->fp)
        return PLACE_IN_FRAME;
    return base == arch->sp ? PLACE_ANYWHERE : PLACE_TAKES_FUNCTION;
}

static enum operand_place place_of(const struct arch *arch, struct binary *binary,
                                   const struct instruction *instruction)
{
    const struct address_form *at = &instruction->accesses[0].at;
    if (instruction->access_count > 1 || instruction->is_repeated || at->is_thread_relative ||
        at->is_32_bit || at->has_hidden_part)
        return PLACE_TAKES_FUNCTION;
    if (at->is_in_image)
        return PLACE_IN_IMAGE;
    if (at->base == arch->sp)
        return PLACE_IN_FRAME;
    if (at->base == arch->fp)
        return place_by_frame_pointer(arch, binary, instruction->address);
    return at->base == NO_REGISTER && at->index == NO_REGISTER ? PLACE_ABSOLUTE : PLACE_ANYWHERE;
}

static void examine(struct bare_accesses *accesses, struct binary *binary,
                    struct known_instruction *known)
{
    const struct arch *arch = arch_of_binary(binary);
    uint64_t ip = known->key.address;
    struct range function;
    if (!arch || !binary_function_at(binary, ip, &function))
        return;
    struct instruction instruction;
    arch->decode(binary_bytes_at(binary, ip), ip, &instruction);
    const struct memory_operand *operand = &instruction.accesses[0];
    known->displacement = operand->at.displacement;
    known->width = operand->width;
    known->length = instruction.length;
    known->op = instruction.access_count ? operand->op : OP_UNKNOWN;
    known->place = known->op ? place_of(arch, binary, &instruction) : PLACE_ANYWHERE;
    if (known->op && known->place == PLACE_ANYWHERE &&
        function_has_thread_locals(accesses, arch, binary, function))
        known->place = PLACE_TAKES_FUNCTION;
}

/* The sample may have skidded to this instruction, or be a fault on fetching it. */
static bool can_have_made(const struct known_instruction *known, const struct image *code,
                          const struct sample *sample)
{
    const struct access *access = &sample->access;
    uint64_t fixed =
        (uint64_t)known->displacement + (known->place == PLACE_IN_IMAGE ? code->bias : 0);
    bool is_fixed = known->place == PLACE_IN_IMAGE || known->place == PLACE_ABSOLUTE;
    return known->op & (access->op ? access->op : OP_MODIFY) &&
           access->address - sample->ip >= known->length &&
           (!is_fixed || access->address - fixed < known->width);
}

bool bare_access_describe(struct bare_accesses *accesses, const struct address_space *space,
                          struct sample *sample)
{
    const struct image *code = address_space_image(space, sample->ip);
    if (!code)
        return false;
    bool is_new = false;
    struct code_place key = {code->binary, sample->ip - code->bias};
    struct known_instruction *known = table_insert(&accesses->instructions, &key, &is_new);
    if (is_new)
        examine(accesses, code->binary, known);
    if (known->place != PLACE_TAKES_FUNCTION && can_have_made(known, code, sample)) {
        sample->access.op = known->op;
        sample->access.width = known->width;
        sample->access.is_in_frame = known->place == PLACE_IN_FRAME;
    }
    return known->place != PLACE_TAKES_FUNCTION;
}

void bare_accesses_expect(const struct bare_accesses *accesses, const struct code_place *places,
                          size_t count)
{
    table_fetch(&accesses->instructions, places, count, NULL);
}
