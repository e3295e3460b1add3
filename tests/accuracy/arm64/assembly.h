/* What an arm64 instruction does, as read from objdump's text. Shares no code with src/arch. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* x0 to x30 have their numbers. */
#define ASSEMBLY_SP 31
#define ASSEMBLY_NONE UINT8_MAX

struct assembly {
    uint32_t word;
    char mnemonic[20], operands[100];
    bool is_defined;
    uint64_t written;   /* general registers */
    uint64_t mentioned; /* outside the brackets of an address */
    bool has_label;
    int64_t label; /* from the instruction */

    /* Of its access. */
    unsigned width; /* 0 if there is none; for a scalable vector, at the least length */
    bool is_load, is_store;
    bool is_known; /* the general registers give its address, by the members below */
    uint8_t base, index, shift;
    bool is_index_narrow, is_index_signed;
    int64_t displacement; /* with a label in place of a base, 0 */
    bool writes_back;
    int64_t step; /* that it adds to the base, unless a register says */
};

/** Runs objdump, and ends the program if that fails. */
void assembly_read(const uint32_t *words, size_t count, struct assembly *out);

/** Whether the mnemonic fits one of a list of globs, each of which starts with a letter. */
bool assembly_is(const struct assembly *assembly, const char *pattern);
