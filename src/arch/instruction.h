/* One machine instruction, reduced to what address recovery needs and free of any architecture.
 *
 * Registers have perf's numbers. Addresses are link-time addresses. */
#pragma once

#include "sample/sample.h"

#define NO_REGISTER UINT8_MAX
#define REGISTER_BIT(number) (UINT32_C(1) << (number))

/** base + index * scale + displacement. */
struct address_form {
    int64_t displacement;
    uint8_t base, index, scale;
    bool is_in_image;        /* the load bias is added */
    bool is_thread_relative; /* the thread pointer is added */
    bool is_32_bit;          /* the sum wraps there */
    bool has_hidden_part;    /* a vector index or a segment, which no sample holds */
};

struct memory_operand {
    struct address_form at;
    enum access_op op;
    uint16_t width;
};

enum operand_kind {
    OPERAND_NONE,
    OPERAND_REGISTER,
    OPERAND_CONSTANT,
    OPERAND_LOADED,  /* what accesses[0] reads */
    OPERAND_ADDRESS, /* accesses[0].at itself */
};

struct operand {
    int64_t constant;
    uint8_t kind, reg;
    uint8_t width; /* bytes that count; the rest is extension */
    bool is_signed;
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
#define TARGET_MEMORY (UINT8_MAX - 1) /* the access that stores */
#define TARGET_FLAGS (UINT8_MAX - 2)

/** target = a OPERATION b, cut to `width` bytes. An instruction's effects happen at once. */
struct effect {
    struct operand a, b;
    uint8_t target, operation, width;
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

struct instruction {
    uint64_t address, target;
    uint32_t reads;    /* registers used as data, not as part of an access's address */
    uint32_t clobbers; /* registers written in a way that no effect describes */
    uint8_t length, flow, flags_change;
    uint8_t condition; /* of a branch, in the architecture's terms */
    uint8_t access_count, effect_count;
    bool is_padding;
    bool is_repeated; /* a string instruction, which can be interrupted halfway */
    bool can_fuse;    /* with a branch after it, so that no interrupt comes between them */
    struct memory_operand accesses[2];
    struct effect effects[2];
};

/** Whether the instruction sets the register and goes on to the next one. */
static inline bool instruction_moves(const struct instruction *instruction, unsigned reg)
{
    for (unsigned i = 0; i < instruction->effect_count; i++) {
        if (instruction->effects[i].target == reg)
            return instruction->flow == FLOW_NEXT;
    }
    return false;
}

/** A REGISTER_BIT for each. */
static inline uint32_t instruction_written_registers(const struct instruction *instruction)
{
    uint32_t written = instruction->clobbers;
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
