/* The fields of an A64 instruction word, and what the decoder's files build the neutral instruction
 * with. Fields and classes have their names from the Arm Architecture Reference Manual.
 *
 * The decoder tells apart what differs in its accesses, general registers or flow. So it may take
 * an unallocated word for its neighbour, where no valid program could tell. */
#pragma once

#include "arch/arm64/arm64.h"

/* In a register field this is the stack pointer or the zero register, by the instruction. */
#define SP_OR_ZERO 31
#define NOP 0xd503201fU

/** 0, which is undefined, if the code is too short. */
static inline uint32_t first_word(struct span code)
{
    struct cursor in = cursor_over(code, false);
    return cursor_u32(&in);
}

static inline unsigned bits(uint32_t word, unsigned high, unsigned low)
{
    return word >> low & ((2U << (high - low)) - 1);
}

static inline bool bit(uint32_t word, unsigned number)
{
    return word >> number & 1;
}

static inline int64_t signed_bits(uint32_t word, unsigned high, unsigned low)
{
    return (int64_t)bits(word, high, low) - ((int64_t)bit(word, high) << (high - low + 1));
}

static inline bool matches(uint32_t word, uint32_t mask, uint32_t value)
{
    return (word & mask) == value;
}

/** Also Rt, the register that is loaded or stored. */
static inline uint8_t rd(uint32_t word)
{
    return bits(word, 4, 0);
}

static inline uint8_t rn(uint32_t word)
{
    return bits(word, 9, 5);
}

/** Also Rt2, the second of a pair. */
static inline uint8_t ra(uint32_t word)
{
    return bits(word, 14, 10);
}

/** Also Rs, of an atomic access. */
static inline uint8_t rm(uint32_t word)
{
    return bits(word, 20, 16);
}

/** The register of a field in which 31 is the zero register. */
static inline uint8_t unless_zero(unsigned field)
{
    return field >= SP_OR_ZERO ? NO_REGISTER : (uint8_t)field;
}

static inline void add_read(struct instruction *out, unsigned field)
{
    out->reads |= REGISTER_BIT(unless_zero(field));
}

static inline void add_clobber(struct instruction *out, unsigned field)
{
    out->clobbers |= REGISTER_BIT(unless_zero(field));
}

static inline struct operand constant(int64_t value)
{
    return (struct operand){.kind = OPERAND_CONSTANT, .constant = value, .width = WORD_BYTES};
}

static inline struct operand register_operand(uint8_t number, unsigned width)
{
    return (struct operand){.kind = OPERAND_REGISTER, .reg = number, .width = (uint8_t)width};
}

/** Reads a register as data; 31 is the stack pointer. */
static inline struct operand read_or_sp(struct instruction *out, uint8_t field, unsigned width)
{
    out->reads |= REGISTER_BIT(field);
    return register_operand(field, width);
}

/** Likewise; 31 is zero. */
static inline struct operand read_or_zero(struct instruction *out, uint8_t field, unsigned width)
{
    return field == SP_OR_ZERO ? constant(0) : read_or_sp(out, field, width);
}

/** Does nothing for NO_REGISTER. */
static inline void assign(struct instruction *out, uint8_t target, unsigned width,
                          enum operation operation, struct operand a, struct operand b)
{
    if (target != NO_REGISTER)
        out->effects[out->effect_count++] =
            (struct effect){a, b, target, operation, .width = (uint8_t)width};
}

static inline void copy(struct instruction *out, uint8_t target, unsigned width,
                        struct operand source)
{
    assign(out, target, width, OPERATION_COPY, source, (struct operand){0});
}

static inline struct address_form based(uint8_t base, int64_t displacement)
{
    return (struct address_form){displacement, base, .index = NO_REGISTER};
}

static inline struct address_form in_image(uint64_t address)
{
    return (struct address_form){(int64_t)address, NO_REGISTER, NO_REGISTER, .is_in_image = true};
}

/** For an address of which the general registers say nothing. */
static inline struct address_form hidden_address(void)
{
    return (struct address_form){0, NO_REGISTER, NO_REGISTER, .has_hidden_part = true};
}

static inline void add_access(struct instruction *out, struct address_form at, enum access_op op,
                              unsigned width)
{
    out->accesses[out->access_count++] = (struct memory_operand){at, op, (uint16_t)width};
}

static inline void add_prefetch(struct instruction *out, struct address_form at)
{
    add_access(out, at, OP_LOAD, 1);
    out->purpose = PURPOSE_PREFETCH;
}

/** The target of adr or adrp. */
static inline uint64_t relative_address(uint32_t word, uint64_t address)
{
    uint64_t distance = (uint64_t)signed_bits(word, 23, 5) << 2 | bits(word, 30, 29);
    return bit(word, 31) ? (address & ~UINT64_C(0xfff)) + (distance << 12) : address + distance;
}

/** The target of a direct branch, jump or call; else 0. */
static inline uint64_t branch_target(uint32_t word, uint64_t address)
{
    int64_t words = 0;
    if (matches(word, 0x7c000000, 0x14000000))
        words = signed_bits(word, 25, 0);
    else if (matches(word, 0xff000000, 0x54000000) || matches(word, 0x7e000000, 0x34000000))
        words = signed_bits(word, 23, 5);
    else if (matches(word, 0x7e000000, 0x36000000))
        words = signed_bits(word, 18, 5);
    else
        return 0;
    return address + (uint64_t)words * ARM64_INSTRUCTION_BYTES;
}

static inline bool is_bl(uint32_t word)
{
    return matches(word, 0xfc000000, 0x94000000);
}

static inline bool is_load_or_store(uint32_t word)
{
    return matches(word, 0x0a000000, 0x08000000);
}

/* Each decodes one of the top-level classes, and returns false for a word that it does not know. */
bool arm64_decode_immediate(uint32_t word, struct instruction *out);
bool arm64_decode_register(uint32_t word, struct instruction *out);
bool arm64_decode_load_store(uint32_t word, struct instruction *out);
bool arm64_decode_sve(uint32_t word, struct instruction *out);
bool arm64_decode_sme(uint32_t word, struct instruction *out);
