/* What a process has been running lately, going by its last samples. */
#pragma once

#include "record/bursts/sample_log.h"

/** Borrows all. */
struct recent_code {
    const struct sample_log *log;
    struct code_cache *code;
    struct loop_plans *loop_plans;
    const struct address_space *space;
    uint32_t pid;
};

/** An instruction, as the process has loaded it. */
struct loaded_instruction {
    struct function_code *function; /* NULL if the code cannot be read */
    uint32_t index;
    uint64_t bias;
};

struct loaded_instruction recent_code_at(const struct recent_code *recent, uint64_t pc);
/** Adds the loops around the instruction in its own function, if the nest lacks them. */
void recent_code_add_loops(const struct recent_code *recent, struct loaded_instruction at,
                           struct loop_nest *nest);
/** At that instruction or, unless control always goes on from it, the nearest before it in its
 *  block. Zeros if there is none. */
struct instruction_pair instruction_pair_at(struct loaded_instruction at);

/** Finds the small loops that have much of the time. `out` starts as zeros. */
void recent_code_hot_loops(const struct recent_code *recent, struct hot_loop out[MAX_HOT_LOOPS]);
/** The part of the samples that are alone in their cache line of code. */
double recent_code_spread(const struct recent_code *recent);

/** An instruction that has been offered as a reference. */
struct tried_reference {
    uint64_t key; /* its address */
    uint64_t time;
};

/** Offers up to `wanted` instructions that the thread may be running seldom, and that are not among
 *  the lately `tried`. */
void recent_code_offer_references(const struct recent_code *recent, uint32_t tid,
                                  struct table *tried, size_t wanted, struct instruction_pair *out);
