/* One machine instruction in a form that no architecture owns: the memory that it accesses, the
 * values that it computes, and where control goes next.
 *
 * A decoder need not describe everything. It must list every register that it cannot give an
 * effect for in `clobbers`. Registers have perf's numbers. Addresses are link-time addresses. */
#pragma once

#include "sample/sample.h"

#define NO_REGISTER UINT8_MAX
/** The set of one register; that of NO_REGISTER is empty. */
#define REGISTER_BIT(number) ((number) < MAX_REGISTERS ? UINT64_C(1) << (number) : 0)
#define MAX_ACCESSES 2 /* a copy from memory to memory */
#define MAX_EFFECTS 3  /* a load or store of a pair, and the write-back of its base */

enum index_extension {
    INDEX_WHOLE,
    INDEX_UNSIGNED_32,
    INDEX_SIGNED_32,
};

/** base + index * scale + displacement. */
struct address_form {
    int64_t displacement;
    uint8_t base, index, scale, index_extension;
    bool is_in_image;        /* the load bias is added */
    bool is_page;            /* of the image; another instruction adds the offset within it */
    bool is_thread_relative; /* the thread pointer is added */
    bool is_32_bit;          /* the sum wraps there */
    bool has_hidden_part;    /* a vector index or length, or a segment, which no sample holds */
};

/** A pair of registers is loaded or stored by one access, as wide as both. A vector whose length
 *  depends on the CPU has its least. */
struct memory_operand {
    struct address_form at;
    enum access_op op;
    uint16_t width;
};

enum operand_kind {
    OPERAND_NONE,
    OPERAND_REGISTER,
    OPERAND_CONSTANT,
    OPERAND_LOADED,  /* from `constant` bytes into accesses[access] */
    OPERAND_ADDRESS, /* accesses[access].at itself, which need not count as an access */
    OPERAND_THREAD_POINTER,
    OPERAND_OPERATION, /* `reg` `operation` `constant`, as a shifted register is */
    OPERAND_PRODUCT,   /* `reg` times register number `constant`, both extended alike */
};

/** Packed, because every decoded instruction has room for six. */
struct __attribute__((packed)) operand {
    int64_t constant;
    uint8_t kind, reg, access;
    uint8_t width; /* bytes that count; the rest is extension */
    bool is_signed;
    uint8_t operation;
};

enum operation {
    OPERATION_COPY,
    OPERATION_ADD,
    OPERATION_SUBTRACT,
    OPERATION_MULTIPLY,
    OPERATION_AND,
    OPERATION_OR,
    OPERATION_XOR,
    OPERATION_SHIFT_LEFT,
    OPERATION_SHIFT_RIGHT,
    OPERATION_SHIFT_RIGHT_SIGNED,
    OPERATION_SELECT, /* one operand or the other */
};

/* Targets of an effect, besides registers. */
#define TARGET_MEMORY (UINT8_MAX - 1)
#define TARGET_FLAGS (UINT8_MAX - 2)

/** target = a OPERATION b, cut to `width` bytes. All of an instruction's effects read the state
 *  from before it. The main result comes first, and a write-back of the base register last.
 *  A branch that tests a register has the test as its effect on TARGET_FLAGS, yet keeps them. */
struct effect {
    struct operand a, b;
    uint8_t target, operation, width;
    uint8_t access, offset; /* TARGET_MEMORY is `offset` bytes into accesses[access] */
};

enum flow {
    FLOW_NEXT,
    FLOW_BRANCH, /* to `target` or the next instruction */
    FLOW_JUMP,
    FLOW_INDIRECT_JUMP,
    FLOW_CALL, /* `target` is 0 if it is indirect */
    FLOW_RETURN,
    FLOW_STOP,
};

enum flags_change {
    FLAGS_KEPT,
    FLAGS_FROM_EFFECT, /* they describe the result of the first effect */
    FLAGS_LOST,
};

/** What an instruction is for, where its effects do not show that. */
enum purpose {
    PURPOSE_OTHER,
    PURPOSE_PREFETCH,
    PURPOSE_SPIN_HINT, /* tells the core that the thread is in a spin-wait */
    PURPOSE_EXCHANGE,  /* an atomic exchange, compare-exchange or test-and-set */
};

struct instruction {
    uint64_t address, target;
    uint64_t reads;    /* registers used as data, not as part of an access's address */
    uint64_t clobbers; /* registers written in a way that no effect describes */
    uint8_t length, flow, flags_change, purpose;
    uint8_t condition; /* of a branch, or of an exchange's failure, in the architecture's terms */
    uint8_t access_count, effect_count;
    bool is_padding;
    bool is_slow; /* takes tens of cycles with no miss, as a division or an atomic access does */
    bool is_repeated; /* a string instruction, which can be interrupted halfway */
    bool can_fuse;    /* with a branch after it, so that no interrupt comes between them */
    struct effect effects[MAX_EFFECTS];
    struct memory_operand accesses[MAX_ACCESSES];
};

static inline struct memory_operand access_part(struct memory_operand access, uint64_t offset,
                                                uint8_t width)
{
    access.at.displacement = (int64_t)((uint64_t)access.at.displacement + offset);
    access.width = width;
    return access;
}

/** Gives the bytes that an effect loads; false if there are none. */
static inline bool effect_load(const struct instruction *instruction, const struct effect *effect,
                               struct memory_operand *out)
{
    const struct operand *loaded = effect->a.kind == OPERAND_LOADED ? &effect->a : &effect->b;
    if (loaded->kind != OPERAND_LOADED)
        return false;
    *out = access_part(instruction->accesses[loaded->access], (uint64_t)loaded->constant,
                       loaded->width);
    return true;
}

/** Gives the bytes that an effect stores; false if there are none. */
static inline bool effect_store(const struct instruction *instruction, const struct effect *effect,
                                struct memory_operand *out)
{
    if (effect->target != TARGET_MEMORY)
        return false;
    *out = access_part(instruction->accesses[effect->access], effect->offset, effect->width);
    return true;
}

/** Whether the instruction sets the register and goes on to the next one. */
static inline bool instruction_moves(const struct instruction *instruction, unsigned reg)
{
    for (unsigned i = 0; i < instruction->effect_count; i++) {
        if (instruction->effects[i].target == reg)
            return instruction->flow == FLOW_NEXT;
    }
    return false;
}

static inline uint64_t instruction_written_registers(const struct instruction *instruction)
{
    uint64_t written = instruction->clobbers;
    for (unsigned i = 0; i < instruction->effect_count; i++) {
        if (instruction->effects[i].target < TARGET_FLAGS)
            written |= REGISTER_BIT(instruction->effects[i].target);
    }
    return written;
}

/** The low `width` bytes of the value, extended to 64 bits. */
static inline uint64_t extend_bytes(uint64_t value, unsigned width, bool is_signed)
{
    unsigned bits = 8 * width;
    if (bits >= 64)
        return value;
    uint64_t mask = (UINT64_C(1) << bits) - 1, sign = mask / 2 + 1;
    return is_signed && value & sign ? value | ~mask : value & mask;
}
