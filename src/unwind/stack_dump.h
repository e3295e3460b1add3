/* The one reader of the stack memory that a sample holds. */
#pragma once

#include "arch/arch.h"

/** A copy of the memory from `start` up. */
struct stack_dump {
    uint64_t start;
    struct span bytes;
};

/** Empty unless the sample has its stack pointer, where the dump starts. */
static inline struct stack_dump stack_dump_of(const struct arch *arch, const struct sample *sample)
{
    uint64_t sp =
        registers_have(&sample->registers, arch->sp) ? sample->registers.values[arch->sp] : 0;
    return (struct stack_dump){sp, sp ? sample->stack : (struct span){0}};
}

/** Reads up to 8 bytes as an unsigned number. False if any is outside the dump. */
static inline bool stack_dump_read(const struct stack_dump *dump, uint64_t address, unsigned size,
                                   uint64_t *value)
{
    uint64_t offset = address - dump->start;
    if (offset >= dump->bytes.size || dump->bytes.size - offset < size)
        return false;
    *value = 0;
    memcpy(value, dump->bytes.bytes + offset, size);
    return true;
}

/** Likewise from a complete sample, which has its dump or else some words of it. */
static inline bool sample_read_stack(const struct sample *sample, uint64_t address, unsigned size,
                                     uint64_t *value)
{
    uint64_t sp = sample->calls.count ? sample->calls.frames[0].sp : 0;
    if (!sp)
        return false;
    struct cursor words = cursor_over(sample->frame_words, false);
    while (words.left >= sizeof(struct frame_word)) {
        struct stack_dump word = {.start = sp + cursor_u32(&words)};
        word.bytes = cursor_span(&words, WORD_BYTES);
        if (stack_dump_read(&word, address, size, value))
            return true;
    }
    return stack_dump_read(&(struct stack_dump){sp, sample->stack}, address, size, value);
}
