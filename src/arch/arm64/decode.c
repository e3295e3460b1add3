/* Sorts a word into its class, and decodes branches, system instructions and NEON. */
#include "arch/arm64/encoding.h"

#define ISB 0xd5033fdfU
#define READ_TPIDR_EL0 0xd53bd040U
/* DCZID_EL0 has the real size, which is this on all but a few CPUs, and more on those. */
#define ZEROED_BLOCK_BYTES 64

static bool is_mrs(uint32_t word)
{
    return matches(word, 0xfff00000, 0xd5300000);
}

static void direct_branch(uint32_t word, struct instruction *out)
{
    out->flow = FLOW_BRANCH;
    if (matches(word, 0x7c000000, 0x14000000)) {
        out->flow = is_bl(word) ? FLOW_CALL : FLOW_JUMP;
    } else if (bit(word, 30)) {
        out->condition = bits(word, 3, 0);
        out->flow = out->condition >= ARM64_CONDITION_ALWAYS ? FLOW_JUMP : FLOW_BRANCH;
    } else {
        bool tests_bit = bit(word, 25);
        unsigned width = bit(word, 31) ? 8 : 4, number = 32U * bit(word, 31) + bits(word, 23, 19);
        out->condition = ARM64_CONDITION_EQUAL + bit(word, 24);
        assign(out, TARGET_FLAGS, width, tests_bit ? OPERATION_AND : OPERATION_SUBTRACT,
               read_or_zero(out, rd(word), width),
               constant(tests_bit ? (int64_t)(UINT64_C(1) << number) : 0));
    }
}

static bool register_branch(uint32_t word, struct instruction *out)
{
    static const enum flow flows[] = {FLOW_INDIRECT_JUMP, FLOW_CALL, FLOW_RETURN};
    unsigned opc = bits(word, 23, 21);
    if (opc >= COUNT_OF(flows))
        return false;
    out->flow = flows[opc];
    add_read(out, rn(word));
    if (bit(word, 24)) /* what the target was signed with */
        out->reads |= REGISTER_BIT(rd(word));
    return true;
}

/* Signing the link register, or taking the signature off, leaves it the return address. So those
 * hints change nothing here. */
static void hint(uint32_t word, struct instruction *out)
{
    enum {
        YIELD = 1,
        WFE,
        PACIA1716 = 8,
        AUTIB1716 = 14,
        CHKFEAT = 40
    };
    unsigned number = bits(word, 11, 5);
    out->is_padding = word == NOP;
    if (number == YIELD || number == WFE)
        out->purpose = PURPOSE_SPIN_HINT;
    else if (number >= PACIA1716 && number <= AUTIB1716 && number % 2 == 0)
        add_clobber(out, 17);
    else if (number == CHKFEAT)
        add_clobber(out, 16);
    out->is_slow = number == WFE;
}

static void system_instruction(uint32_t word, uint32_t next, struct instruction *out)
{
    uint32_t without_rt = word & ~0x1fU;
    if (matches(word, 0xfffff01f, NOP)) {
        hint(word, out);
    } else if (matches(word, 0xfffff01f, 0xd503301f)) { /* barriers */
        out->is_slow = true;
        /* yield takes no time on most cores, so spin-waits use isb. So do readers of a counter. */
        out->purpose = word == ISB && !is_mrs(next) ? PURPOSE_SPIN_HINT : PURPOSE_OTHER;
    } else if (without_rt == READ_TPIDR_EL0) {
        copy(out, unless_zero(rd(word)), WORD_BYTES,
             (struct operand){.kind = OPERAND_THREAD_POINTER, .width = WORD_BYTES});
    } else if (without_rt == 0xd50b7420 || without_rt == 0xd50b7460 || without_rt == 0xd50b7480) {
        /* dc zva, gva and gzva */
        add_access(out, based(unless_zero(rd(word)), 0), OP_STORE, ZEROED_BLOCK_BYTES);
    } else if (bit(word, 21)) { /* mrs, sysl; with bit 22, of a pair */
        add_clobber(out, rd(word));
        add_clobber(out, rd(word) + bit(word, 22));
        out->flags_change = FLAGS_LOST;
    } else {
        add_read(out, rd(word));
        out->flags_change = FLAGS_LOST;
    }
}

static bool branch_or_system(uint32_t word, uint32_t next, struct instruction *out)
{
    out->target = branch_target(word, out->address);
    if (matches(word, 0x7c000000, 0x14000000) || matches(word, 0x7c000000, 0x34000000) ||
        matches(word, 0xff000000, 0x54000000)) {
        direct_branch(word, out);
    } else if (matches(word, 0xff800000, 0xd5000000)) {
        system_instruction(word, next, out);
    } else if (matches(word, 0xffe0001f, 0xd4000001)) { /* svc */
        add_clobber(out, 0);
        out->is_slow = true;
    } else if (!matches(word, 0xfe1f0000, 0xd61f0000) || !register_branch(word, out)) {
        return false;
    }
    if (out->flow == FLOW_CALL) {
        add_clobber(out, ARM64_LR);
        out->flags_change = FLAGS_LOST;
    }
    return true;
}

static bool is_division_or_root(uint32_t word)
{
    return matches(word, 0xff20fc00, 0x1e201800) || matches(word, 0xff3ffc00, 0x1e21c000) ||
           matches(word, 0xbfa0fc00, 0x2e20fc00) || matches(word, 0xbfbffc00, 0x2ea1f800);
}

/* Only conversions and moves reach the general registers. */
static void floating_point_or_neon(uint32_t word, struct instruction *out)
{
    bool is_scalar = matches(word, 0x7f000000, 0x1e000000);
    if (is_scalar && (!bit(word, 21) || !bits(word, 15, 10))) {
        unsigned opcode = bits(word, 18, 16);
        if (opcode == 2 || opcode == 3 || opcode == 7)
            add_read(out, rn(word));
        else
            add_clobber(out, rd(word));
        if (bits(word, 21, 16) == 0x3e) /* fjcvtzs */
            out->flags_change = FLAGS_LOST;
    } else if (is_scalar && (bits(word, 11, 10) == 1 || bits(word, 13, 10) == 8)) {
        out->flags_change = FLAGS_LOST;                 /* fccmp, fcmp */
    } else if (matches(word, 0xbfe0ec00, 0x0e000c00)) { /* dup, ins */
        add_read(out, rn(word));
    } else if (matches(word, 0xbfe0ec00, 0x0e002c00)) { /* smov, umov */
        add_clobber(out, rd(word));
    }
    out->is_slow = is_division_or_root(word);
}

static bool decode_word(uint32_t word, uint32_t next, struct instruction *out)
{
    if (is_load_or_store(word))
        return arm64_decode_load_store(word, out);
    switch (bits(word, 28, 25)) {
    case 0:
        return bit(word, 31) && arm64_decode_sme(word, out);
    case 2:
        return arm64_decode_sve(word, out);
    case 8:
    case 9:
        return arm64_decode_immediate(word, out);
    case 10:
    case 11:
        return branch_or_system(word, next, out);
    case 5:
    case 13:
        return arm64_decode_register(word, out);
    case 7:
    case 15:
        floating_point_or_neon(word, out);
        return true;
    default:
        return false;
    }
}

void arm64_decode(struct span code, uint64_t address, struct instruction *out)
{
    struct cursor in = cursor_over(code, false);
    uint32_t word = cursor_u32(&in), next = cursor_u32(&in);
    *out = (struct instruction){.address = address, .length = ARM64_INSTRUCTION_BYTES};
    if (address % ARM64_INSTRUCTION_BYTES || !decode_word(word, next, out))
        *out = (struct instruction){.address = address,
                                    .length = ARM64_INSTRUCTION_BYTES,
                                    .flow = FLOW_STOP,
                                    .is_padding = !word};
}
