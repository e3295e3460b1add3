/* Lifts what Zydis decodes into the neutral instruction. */
#include "arch/x86/decoded.h"

static uint64_t register_bit(uint8_t number)
{
    return number == NO_REGISTER ? 0 : REGISTER_BIT(number);
}

/* These reach as far from their operand as the bit number in a register says. */
static bool is_bit_string(const struct decoded *decoded)
{
    ZydisMnemonic mnemonic = decoded->is.mnemonic;
    return (mnemonic == ZYDIS_MNEMONIC_BT || mnemonic == ZYDIS_MNEMONIC_BTS ||
            mnemonic == ZYDIS_MNEMONIC_BTR || mnemonic == ZYDIS_MNEMONIC_BTC) &&
           decoded->operands[1].type == ZYDIS_OPERAND_TYPE_REGISTER;
}

static struct address_form address_form_of(const struct decoded *decoded,
                                           const ZydisDecodedOperand *operand, uint64_t next)
{
    const ZydisDecodedOperandMem *memory = &operand->mem;
    bool is_access = memory->type != ZYDIS_MEMOP_TYPE_AGEN;
    struct address_form form = {
        .displacement = memory->disp.value,
        .base = register_number(memory->base),
        .index = register_number(memory->index),
        .scale = memory->scale,
        .is_in_image = memory->base == ZYDIS_REGISTER_RIP,
        .is_thread_relative = is_access && memory->segment == ZYDIS_REGISTER_FS,
        .is_32_bit = decoded->is.address_width == 32,
        .has_hidden_part = memory->type == ZYDIS_MEMOP_TYPE_VSIB ||
                           (is_access && memory->segment == ZYDIS_REGISTER_GS) ||
                           decoded->is.mnemonic == ZYDIS_MNEMONIC_XLAT || is_bit_string(decoded)};
    if (form.is_in_image)
        form.displacement = (int64_t)((uint64_t)form.displacement + next);
    /* Zydis describes a push as a store at the stack pointer, which moves first. */
    if (operand->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN && form.base == X86_SP) {
        form.is_32_bit = false;
        if (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
            form.displacement = -(int64_t)(operand->size / 8);
    }
    return form;
}

static void add_memory_operand(const struct decoded *decoded, const ZydisDecodedOperand *operand,
                               struct instruction *out)
{
    if (out->access_count == COUNT_OF(out->accesses))
        return;
    struct memory_operand *access = &out->accesses[out->access_count];
    access->at = address_form_of(decoded, operand, out->address + out->length);
    access->width = operand->size / 8;
    access->op = (operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ ? OP_LOAD : 0) |
                 (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE ? OP_STORE : 0);
    if (access->op != OP_UNKNOWN)
        out->access_count++;
    else
        out->reads |= register_bit(access->at.base) | register_bit(access->at.index);
}

static void add_operands(const struct decoded *decoded, struct instruction *out)
{
    for (unsigned i = 0; i < decoded->is.operand_count; i++) {
        const ZydisDecodedOperand *operand = &decoded->operands[i];
        if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY)
            add_memory_operand(decoded, operand, out);
        if (operand->type != ZYDIS_OPERAND_TYPE_REGISTER)
            continue;
        uint64_t bit = register_bit(register_number(operand->reg.value));
        if (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
            out->clobbers |= bit;
        /* That push, call and leave use the stack and frame pointers lets no address escape. */
        bool keeps_stack = operand->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN &&
                           bit & (REGISTER_BIT(X86_SP) | REGISTER_BIT(X86_BP));
        if (operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ && !keeps_stack)
            out->reads |= bit;
    }
}

static struct operand constant(int64_t value)
{
    return (struct operand){.kind = OPERAND_CONSTANT, .constant = value, .width = WORD_BYTES};
}

static struct operand whole_register(uint8_t number)
{
    return (struct operand){.kind = OPERAND_REGISTER, .reg = number, .width = WORD_BYTES};
}

static struct operand signed_operand(struct operand operand)
{
    operand.is_signed = true;
    return operand;
}

/* OPERAND_NONE for what is not tracked, such as a vector register. */
static struct operand operand_at(const struct decoded *decoded, unsigned index)
{
    const ZydisDecodedOperand *operand = &decoded->operands[index];
    if (index >= decoded->is.operand_count || operand->size > 64)
        return (struct operand){0};
    uint8_t width = (uint8_t)(operand->size / 8);
    if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
        return constant(operand->imm.value.s);
    if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY && operand->mem.type == ZYDIS_MEMOP_TYPE_AGEN)
        return (struct operand){.kind = OPERAND_ADDRESS, .width = WORD_BYTES};
    if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY)
        return (struct operand){.kind = OPERAND_LOADED, .width = width};
    ZydisRegister reg = operand->reg.value;
    bool is_high_byte = reg >= ZYDIS_REGISTER_AH && reg <= ZYDIS_REGISTER_BH;
    if (operand->type != ZYDIS_OPERAND_TYPE_REGISTER || is_high_byte ||
        register_number(reg) == NO_REGISTER)
        return (struct operand){0};
    return (struct operand){.kind = OPERAND_REGISTER, .reg = register_number(reg), .width = width};
}

/* The ABI has the word at %fs:0 hold the thread pointer. */
static struct operand source_operand(const struct instruction *instruction, struct operand operand)
{
    const struct address_form *at = &instruction->accesses[0].at;
    if (operand.kind == OPERAND_LOADED && operand.width == WORD_BYTES && at->is_thread_relative &&
        at->base == NO_REGISTER && at->index == NO_REGISTER && !at->displacement)
        operand.kind = OPERAND_THREAD_POINTER;
    return operand;
}

/* An explicit memory operand is the first access. Only a push from memory stores to a second. */
static void add_effect(struct instruction *out, uint8_t target, uint8_t width,
                       enum operation operation, struct operand a, struct operand b)
{
    if (a.kind == OPERAND_NONE || (operation != OPERATION_COPY && b.kind == OPERAND_NONE))
        return;
    out->effects[out->effect_count++] = (struct effect){
        source_operand(out, a),         source_operand(out, b), target, operation, width,
        .access = out->access_count > 1};
    if (target < X86_REGISTER_COUNT)
        out->clobbers &= ~REGISTER_BIT(target);
}

/* A write to part of a register keeps the rest, so it stays a clobber. */
static void assign(struct instruction *out, struct operand target, enum operation operation,
                   struct operand a, struct operand b)
{
    if (target.kind == OPERAND_LOADED)
        add_effect(out, TARGET_MEMORY, target.width, operation, a, b);
    else if (target.kind == OPERAND_REGISTER && target.width >= 4)
        add_effect(out, target.reg, target.width, operation, a, b);
}

static void copy(struct instruction *out, struct operand target, struct operand source)
{
    assign(out, target, OPERATION_COPY, source, (struct operand){0});
}

static void advance(struct instruction *out, uint8_t target, uint8_t from, int64_t bytes)
{
    add_effect(out, target, WORD_BYTES, OPERATION_ADD, whole_register(from), constant(bytes));
}

static void add_arithmetic(const struct decoded *decoded, struct instruction *out)
{
    static const struct {
        ZydisMnemonic mnemonic;
        enum operation operation;
    } binary[] = {
        {ZYDIS_MNEMONIC_ADD, OPERATION_ADD},
        {ZYDIS_MNEMONIC_SUB, OPERATION_SUBTRACT},
        {ZYDIS_MNEMONIC_AND, OPERATION_AND},
        {ZYDIS_MNEMONIC_OR, OPERATION_OR},
        {ZYDIS_MNEMONIC_XOR, OPERATION_XOR},
        {ZYDIS_MNEMONIC_IMUL, OPERATION_MULTIPLY},
        {ZYDIS_MNEMONIC_SHL, OPERATION_SHIFT_LEFT},
        {ZYDIS_MNEMONIC_SHR, OPERATION_SHIFT_RIGHT},
        {ZYDIS_MNEMONIC_SAR, OPERATION_SHIFT_RIGHT_SIGNED},
    };
    size_t row = 0;
    while (row < COUNT_OF(binary) && binary[row].mnemonic != decoded->is.mnemonic)
        row++;
    unsigned count = decoded->is.operand_count_visible;
    if (row == COUNT_OF(binary) || count < 2)
        return;
    enum operation operation = binary[row].operation;
    struct operand target = operand_at(decoded, 0);
    struct operand a = operand_at(decoded, count - 2), b = operand_at(decoded, count - 1);
    bool cancels = (operation == OPERATION_XOR || operation == OPERATION_SUBTRACT) &&
                   a.kind == OPERAND_REGISTER && b.kind == OPERAND_REGISTER && a.reg == b.reg;
    if (operation >= OPERATION_SHIFT_LEFT) {
        if (b.kind != OPERAND_CONSTANT)
            return;
        b.constant &= target.width == WORD_BYTES ? 63 : 31;
        a.is_signed = operation == OPERATION_SHIFT_RIGHT_SIGNED;
    }
    if (cancels)
        copy(out, target, constant(0));
    else
        assign(out, target, operation, a, b);
}

static void add_string_steps(struct instruction *out)
{
    for (unsigned i = 0; i < out->access_count && !out->is_repeated; i++)
        advance(out, out->accesses[i].at.base, out->accesses[i].at.base, out->accesses[i].width);
}

static void add_effects(const struct decoded *decoded, struct instruction *out)
{
    struct operand first = operand_at(decoded, 0), second = operand_at(decoded, 1);
    int64_t stack_step = decoded->is.operand_width / 8;
    switch (decoded->is.mnemonic) {
    case ZYDIS_MNEMONIC_MOV:
    case ZYDIS_MNEMONIC_MOVZX:
    case ZYDIS_MNEMONIC_LEA:
        copy(out, first, second);
        break;
    case ZYDIS_MNEMONIC_MOVSX:
    case ZYDIS_MNEMONIC_MOVSXD:
    case ZYDIS_MNEMONIC_CDQE:
    case ZYDIS_MNEMONIC_CWDE:
        copy(out, first, signed_operand(second));
        break;
    case ZYDIS_MNEMONIC_XCHG:
        copy(out, first, second);
        copy(out, second, first);
        break;
    case ZYDIS_MNEMONIC_INC:
    case ZYDIS_MNEMONIC_DEC:
        assign(out, first, OPERATION_ADD, first,
               constant(decoded->is.mnemonic == ZYDIS_MNEMONIC_INC ? 1 : -1));
        break;
    case ZYDIS_MNEMONIC_MUL:
        assign(out, second, OPERATION_MULTIPLY, second, first);
        break;
    case ZYDIS_MNEMONIC_NEG:
        assign(out, first, OPERATION_SUBTRACT, constant(0), first);
        break;
    case ZYDIS_MNEMONIC_NOT:
        assign(out, first, OPERATION_XOR, first, constant(-1));
        break;
    case ZYDIS_MNEMONIC_CMP:
        add_effect(out, TARGET_FLAGS, first.width, OPERATION_SUBTRACT, first, second);
        break;
    case ZYDIS_MNEMONIC_TEST:
        add_effect(out, TARGET_FLAGS, first.width, OPERATION_AND, first, second);
        break;
    case ZYDIS_MNEMONIC_PUSH:
        add_effect(out, TARGET_MEMORY, (uint8_t)stack_step, OPERATION_COPY, first,
                   (struct operand){0});
        advance(out, X86_SP, X86_SP, -stack_step);
        break;
    case ZYDIS_MNEMONIC_POP:
        if (first.kind == OPERAND_REGISTER)
            copy(out, first, (struct operand){.kind = OPERAND_LOADED, .width = first.width});
        advance(out, X86_SP, X86_SP, stack_step);
        break;
    case ZYDIS_MNEMONIC_LEAVE:
        copy(out, whole_register(X86_BP),
             (struct operand){.kind = OPERAND_LOADED, .width = WORD_BYTES});
        advance(out, X86_SP, X86_BP, WORD_BYTES);
        break;
    case ZYDIS_MNEMONIC_SYSCALL:
        out->clobbers |= REGISTER_BIT(X86_AX);
        break;
    default:
        if (decoded->is.meta.category == ZYDIS_CATEGORY_CMOV)
            assign(out, first, OPERATION_SELECT, first, second);
        else if (decoded->is.meta.category == ZYDIS_CATEGORY_STRINGOP)
            add_string_steps(out);
        else
            add_arithmetic(decoded, out);
    }
}

static enum flow flow_of(const ZydisDecodedInstruction *is, bool has_target)
{
    switch (is->meta.category) {
    case ZYDIS_CATEGORY_COND_BR:
        return has_target ? FLOW_BRANCH : FLOW_NEXT;
    case ZYDIS_CATEGORY_UNCOND_BR:
        if (is->mnemonic != ZYDIS_MNEMONIC_JMP)
            return FLOW_NEXT;
        return has_target ? FLOW_JUMP : FLOW_INDIRECT_JUMP;
    case ZYDIS_CATEGORY_CALL:
        return FLOW_CALL;
    case ZYDIS_CATEGORY_RET:
        return FLOW_RETURN;
    default:
        return is->mnemonic == ZYDIS_MNEMONIC_UD2 || is->mnemonic == ZYDIS_MNEMONIC_HLT ||
                       is->mnemonic == ZYDIS_MNEMONIC_INT3
                   ? FLOW_STOP
                   : FLOW_NEXT;
    }
}

static void add_flow(const struct decoded *decoded, struct instruction *out)
{
    const ZydisDecodedOperand *first = &decoded->operands[0];
    bool has_target = decoded->is.operand_count && first->type == ZYDIS_OPERAND_TYPE_IMMEDIATE &&
                      first->imm.is_relative;
    if (has_target)
        out->target = out->address + out->length + first->imm.value.u;
    out->flow = flow_of(&decoded->is, has_target);
    unsigned opcode_row = decoded->is.opcode & 0xf0U;
    out->condition =
        opcode_row == 0x70 || opcode_row == 0x80 ? decoded->is.opcode & 0xfU : X86_CONDITION_OTHER;
    /* By the time the next instruction runs, the callee has popped the return address. */
    if (out->flow == FLOW_CALL)
        out->clobbers = 0;
}

static void add_purpose(const ZydisDecodedInstruction *is, struct instruction *out)
{
    if (is->mnemonic == ZYDIS_MNEMONIC_PAUSE) {
        out->purpose = PURPOSE_SPIN_HINT;
    } else if (is->meta.category == ZYDIS_CATEGORY_PREFETCH) {
        out->purpose = PURPOSE_PREFETCH;
    } else if (is->mnemonic == ZYDIS_MNEMONIC_XCHG && out->access_count) {
        out->purpose = PURPOSE_EXCHANGE;
        out->condition = X86_CONDITION_OTHER;
    } else if (is->attributes & ZYDIS_ATTRIB_HAS_LOCK &&
               (is->mnemonic == ZYDIS_MNEMONIC_BTS || is->mnemonic == ZYDIS_MNEMONIC_CMPXCHG ||
                is->mnemonic == ZYDIS_MNEMONIC_CMPXCHG16B)) {
        out->purpose = PURPOSE_EXCHANGE;
        out->condition =
            is->mnemonic == ZYDIS_MNEMONIC_BTS ? X86_CONDITION_CARRY : X86_CONDITION_NOT_EQUAL;
    }
}

static bool is_slow(const ZydisDecodedInstruction *is, const struct instruction *out)
{
    static const ZydisMnemonic slow[] = {
        ZYDIS_MNEMONIC_DIV,     ZYDIS_MNEMONIC_IDIV,    ZYDIS_MNEMONIC_DIVSS,
        ZYDIS_MNEMONIC_DIVSD,   ZYDIS_MNEMONIC_DIVPS,   ZYDIS_MNEMONIC_DIVPD,
        ZYDIS_MNEMONIC_VDIVSS,  ZYDIS_MNEMONIC_VDIVSD,  ZYDIS_MNEMONIC_VDIVPS,
        ZYDIS_MNEMONIC_VDIVPD,  ZYDIS_MNEMONIC_SQRTSS,  ZYDIS_MNEMONIC_SQRTSD,
        ZYDIS_MNEMONIC_SQRTPS,  ZYDIS_MNEMONIC_SQRTPD,  ZYDIS_MNEMONIC_VSQRTSS,
        ZYDIS_MNEMONIC_VSQRTSD, ZYDIS_MNEMONIC_VSQRTPS, ZYDIS_MNEMONIC_VSQRTPD,
        ZYDIS_MNEMONIC_PAUSE,   ZYDIS_MNEMONIC_LFENCE,  ZYDIS_MNEMONIC_MFENCE,
        ZYDIS_MNEMONIC_SYSCALL, ZYDIS_MNEMONIC_CPUID,   ZYDIS_MNEMONIC_RDTSC,
        ZYDIS_MNEMONIC_RDTSCP};
    for (size_t i = 0; i < COUNT_OF(slow); i++) {
        if (is->mnemonic == slow[i])
            return true;
    }
    return is->attributes & ZYDIS_ATTRIB_HAS_LOCK || out->purpose == PURPOSE_EXCHANGE;
}

static bool is_simple_arithmetic(ZydisMnemonic mnemonic)
{
    return mnemonic == ZYDIS_MNEMONIC_CMP || mnemonic == ZYDIS_MNEMONIC_TEST ||
           mnemonic == ZYDIS_MNEMONIC_ADD || mnemonic == ZYDIS_MNEMONIC_SUB ||
           mnemonic == ZYDIS_MNEMONIC_AND || mnemonic == ZYDIS_MNEMONIC_INC ||
           mnemonic == ZYDIS_MNEMONIC_DEC || mnemonic == ZYDIS_MNEMONIC_OR ||
           mnemonic == ZYDIS_MNEMONIC_XOR;
}

/* Neither vendor fuses an access relative to rip, or one with both a displacement and a constant.
 */
static bool can_fuse(const ZydisDecodedInstruction *is, const struct instruction *out)
{
    const struct memory_operand *access = &out->accesses[0];
    return is_simple_arithmetic(is->mnemonic) &&
           !(out->access_count && (access->op & OP_STORE || access->at.is_in_image ||
                                   (is->raw.disp.size && is->raw.imm[0].size)));
}

static enum flags_change flags_change_of(const ZydisDecodedInstruction *is,
                                         const struct instruction *out)
{
    if (is_simple_arithmetic(is->mnemonic) && out->effect_count)
        return FLAGS_FROM_EFFECT;
    const ZydisAccessedFlags *flags = is->cpu_flags;
    bool writes = flags && flags->modified | flags->set_0 | flags->set_1 | flags->undefined;
    return writes || out->flow == FLOW_CALL ? FLAGS_LOST : FLAGS_KEPT;
}

void x86_decode(struct span code, uint64_t address, struct instruction *out)
{
    *out = (struct instruction){.address = address, .length = 1, .flow = FLOW_STOP};
    struct decoded decoded;
    if (!decode(code, &decoded))
        return;
    out->length = decoded.is.length;
    out->is_padding =
        decoded.is.mnemonic == ZYDIS_MNEMONIC_NOP || decoded.is.mnemonic == ZYDIS_MNEMONIC_INT3;
    out->is_repeated = decoded.is.meta.category == ZYDIS_CATEGORY_STRINGOP &&
                       decoded.is.attributes &
                           (ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE | ZYDIS_ATTRIB_HAS_REPNE);
    if (!out->is_padding) {
        add_operands(&decoded, out);
        add_effects(&decoded, out);
    }
    add_flow(&decoded, out);
    add_purpose(&decoded.is, out);
    out->is_slow = is_slow(&decoded.is, out);
    out->can_fuse = can_fuse(&decoded.is, out);
    out->flags_change = flags_change_of(&decoded.is, out);
}

unsigned x86_insn_length(struct span code, bool *may_branch)
{
    ZydisDecoder decoder = long_mode_decoder();
    ZydisDecodedInstruction is;
    bool is_valid =
        code.size &&
        ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoder, NULL, code.bytes, code.size, &is));
    *may_branch = is_valid && flow_of(&is, true) != FLOW_NEXT;
    return is_valid ? is.length : 1;
}

void x86_disassemble(struct span code, uint64_t address, struct buffer *out)
{
    struct decoded decoded;
    ZydisFormatter formatter;
    char text[256];
    ZydisFormatterInit(&formatter, ZYDIS_FORMATTER_STYLE_ATT);
    const ZydisFormatterProperty off[] = {
        ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE,
        ZYDIS_FORMATTER_PROP_DISP_PADDING, ZYDIS_FORMATTER_PROP_IMM_PADDING};
    for (size_t i = 0; i < COUNT_OF(off); i++)
        ZydisFormatterSetProperty(&formatter, off[i], 0);
    bool is_valid = decode(code, &decoded) &&
                    ZYAN_SUCCESS(ZydisFormatterFormatInstruction(
                        &formatter, &decoded.is, decoded.operands, decoded.is.operand_count_visible,
                        text, sizeof text, address, NULL));
    buffer_puts(out, is_valid ? text : "(bad)");
}
