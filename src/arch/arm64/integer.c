/* Data processing on the general registers. */
#include "arch/arm64/encoding.h"

static const enum operation logical_operations[] = {OPERATION_AND, OPERATION_OR, OPERATION_XOR,
                                                    OPERATION_AND};

static unsigned width_of(uint32_t word)
{
    return bit(word, 31) ? 8 : 4;
}

static uint64_t ones(unsigned count)
{
    return count >= 64 ? UINT64_MAX : (UINT64_C(1) << count) - 1;
}

static bool is_zero(struct operand operand)
{
    return operand.kind == OPERAND_CONSTANT && !operand.constant;
}

/* `source` is a register or zero. */
static struct operand operated(struct operand source, enum operation operation, uint64_t number)
{
    if (is_zero(source)) {
        bool gives_number = operation == OPERATION_ADD || operation == OPERATION_XOR;
        return constant(gives_number ? (int64_t)number : 0);
    }
    source.is_signed |= operation == OPERATION_SHIFT_RIGHT_SIGNED;
    if (number || operation == OPERATION_AND) {
        source.kind = OPERAND_OPERATION;
        source.operation = operation;
        source.constant = (int64_t)number;
    }
    return source;
}

/* Aliases such as mov, cmp and tst are these instructions with the zero register. */
static void compute(struct instruction *out, uint8_t target, unsigned width, bool sets_flags,
                    enum operation operation, struct operand a, struct operand b)
{
    bool keeps_b = operation == OPERATION_ADD || operation == OPERATION_OR;
    if (sets_flags) {
        assign(out, unless_zero(target) == NO_REGISTER ? TARGET_FLAGS : target, width, operation, a,
               b);
        out->flags_change = FLAGS_FROM_EFFECT;
    } else if (is_zero(a) && keeps_b) {
        copy(out, target, width, b);
    } else if (is_zero(b) && operation != OPERATION_AND) {
        copy(out, target, width, a);
    } else {
        assign(out, target, width, operation, a, b);
    }
}

/* For what no effect describes. */
static bool clobber_from(struct instruction *out, uint32_t word, uint8_t a, uint8_t b)
{
    add_read(out, a);
    add_read(out, b);
    add_clobber(out, rd(word));
    return true;
}

static void take_address(struct instruction *out, uint8_t target, struct address_form at)
{
    out->accesses[0].at = at;
    copy(out, target, WORD_BYTES, (struct operand){.kind = OPERAND_ADDRESS, .width = WORD_BYTES});
}

static void add_immediate(uint32_t word, struct instruction *out)
{
    int64_t number = (int64_t)bits(word, 21, 10) << (bit(word, 22) ? 12 : 0);
    bool subtracts = bit(word, 30), sets_flags = bit(word, 29);
    struct operand source = read_or_sp(out, rn(word), width_of(word));
    /* As an address it shows which part of the frame escapes. */
    if ((rn(word) == ARM64_SP || rn(word) == ARM64_FP) && rd(word) != ARM64_SP &&
        rd(word) != rn(word) && !sets_flags && bit(word, 31))
        take_address(out, rd(word), based(rn(word), subtracts ? -number : number));
    else
        compute(out, rd(word), width_of(word), sets_flags,
                subtracts ? OPERATION_SUBTRACT : OPERATION_ADD, source, constant(number));
}

/* A run of ones, rotated within an element, which is repeated. 0 for a reserved encoding. */
static uint64_t bitmask(uint32_t word)
{
    unsigned lengths = (unsigned)bit(word, 22) << 6 | (~bits(word, 15, 10) & 63);
    if (lengths < 2)
        return 0;
    unsigned size = 1U << (31 - __builtin_clz(lengths));
    unsigned run = (bits(word, 15, 10) & (size - 1)) + 1, turn = bits(word, 21, 16) & (size - 1);
    uint64_t mask =
        turn ? (ones(run) >> turn | ones(run) << (size - turn)) & ones(size) : ones(run);
    for (unsigned filled = size; filled < 64; filled *= 2)
        mask |= mask << filled;
    return run == size ? 0 : mask;
}

static bool logical_immediate(uint32_t word, struct instruction *out)
{
    unsigned width = width_of(word), opc = bits(word, 30, 29);
    uint64_t mask = bitmask(word) & ones(8 * width);
    compute(out, rd(word), width, opc == 3, logical_operations[opc],
            read_or_zero(out, rn(word), width), constant((int64_t)mask));
    return mask;
}

static bool move_wide(uint32_t word, struct instruction *out)
{
    unsigned width = width_of(word), shift = 16 * bits(word, 22, 21), opc = bits(word, 30, 29);
    uint64_t number = (uint64_t)bits(word, 20, 5) << shift;
    uint8_t target = unless_zero(rd(word));
    if (opc == 3)
        assign(out, target, width, OPERATION_OR,
               operated(read_or_zero(out, rd(word), width), OPERATION_AND, ~(ones(16) << shift)),
               constant((int64_t)number));
    else
        copy(out, target, width, constant((int64_t)(opc ? number : ~number)));
    return opc != 1 && shift < 8 * width;
}

/* The shifts by a constant and the extensions are all this. It moves `length` bits from `from` to
 * `to`, one of which is 0. */
static bool bitfield(uint32_t word, struct instruction *out)
{
    unsigned width = width_of(word), size = 8 * width, opc = bits(word, 30, 29);
    unsigned turn = bits(word, 21, 16), top = bits(word, 15, 10);
    if (opc == 3 || turn >= size || top >= size)
        return false;
    if (opc == 1)
        return clobber_from(out, word, rn(word), rd(word));
    unsigned from = top >= turn ? turn : 0, to = top >= turn ? 0 : size - turn;
    unsigned length = top + 1 - from;
    bool is_signed = !opc;
    uint8_t target = unless_zero(rd(word));
    struct operand source = read_or_zero(out, rn(word), width);
    if (to && to + length == size) {
        assign(out, target, width, OPERATION_SHIFT_LEFT, source, constant(to));
    } else if (top == 7 || top == 15 || top == 31 || top == 63) {
        source.width = (uint8_t)((top + 1) / 8);
        source.is_signed = is_signed;
        enum operation right = is_signed ? OPERATION_SHIFT_RIGHT_SIGNED : OPERATION_SHIFT_RIGHT;
        compute(out, target, width, false, to ? OPERATION_SHIFT_LEFT : right, source,
                constant(to + from));
    } else if (is_signed) {
        assign(out, target, width, OPERATION_SHIFT_RIGHT_SIGNED,
               operated(source, OPERATION_SHIFT_LEFT, 63 - top), constant(64 - length - to));
    } else if (to) {
        assign(out, target, width, OPERATION_SHIFT_LEFT,
               operated(source, OPERATION_AND, ones(length)), constant(to));
    } else {
        assign(out, target, width, OPERATION_AND, operated(source, OPERATION_SHIFT_RIGHT, from),
               constant((int64_t)ones(length)));
    }
    return true;
}

bool arm64_decode_immediate(uint32_t word, struct instruction *out)
{
    switch (bits(word, 25, 23)) {
    case 0:
    case 1:
        take_address(out, unless_zero(rd(word)), in_image(relative_address(word, out->address)));
        out->accesses[0].at.is_page = bit(word, 31);
        return true;
    case 2:
        add_immediate(word, out);
        return true;
    case 3:
        if (bit(word, 22)) /* minimum and maximum */
            return clobber_from(out, word, rn(word), SP_OR_ZERO);
        out->reads = REGISTER_BIT(rn(word)); /* addg and subg */
        out->clobbers = REGISTER_BIT(rd(word));
        return true;
    case 4:
        return logical_immediate(word, out);
    case 5:
        return move_wide(word, out);
    case 6:
        return bitfield(word, out);
    default: /* extr */
        return !bits(word, 30, 29) && clobber_from(out, word, rn(word), rm(word));
    }
}

static bool shifted_register(uint32_t word, struct instruction *out)
{
    static const enum operation shifts[] = {OPERATION_SHIFT_LEFT, OPERATION_SHIFT_RIGHT,
                                            OPERATION_SHIFT_RIGHT_SIGNED};
    unsigned width = width_of(word), opc = bits(word, 30, 29);
    unsigned kind = bits(word, 23, 22), amount = bits(word, 15, 10);
    bool is_sum = bit(word, 24), inverts = bit(word, 21), sets_flags = is_sum ? opc & 1 : opc == 3;
    if (kind == COUNT_OF(shifts) || (inverts && amount)) {
        out->flags_change = sets_flags ? FLAGS_LOST : FLAGS_KEPT;
        return clobber_from(out, word, rn(word), rm(word));
    }
    struct operand b = read_or_zero(out, rm(word), width);
    enum operation sum = opc & 2 ? OPERATION_SUBTRACT : OPERATION_ADD;
    compute(out, unless_zero(rd(word)), width, sets_flags, is_sum ? sum : logical_operations[opc],
            read_or_zero(out, rn(word), width),
            inverts ? operated(b, OPERATION_XOR, UINT64_MAX) : operated(b, shifts[kind], amount));
    return amount < 8 * width;
}

static bool extended_register(uint32_t word, struct instruction *out)
{
    unsigned width = width_of(word), amount = bits(word, 12, 10);
    struct operand b = read_or_zero(out, rm(word), MIN(1U << bits(word, 14, 13), width));
    b.is_signed = bit(word, 15);
    compute(out, rd(word), width, bit(word, 29), bit(word, 30) ? OPERATION_SUBTRACT : OPERATION_ADD,
            read_or_sp(out, rn(word), width), operated(b, OPERATION_SHIFT_LEFT, amount));
    return amount <= 4 && !bits(word, 23, 22);
}

static void conditional_select(uint32_t word, struct instruction *out)
{
    unsigned width = width_of(word);
    struct operand b = read_or_zero(out, rm(word), width);
    if (bit(word, 30))
        b = operated(b, bit(word, 10) ? OPERATION_MULTIPLY : OPERATION_XOR, UINT64_MAX);
    else
        b = operated(b, OPERATION_ADD, bit(word, 10));
    assign(out, unless_zero(rd(word)), width, OPERATION_SELECT, read_or_zero(out, rn(word), width),
           b);
}

static bool multiply(uint32_t word, struct instruction *out)
{
    unsigned width = width_of(word), op31 = bits(word, 23, 21);
    bool is_long = op31 == 1 || op31 == 5, subtracts = bit(word, 15);
    if ((op31 && !is_long) || rn(word) == SP_OR_ZERO || rm(word) == SP_OR_ZERO) {
        add_read(out, op31 == 2 || op31 == 6 ? SP_OR_ZERO : ra(word));
        return clobber_from(out, word, rn(word), rm(word));
    }
    struct operand product = read_or_sp(out, rn(word), is_long ? 4 : width);
    product.kind = OPERAND_PRODUCT;
    product.is_signed = op31 == 1;
    product.constant = rm(word);
    add_read(out, rm(word));
    compute(out, unless_zero(rd(word)), width, false,
            subtracts ? OPERATION_SUBTRACT : OPERATION_ADD, read_or_zero(out, ra(word), width),
            product);
    return true;
}

/* Divisions, shifts by a register, checksums, and arithmetic on tagged pointers. */
static bool two_sources(uint32_t word, struct instruction *out)
{
    unsigned opcode = bits(word, 15, 10);
    bool is_subp = opcode == 0, is_irg = opcode == 4, is_gmi = opcode == 5, is_pacga = opcode == 12;
    out->is_slow = opcode == 2 || opcode == 3;
    out->flags_change = bit(word, 29) ? FLAGS_LOST : FLAGS_KEPT;
    out->reads = (is_subp || is_irg || is_gmi ? REGISTER_BIT(rn(word)) : 0) |
                 (is_subp || is_pacga ? REGISTER_BIT(rm(word)) : 0);
    out->clobbers = is_irg ? REGISTER_BIT(rd(word)) : 0;
    return clobber_from(out, word, rn(word), rm(word));
}

/* Bit counts and reversals; or pointer authentication, which changes its target in place. */
static bool one_source(uint32_t word, struct instruction *out)
{
    return clobber_from(out, word, rn(word), rm(word) ? rd(word) : SP_OR_ZERO);
}

static bool with_carry(uint32_t word, struct instruction *out)
{
    out->flags_change = bit(word, 29) ? FLAGS_LOST : FLAGS_KEPT;
    if (!bits(word, 15, 10))
        return clobber_from(out, word, rn(word), rm(word));
    add_read(out, rn(word)); /* rmif and setf, which only set flags */
    return bit(word, 29);
}

bool arm64_decode_register(uint32_t word, struct instruction *out)
{
    if (!bit(word, 28))
        return bit(word, 24) && bit(word, 21) ? extended_register(word, out)
                                              : shifted_register(word, out);
    if (bit(word, 24))
        return multiply(word, out);
    switch (bits(word, 23, 21)) {
    case 0:
        return with_carry(word, out);
    case 2: /* ccmp and ccmn */
        add_read(out, rn(word));
        add_read(out, bit(word, 11) ? SP_OR_ZERO : rm(word));
        out->flags_change = FLAGS_LOST;
        return true;
    case 4:
        conditional_select(word, out);
        return true;
    case 6:
        return bit(word, 30) ? one_source(word, out) : two_sources(word, out);
    default:
        return false;
    }
}
