/* DWARF that no compiler would write, assembled in memory. */
#pragma once

#include <dwarfvars.h>

#include <dwarf.h>

#define SYNTHETIC_BYTES 16384
#define LANGUAGE_OFFSET 12 /* in `info` */
#define FUNCTION_START 0x1000
#define FUNCTION_END 0x1100

struct section {
    uint8_t bytes[SYNTHETIC_BYTES];
    size_t size;
};

/** One DWARF 4 unit in C, which covers FUNCTION_START to FUNCTION_END. */
struct synthetic {
    struct section info, abbrev, loc;
    unsigned abbreviations;
    uint32_t excess_length; /* that the unit's header claims */
    char *image;            /* the rest is set by synthetic_open() */
    Elf *elf;
    Dwarf *dwarf;
    struct dwarfvars *vars;
};

struct attribute {
    unsigned name, form;
    uint64_t number;   /* with `bytes`, their size */
    const void *bytes; /* of a string, an expression, or any other form as it is written */
};

#define NAME(text)                                                                                 \
    {                                                                                              \
        DW_AT_name, DW_FORM_string, 0, text                                                        \
    }
#define NUMBER(name, value)                                                                        \
    {                                                                                              \
        name, DW_FORM_data8, value, NULL                                                           \
    }
#define REFERENCE(name, offset)                                                                    \
    {                                                                                              \
        name, DW_FORM_ref4, offset, NULL                                                           \
    }
#define TYPE(offset) REFERENCE(DW_AT_type, offset)
#define CODE(start, end)                                                                           \
    {DW_AT_low_pc, DW_FORM_addr, start, NULL}, NUMBER(DW_AT_high_pc, (end) - (start))
#define BYTES(...)                                                                                 \
    sizeof((uint8_t[]){__VA_ARGS__}), (uint8_t[])                                                  \
    {                                                                                              \
        __VA_ARGS__                                                                                \
    }
#define EXPRESSION(name, ...)                                                                      \
    {                                                                                              \
        name, DW_FORM_exprloc, BYTES(__VA_ARGS__)                                                  \
    }

struct synthetic *synthetic_new(void);
/** Returns the entry's offset. The attributes end with a zeroed one. */
uint64_t synthetic_add(struct synthetic *file, unsigned tag, bool has_children,
                       const struct attribute *attributes);
#define LEAF(file, tag, ...) synthetic_add(file, tag, false, (struct attribute[]){__VA_ARGS__, {0}})
#define PARENT(file, tag, ...)                                                                     \
    synthetic_add(file, tag, true, (struct attribute[]){__VA_ARGS__, {0}})
void synthetic_end_children(struct synthetic *file);
/** Adds `long`, and starts a function whose frame base is the CFA. Returns the type's offset. */
uint64_t synthetic_start_function(struct synthetic *file);
/** Adds to the one location list, which is at offset 0. */
void synthetic_add_location(struct synthetic *file, uint64_t start, uint64_t end, size_t size,
                            const uint8_t *expression);
struct dwarfvars *synthetic_open(struct synthetic *file);
void synthetic_free(struct synthetic *file);
