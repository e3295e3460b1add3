/* Where the words of a vector come from, for the instructions that compilers move pointers with. */
#include "arch/x86/decoded.h"

#define LANES_IN_HALF 2

static const struct lane unknown = {LANE_UNKNOWN, 0, 0}, zero = {LANE_ZERO, 0, 0};

static uint8_t vector_number(const ZydisDecodedOperand *operand)
{
    ZydisRegister whole =
        operand->type == ZYDIS_OPERAND_TYPE_REGISTER
            ? ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, operand->reg.value)
            : ZYDIS_REGISTER_NONE;
    bool is_vector = whole >= ZYDIS_REGISTER_ZMM0 && whole <= ZYDIS_REGISTER_ZMM31;
    return is_vector ? (uint8_t)(whole - ZYDIS_REGISTER_ZMM0) : NO_REGISTER;
}

static struct lane lane_of(const ZydisDecodedOperand *operand, unsigned index)
{
    if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY)
        return (struct lane){LANE_MEMORY, 0, (uint8_t)index};
    if (vector_number(operand) != NO_REGISTER)
        return (struct lane){LANE_VECTOR, vector_number(operand), (uint8_t)index};
    uint8_t reg = operand->type == ZYDIS_OPERAND_TYPE_REGISTER ? register_number(operand->reg.value)
                                                               : NO_REGISTER;
    return reg == NO_REGISTER ? unknown : (struct lane){LANE_REGISTER, reg, 0};
}

static struct lane written_lane(const struct decoded *decoded, unsigned index)
{
    const ZydisDecodedOperand *target = decoded->operands, *b = target + 1;
    unsigned count = decoded->is.operand_count_visible;
    if (count < 2 || decoded->is.encoding == ZYDIS_INSTRUCTION_ENCODING_EVEX)
        return unknown;
    bool has_constant = target[count - 1].type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
    unsigned place = has_constant ? target[count - 1].imm.value.u & 1 : 0;
    /* With no third operand, the target is the first source too. */
    const ZydisDecodedOperand *a = count - has_constant > 2 ? b++ : target;
    switch (decoded->is.mnemonic) {
    case ZYDIS_MNEMONIC_MOVAPS:
    case ZYDIS_MNEMONIC_MOVUPS:
    case ZYDIS_MNEMONIC_MOVDQA:
    case ZYDIS_MNEMONIC_MOVDQU:
    case ZYDIS_MNEMONIC_VMOVAPS:
    case ZYDIS_MNEMONIC_VMOVUPS:
    case ZYDIS_MNEMONIC_VMOVDQA:
    case ZYDIS_MNEMONIC_VMOVDQU:
        return index < b->size / 64U ? lane_of(b, index) : unknown;
    case ZYDIS_MNEMONIC_MOVQ:
    case ZYDIS_MNEMONIC_VMOVQ:
        return index ? zero : lane_of(b, 0);
    case ZYDIS_MNEMONIC_MOVHPS:
    case ZYDIS_MNEMONIC_VMOVHPS:
        if (target->type == ZYDIS_OPERAND_TYPE_MEMORY)
            return lane_of(b, 1);
        return index < LANES_IN_HALF ? lane_of(index ? b : a, 0) : unknown;
    case ZYDIS_MNEMONIC_MOVLHPS:
    case ZYDIS_MNEMONIC_PUNPCKLQDQ:
    case ZYDIS_MNEMONIC_VMOVLHPS:
    case ZYDIS_MNEMONIC_VPUNPCKLQDQ:
        return index < LANES_IN_HALF ? lane_of(index ? b : a, 0) : unknown;
    case ZYDIS_MNEMONIC_PINSRQ:
    case ZYDIS_MNEMONIC_VPINSRQ:
        return index == place ? lane_of(b, 0) : lane_of(a, index);
    case ZYDIS_MNEMONIC_VINSERTF128:
    case ZYDIS_MNEMONIC_VINSERTI128:
        return index / LANES_IN_HALF == place ? lane_of(b, index % LANES_IN_HALF)
                                              : lane_of(a, index);
    case ZYDIS_MNEMONIC_PXOR:
    case ZYDIS_MNEMONIC_XORPS:
    case ZYDIS_MNEMONIC_VPXOR:
    case ZYDIS_MNEMONIC_VXORPS:
        return vector_number(a) == vector_number(b) ? zero : unknown;
    default:
        return unknown;
    }
}

struct lane x86_lane_source(struct span code, struct lane lane)
{
    struct decoded decoded;
    if (!decode(code, &decoded))
        return unknown;
    for (unsigned i = 0; i < decoded.is.operand_count; i++) {
        const ZydisDecodedOperand *operand = &decoded.operands[i];
        bool is_target = lane.kind == LANE_MEMORY ? operand->type == ZYDIS_OPERAND_TYPE_MEMORY
                                                  : vector_number(operand) == lane.reg;
        if (is_target && operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
            return i ? unknown : written_lane(&decoded, lane.index);
    }
    return lane.kind == LANE_MEMORY ? unknown : lane;
}
