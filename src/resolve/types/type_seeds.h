/* Ties a function's DWARF variables to its SSA values. Where a location list puts a pointer
 * variable in a register or stack slot, the value there has that variable's type. These facts are
 * the seeds from which type_flow.h propagates types. */
#pragma once

#include "base/table.h"
#include "flow/code_cache.h"
#include "resolve/pointee.h"

/** The word of a variable that has a value. */
struct seed_variable {
    const struct dwarfvars_variable *variable;
    uint64_t offset;
    bool is_address;  /* no word has it: the value points to the variable */
    bool is_in_frame; /* the value is stored to the word, or loaded from it */
};

/** A variable with this pointee held the value over a run of instructions. */
struct seed {
    uint64_t value;
    uint32_t first, end;
    struct pointee pointee; /* not normalized */
    struct seed_variable held;
};

/** Answers that are costly, and asked for again and again in a long function. */
struct function_answers {
    struct table holding_seeds; /* of seed_holds_at() */
    uint32_t *slot_sources;     /* of typed_function_slot_sources() */
    struct table typed_values;  /* of type_flow_of_value() */
};

struct typed_value {
    struct typed_value_key {
        uint32_t value, instruction;
    } key;
    struct pointee pointee;
};

struct typed_function {
    struct binary *binary;
    struct dwarfvars *vars; /* NULL without debug information */
    const struct dataflow *flow;
    VEC(struct seed) seeds; /* sorted by value */
    uint32_t *first_seeds;  /* by value, with one more at the end; NULL if there are no seeds */
    struct function_answers *answers;
    bool *is_reached; /* private to landing_pads.c, which fills it in when first asked */
};

struct typed_functions;

struct typed_functions *typed_functions_new(void);
void typed_functions_free(struct typed_functions *cache);
/** The functions that it has decoded, for others to share. */
struct code_cache *typed_functions_code(struct typed_functions *cache);

/** The function around a link-time address, valid until the cache is trimmed; NULL if it cannot be
 *  decoded. */
const struct typed_function *typed_functions_find(struct typed_functions *cache,
                                                  struct binary *binary, uint64_t address);
/** Drops older functions if there are many. One that is then asked for again is kept for good, so
 *  none is typed more than twice. */
void typed_functions_trim(struct typed_functions *cache);

/** As slot_sources_find(), but the function keeps them. */
const uint32_t *typed_function_slot_sources(const struct typed_function *function);

/** The seeds of a value, *count of them. */
const struct seed *typed_function_seeds(const struct typed_function *function, uint32_t value,
                                        size_t *count);
/** Whether the variable is sure to have held the value by the time of an instruction. A cast on
 *  one branch says nothing about another. */
bool seed_holds_at(const struct typed_function *function, const struct seed *seed,
                   uint32_t instruction);

/** Where in the frame a piece is at an instruction, or NO_OFFSET. */
int32_t frame_offset_of_piece(const struct dataflow *flow, const struct dwarfvars_piece *piece,
                              uint32_t instruction);

/** What the pointer `offset` bytes into a variable points to. */
struct pointee pointee_held_in(struct dwarfvars *vars, const struct dwarfvars_variable *variable,
                               uint64_t offset);
