/* Loads and stores, apart from those of scalable vectors. */
#include "arch/arm64/encoding.h"

#define TAG_GRANULE_BYTES 16
#define LS64_REGISTERS 8

enum indexing {
    OFFSET,
    PRE_INDEX,
    POST_INDEX,
};

/** One or two registers that go to or from neighbouring places. */
struct transfer {
    enum access_op op;
    unsigned bytes; /* of each */
    bool is_vector, is_pair;
    uint8_t signed_width; /* that a load extends the sign to, or 0 */
    uint8_t registers[2];
};

static bool is_vector(uint32_t word)
{
    return bit(word, 26);
}

static struct operand loaded(unsigned offset, unsigned bytes)
{
    return (struct operand){offset, OPERAND_LOADED, .width = (uint8_t)bytes};
}

static void add_transfer(struct instruction *out, struct address_form at, struct transfer transfer)
{
    unsigned count = transfer.is_pair ? 2 : 1, bytes = transfer.bytes;
    add_access(out, at, transfer.op, count * bytes);
    for (unsigned i = 0; i < count && !transfer.is_vector; i++) {
        uint8_t field = transfer.registers[i];
        if (transfer.op == OP_STORE) {
            copy(out, TARGET_MEMORY, bytes, read_or_zero(out, field, bytes));
            out->effects[out->effect_count - 1].offset = (uint8_t)(i * bytes);
        } else {
            struct operand source = loaded(i * bytes, bytes);
            source.is_signed = transfer.signed_width;
            copy(out, unless_zero(field), source.is_signed ? transfer.signed_width : MAX(bytes, 4),
                 source);
        }
    }
}

static void write_back(struct instruction *out, uint8_t base, struct operand step)
{
    assign(out, base, WORD_BYTES, OPERATION_ADD, register_operand(base, WORD_BYTES), step);
}

static bool add_indexed(struct instruction *out, uint32_t word, enum indexing indexing,
                        int64_t offset, struct transfer transfer)
{
    add_transfer(out, based(rn(word), indexing == POST_INDEX ? 0 : offset), transfer);
    if (indexing != OFFSET)
        write_back(out, rn(word), constant(offset));
    return true;
}

/* Most classes give two bits to this, in which 0 and 2 differ only in hints or privilege. */
static enum indexing indexing_of(unsigned field)
{
    static const enum indexing by_field[] = {OFFSET, POST_INDEX, OFFSET, PRE_INDEX};
    return by_field[field];
}

static struct transfer plain_transfer(uint32_t word, bool is_load, unsigned bytes)
{
    return (struct transfer){is_load ? OP_LOAD : OP_STORE, bytes, is_vector(word),
                             .registers = {rd(word), ra(word)}};
}

/* From the fields size, V and opc. A prefetch has no `op`. */
static bool sized_transfer(uint32_t word, struct transfer *out)
{
    unsigned size = bits(word, 31, 30), opc = bits(word, 23, 22);
    if (is_vector(word)) {
        *out = plain_transfer(word, opc & 1, opc & 2 ? 16 : 1U << size);
        return opc < 2 || !size;
    }
    *out = plain_transfer(word, opc, 1U << size);
    if (opc >= 2)
        out->signed_width = opc == 2 ? 8 : 4;
    if (opc == 2 && size == 3)
        out->op = OP_UNKNOWN;
    return opc < 3 || size < 2;
}

static bool add_at(struct instruction *out, struct address_form at, struct transfer transfer)
{
    if (transfer.op == OP_UNKNOWN)
        add_prefetch(out, at);
    else
        add_transfer(out, at, transfer);
    return true;
}

static bool literal(uint32_t word, struct instruction *out)
{
    unsigned opc = bits(word, 31, 30);
    struct transfer transfer = plain_transfer(word, true, 4U << (is_vector(word) ? opc : opc & 1));
    if (!is_vector(word) && opc >= 2) {
        transfer.signed_width = WORD_BYTES;
        transfer.op = opc == 2 ? OP_LOAD : OP_UNKNOWN;
    }
    uint64_t distance = (uint64_t)signed_bits(word, 23, 5) * ARM64_INSTRUCTION_BYTES;
    return transfer.bytes <= 16 && add_at(out, in_image(out->address + distance), transfer);
}

static bool register_offset(uint32_t word, struct transfer transfer, struct instruction *out)
{
    struct address_form at = based(rn(word), 0);
    /* The register of a range prefetch describes the range. */
    if (transfer.op == OP_UNKNOWN && bits(word, 4, 3) == 3) {
        add_read(out, rm(word));
    } else {
        at.index = unless_zero(rm(word));
        at.scale = bit(word, 12) ? (uint8_t)transfer.bytes : 1;
        if (!bit(word, 13))
            at.index_extension = bit(word, 15) ? INDEX_SIGNED_32 : INDEX_UNSIGNED_32;
    }
    return bit(word, 14) && add_at(out, at, transfer);
}

static void add_atomic_access(struct instruction *out, uint32_t word, unsigned bytes)
{
    add_access(out, based(rn(word), 0), OP_MODIFY, bytes);
    out->is_slow = true;
}

/* Rs holds the expected value, and gets the one that was found. */
static bool compare_and_swap(uint32_t word, unsigned bytes, unsigned count, struct instruction *out)
{
    add_atomic_access(out, word, count * bytes);
    out->purpose = PURPOSE_EXCHANGE;
    for (unsigned i = 0; i < count; i++) {
        add_read(out, rd(word) + i);
        add_read(out, rm(word) + i);
        add_clobber(out, rm(word) + i);
    }
    return true;
}

static bool ls64(uint32_t word, struct instruction *out)
{
    bool is_load = bit(word, 14);
    add_access(out, based(rn(word), 0), is_load ? OP_LOAD : OP_STORE, LS64_REGISTERS * WORD_BYTES);
    add_clobber(out, rm(word));
    for (unsigned i = 0; i < LS64_REGISTERS; i++) {
        if (is_load)
            add_clobber(out, rd(word) + i);
        else
            add_read(out, rd(word) + i);
    }
    return bits(word, 31, 30) == 3 && !bits(word, 23, 22);
}

static bool atomic(uint32_t word, struct instruction *out)
{
    enum {
        LDADD,
        LDEOR = 2,
        LDSET,
        SWP = 8,
        LDAPR = 12
    };
    unsigned bytes = 1U << bits(word, 31, 30), opcode = bits(word, 15, 12);
    if (opcode == LDAPR)
        return add_at(out, based(rn(word), 0), plain_transfer(word, true, bytes));
    if (opcode > SWP)
        return ls64(word, out);
    add_atomic_access(out, word, bytes);
    struct operand old = loaded(0, bytes), given = read_or_zero(out, rm(word), bytes);
    if (opcode == SWP) {
        out->purpose = PURPOSE_EXCHANGE;
        copy(out, TARGET_MEMORY, bytes, given);
    } else if (opcode == LDADD) {
        assign(out, TARGET_MEMORY, bytes, OPERATION_ADD, old, given);
    } else if (opcode == LDEOR || opcode == LDSET) {
        assign(out, TARGET_MEMORY, bytes, opcode == LDSET ? OPERATION_OR : OPERATION_XOR, old,
               given);
    }
    copy(out, unless_zero(rd(word)), MAX(bytes, 4), old);
    return true;
}

/* The base has a signature in it, whose width the code does not show. */
static bool authenticated(uint32_t word, struct instruction *out)
{
    add_transfer(out, hidden_address(), plain_transfer(word, true, WORD_BYTES));
    out->reads = REGISTER_BIT(rn(word));
    out->clobbers = bit(word, 11) ? REGISTER_BIT(rn(word)) : 0;
    return bits(word, 31, 30) == 3;
}

static bool single(uint32_t word, struct instruction *out)
{
    unsigned op4 = bits(word, 11, 10);
    bool has_imm12 = bit(word, 24), has_imm9 = !has_imm12 && !bit(word, 21);
    if (!has_imm12 && !has_imm9 && op4 != 2)
        return !is_vector(word) && (op4 ? authenticated(word, out) : atomic(word, out));
    struct transfer transfer;
    if (!sized_transfer(word, &transfer))
        return false;
    if (has_imm12)
        return add_at(out, based(rn(word), (int64_t)bits(word, 21, 10) * transfer.bytes), transfer);
    if (!has_imm9)
        return register_offset(word, transfer, out);
    if (transfer.op == OP_UNKNOWN)
        return !op4 && add_at(out, based(rn(word), signed_bits(word, 20, 12)), transfer);
    return add_indexed(out, word, indexing_of(op4), signed_bits(word, 20, 12), transfer);
}

static bool pair(uint32_t word, struct instruction *out)
{
    unsigned opc = bits(word, 31, 30);
    bool is_load = bit(word, 22), is_odd = !is_vector(word) && opc == 1;
    struct transfer transfer =
        plain_transfer(word, is_load, 4U << (is_vector(word) ? opc : opc / 2));
    transfer.is_pair = true;
    int64_t scale = transfer.bytes;
    if (is_odd && is_load) {
        transfer.signed_width = WORD_BYTES;
    } else if (is_odd) { /* stgp */
        transfer.bytes = WORD_BYTES;
        scale = TAG_GRANULE_BYTES;
    }
    return opc != 3 && add_indexed(out, word, indexing_of(bits(word, 24, 23)),
                                   signed_bits(word, 21, 15) * scale, transfer);
}

/* Also load-acquire, store-release and compare-and-swap. */
static bool exclusive(uint32_t word, struct instruction *out)
{
    unsigned size = bits(word, 31, 30);
    bool is_exclusive = !bit(word, 23), is_load = bit(word, 22), o1 = bit(word, 21);
    if (o1 && !is_exclusive)
        return compare_and_swap(word, 1U << size, 1, out);
    if (o1 && size < 2)
        return compare_and_swap(word, 4U << size, 2, out);
    struct transfer transfer = plain_transfer(word, is_load, 1U << size);
    transfer.is_pair = o1;
    add_transfer(out, based(rn(word), 0), transfer);
    if (is_exclusive && !is_load) {
        add_clobber(out, rm(word));
        out->is_slow = true;
    }
    return true;
}

/* The bytes that ld1 to ld4 and st1 to st4 move; 0 if the word is none of them. */
static unsigned structure_bytes(uint32_t word)
{
    static const uint8_t registers[16] = {4, 0, 4, 0, 3, 0, 3, 1, 2, 0, 2};
    if (!bit(word, 24))
        return registers[bits(word, 15, 12)] * (bit(word, 30) ? 16U : 8U);
    unsigned scale = bits(word, 15, 14), size = bits(word, 11, 10);
    unsigned elements = 2U * bit(word, 13) + bit(word, 21) + 1;
    if (scale == 3) /* to all lanes */
        return elements << size;
    return elements << (scale == 2 ? 2 + (size & 1) : scale);
}

static bool structure(uint32_t word, struct instruction *out)
{
    unsigned bytes = structure_bytes(word);
    add_access(out, based(rn(word), 0), bit(word, 22) ? OP_LOAD : OP_STORE, bytes);
    if (bit(word, 23))
        write_back(out, rn(word),
                   rm(word) == SP_OR_ZERO ? constant(bytes)
                                          : read_or_sp(out, rm(word), WORD_BYTES));
    return bytes && !bit(word, 31);
}

/* A tag is kept with its granule, in the same caches. */
static bool tags(uint32_t word, struct instruction *out)
{
    unsigned opc = bits(word, 23, 22), op2 = bits(word, 11, 10);
    bool is_load = !op2 && opc & 1, has_two = op2 && opc & 2;
    struct transfer granules = plain_transfer(word, is_load, TAG_GRANULE_BYTES << has_two);
    granules.is_vector = true;
    out->reads = REGISTER_BIT(op2 ? rd(word) : unless_zero(rd(word)));
    if (is_load)
        add_clobber(out, rd(word));
    return add_indexed(out, word, indexing_of(op2), signed_bits(word, 20, 12) * TAG_GRANULE_BYTES,
                       granules);
}

/* memcpy and memset as three instructions each. A CPU may keep the registers at either end of the
 * buffers meanwhile, and only the flags say which. */
static bool memory_operation(uint32_t word, struct instruction *out)
{
    bool is_set = bits(word, 23, 22) == 3;
    add_access(out, hidden_address(), OP_STORE, 1);
    if (!is_set)
        add_access(out, hidden_address(), OP_LOAD, 1);
    add_read(out, rd(word));
    add_read(out, rn(word));
    add_read(out, rm(word));
    add_clobber(out, rd(word));
    add_clobber(out, rn(word));
    add_clobber(out, is_set ? SP_OR_ZERO : rm(word));
    out->is_repeated = true;
    out->flags_change = FLAGS_LOST;
    return !bits(word, 31, 30);
}

/* ldiapp and stilp, and ldapr and stlr with write-back. Loads step up afterwards, and stores step
 * down first. */
static bool ordered_with_step(uint32_t word, struct instruction *out)
{
    bool is_load = bit(word, 22);
    struct transfer transfer = plain_transfer(word, is_load, 1U << bits(word, 31, 30));
    transfer.is_pair = !bit(word, 23);
    transfer.registers[1] = rm(word);
    int64_t bytes = transfer.bytes << transfer.is_pair;
    if (transfer.is_pair && bit(word, 12))
        return add_indexed(out, word, OFFSET, 0, transfer);
    return add_indexed(out, word, is_load ? POST_INDEX : PRE_INDEX, is_load ? bytes : -bytes,
                       transfer);
}

/* swpp, ldclrp and ldsetp. */
static bool atomic_pair(uint32_t word, struct instruction *out)
{
    add_atomic_access(out, word, 2 * WORD_BYTES);
    add_clobber(out, rd(word));
    add_clobber(out, rm(word));
    out->reads = out->clobbers;
    return true;
}

/* What later versions of the architecture have put beside the literals. */
static bool extension(uint32_t word, struct instruction *out)
{
    unsigned op4 = bits(word, 11, 10);
    if (bit(word, 21) && bits(word, 31, 24) == 0xd9)
        return tags(word, out);
    if (bit(word, 21))
        return bits(word, 31, 24) == 0x19 && !op4 && atomic_pair(word, out);
    if (op4 == 1)
        return memory_operation(word, out);
    if (op4 == 2 && !is_vector(word))
        return bit(word, 31) && ordered_with_step(word, out);
    struct transfer transfer; /* ldapur and stlur */
    return op4 == (is_vector(word) ? 2U : 0U) && sized_transfer(word, &transfer) && transfer.op &&
           add_indexed(out, word, OFFSET, signed_bits(word, 20, 12), transfer);
}

bool arm64_decode_load_store(uint32_t word, struct instruction *out)
{
    switch (bits(word, 29, 28)) {
    case 0:
        return is_vector(word) ? structure(word, out) : !bit(word, 24) && exclusive(word, out);
    case 1:
        return bit(word, 24) ? extension(word, out) : literal(word, out);
    case 2:
        return pair(word, out);
    default:
        return single(word, out);
    }
}
