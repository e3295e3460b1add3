/* SVE and SME. Samples hold neither the vector length nor the vectors, so an address that needs one
 * has a hidden part. That of a contiguous access is its first element's, active or not. */
#include "arch/arm64/encoding.h"

#define LEAST_VECTOR_BYTES 16U
#define LEAST_PREDICATE_BYTES 2U

/* [Xn, #vectors, mul vl]. Below Xn may lie another object than at it, so that is no base. */
static struct address_form vectors_from_base(uint32_t word, int64_t vectors)
{
    struct address_form at = vectors < 0 ? hidden_address() : based(rn(word), 0);
    at.has_hidden_part = vectors;
    return at;
}

/* [Xn, Xm, lsl #shift] */
static struct address_form scalar_index(uint32_t word, unsigned shift)
{
    return (struct address_form){0, rn(word), unless_zero(rm(word)), .scale = 1U << shift};
}

/* [Xn, Zm], in which bit 21 scales the offsets. */
static struct address_form vector_index(uint32_t word, unsigned shift)
{
    return (struct address_form){0, rn(word), NO_REGISTER, bit(word, 21) ? 1U << shift : 1,
                                 .has_hidden_part = true};
}

/* ldr and str of a vector or a predicate. */
static bool whole_register(uint32_t word, enum access_op op, struct instruction *out)
{
    add_access(out, vectors_from_base(word, signed_bits(word, 21, 16) * 8 + bits(word, 12, 10)), op,
               bit(word, 14) ? LEAST_VECTOR_BYTES : LEAST_PREDICATE_BYTES);
    return true;
}

/** The logarithms of an element's bytes, in memory and in the register. */
struct element {
    unsigned memory, in_register;
};

/* The loads that extend a sign count both down. */
static struct element element_of(unsigned high, unsigned low)
{
    return high <= low ? (struct element){high, low} : (struct element){3 - high, 3 - low};
}

static unsigned least_bytes(struct element element)
{
    return LEAST_VECTOR_BYTES << element.memory >> element.in_register;
}

/* With a vector of addresses, to which the non-temporal forms add a register. */
static void add_vector_based(uint32_t word, bool adds_register, enum access_op op,
                             struct instruction *out)
{
    add_read(out, adds_register ? rm(word) : SP_OR_ZERO);
    add_access(out, hidden_address(), op, 1U << bits(word, 24, 23));
}

/* The gathers, and what shares the class of the 32-bit ones. */
static bool gather(uint32_t word, struct instruction *out)
{
    unsigned msz = bits(word, 24, 23), form = bits(word, 22, 21), op = bits(word, 15, 13);
    bool is_64_bit = bit(word, 30), has_vector_index = op < 4 || (is_64_bit && form >= 2);
    if (!is_64_bit && op < 4 && msz == 3) {
        if (form < 2)
            return whole_register(word, OP_LOAD, out);
        add_prefetch(out, vectors_from_base(word, signed_bits(word, 21, 16)));
    } else if (has_vector_index && !msz && bit(word, 21)) {
        add_prefetch(out, vector_index(word, op & 3));
    } else if (has_vector_index) {
        add_access(out, vector_index(word, msz), OP_LOAD, 1U << msz);
    } else if (form >= 2) { /* one element, to all lanes */
        unsigned bytes = 1U << element_of(msz, op & 3).memory;
        add_access(out, based(rn(word), (int64_t)bits(word, 21, 16) * bytes), OP_LOAD, bytes);
    } else if (!form && op == 7) {
        add_prefetch(out, hidden_address());
    } else if (!form && op == 6 && !is_64_bit) {
        add_prefetch(out, scalar_index(word, msz));
    } else {
        add_vector_based(word, !form, OP_LOAD, out);
    }
    return true;
}

static bool contiguous_load(uint32_t word, struct instruction *out)
{
    unsigned msz = bits(word, 24, 23), count = bits(word, 22, 21) + 1, op = bits(word, 15, 13);
    struct element element = element_of(msz, bits(word, 22, 21));
    int64_t imm4 = signed_bits(word, 19, 16);
    unsigned bytes = count * LEAST_VECTOR_BYTES;
    switch (op) {
    case 0: /* 16 or 32 bytes, to all parts of the vector */
    case 6: /* structures */
        add_access(out, scalar_index(word, msz), OP_LOAD, bytes);
        return true;
    case 1:
        add_access(out, based(rn(word), imm4 * bytes), OP_LOAD, bytes);
        return !bit(word, 20);
    case 2:
    case 3:
        add_access(out, scalar_index(word, element.memory), OP_LOAD, least_bytes(element));
        return true;
    case 5:
        add_access(out, vectors_from_base(word, imm4), OP_LOAD, least_bytes(element));
        return true;
    case 7:
        add_access(out, vectors_from_base(word, imm4), OP_LOAD, bytes);
        return !bit(word, 20);
    default:
        return false;
    }
}

static bool store(uint32_t word, struct instruction *out)
{
    unsigned msz = bits(word, 24, 23), size = bits(word, 22, 21), op = bits(word, 15, 13);
    if ((op == 0 || op == 2) && bits(word, 24, 22) == 6)
        return whole_register(word, OP_STORE, out);
    if (op == 1 || (op == 5 && size >= 2)) {
        add_vector_based(word, op == 1, OP_STORE, out);
    } else if (op >= 4 && op <= 6) {
        add_access(out, vector_index(word, msz), OP_STORE, 1U << msz);
    } else {
        bool is_structure = op == 3 || (op == 7 && bit(word, 20));
        add_access(out,
                   op == 7 ? vectors_from_base(word, signed_bits(word, 19, 16))
                           : scalar_index(word, msz),
                   OP_STORE,
                   is_structure ? (size + 1) * LEAST_VECTOR_BYTES
                                : least_bytes((struct element){msz, size}));
        return op && (is_structure || size >= msz);
    }
    return true;
}

enum use {
    READS_N = 1,
    READS_M = 2,
    READS_D = 4,
    WRITES_D = 8,
    WITH_SP = 16, /* in a field, 31 is the stack pointer */
};

/* The few of the other instructions that use general registers. */
static const struct {
    uint32_t mask, value;
    unsigned uses;
} scalar_uses[] = {
    {0xffa0f000, 0x04205000, READS_M | WRITES_D | WITH_SP}, /* addvl, addpl */
    {0xfffff000, 0x04bf5000, WRITES_D},                     /* rdvl */
    {0xff30fc00, 0x0420e000, WRITES_D},                     /* cntb */
    {0xff30f800, 0x0430e000, READS_D | WRITES_D},           /* incb, decb */
    {0xff20f000, 0x0420f000, READS_D | WRITES_D},           /* sqincb */
    {0xff20fc00, 0x04204400, READS_N},                      /* index */
    {0xff20fc00, 0x04204800, READS_M},
    {0xff20fc00, 0x04204c00, READS_N | READS_M},
    {0xff3ffc00, 0x05203800, READS_N | WITH_SP},  /* dup */
    {0xff3ffc00, 0x05243800, READS_N},            /* insr */
    {0xff3fe000, 0x0528a000, READS_N | WITH_SP},  /* cpy */
    {0xff3ee000, 0x0520a000, WRITES_D},           /* lasta, lastb */
    {0xff3ee000, 0x0530a000, READS_D | WRITES_D}, /* clasta, clastb */
    {0xff208000, 0x25200000, READS_N | READS_M},  /* while, ctermeq */
    {0xff38c000, 0x25208000, WRITES_D},           /* cntp */
    {0xff38f800, 0x25288800, READS_D | WRITES_D}, /* incp, sqincp */
};

static void add_scalar_uses(uint32_t word, struct instruction *out)
{
    size_t row = 0;
    while (row < COUNT_OF(scalar_uses) &&
           !matches(word, scalar_uses[row].mask, scalar_uses[row].value))
        row++;
    /* psel lies among the whiles, and has predicates in those fields. */
    if (row == COUNT_OF(scalar_uses) || matches(word, 0xff20c010, 0x25204000))
        return;
    unsigned uses = scalar_uses[row].uses;
    uint64_t allowed = uses & WITH_SP ? UINT64_MAX : ~REGISTER_BIT(SP_OR_ZERO);
    out->reads = allowed & ((uses & READS_N ? REGISTER_BIT(rn(word)) : 0) |
                            (uses & READS_M ? REGISTER_BIT(rm(word)) : 0) |
                            (uses & READS_D ? REGISTER_BIT(rd(word)) : 0));
    out->clobbers = allowed & (uses & WRITES_D ? REGISTER_BIT(rd(word)) : 0);
}

bool arm64_decode_sve(uint32_t word, struct instruction *out)
{
    switch (bits(word, 31, 29)) {
    case 4:
    case 6:
        return gather(word, out);
    case 5:
        return contiguous_load(word, out);
    case 7:
        return store(word, out);
    default:
        add_scalar_uses(word, out);
        /* The classes of the comparisons, the predicate operations and match. */
        if (bits(word, 31, 29) == 1 || matches(word, 0xff20e000, 0x45208000))
            out->flags_change = FLAGS_LOST;
        return true;
    }
}

bool arm64_decode_sme(uint32_t word, struct instruction *out)
{
    enum access_op op = bit(word, 21) ? OP_STORE : OP_LOAD;
    if (matches(word, 0xfe800000, 0xa0000000)) { /* two or four vectors */
        add_access(out,
                   bit(word, 22) ? vectors_from_base(word, signed_bits(word, 19, 16))
                                 : scalar_index(word, bits(word, 14, 13)),
                   op, (bit(word, 15) ? 4 : 2) * LEAST_VECTOR_BYTES);
    } else if (matches(word, 0xffc00000, 0xe1000000)) { /* ldr and str */
        bool is_table = bit(word, 15);
        add_access(out, vectors_from_base(word, bits(word, 3, 0)), op,
                   is_table ? 64 : LEAST_VECTOR_BYTES);
    } else if (matches(word, 0xfe000000, 0xe0000000)) { /* a slice of a tile */
        add_access(out, scalar_index(word, bit(word, 24) ? 4 : bits(word, 23, 22)), op,
                   LEAST_VECTOR_BYTES);
    } else if (matches(word, 0xffff8fe0, 0xc04c03e0)) { /* movt */
        add_clobber(out, rd(word));
    }
    return true;
}
