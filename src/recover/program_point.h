/* What is known, before any sample, about the program point at one pc: which instructions can have
 * run just before it, and a slice for the address of each of their accesses.
 *
 * An interrupt reports the pc after the instruction that stalled. At the start of a block there are
 * several candidates, and the sample's flags and registers choose among them. */
#pragma once

#include "flow/code_cache.h"
#include "recover/solve.h"

/** What an instruction does to memory, wherever that is. */
struct access_shape {
    uint16_t width;
    uint8_t op;
    bool is_in_frame;
};

/** An access, ready to be solved against the registers at the point. */
struct sliced_access {
    const struct memory_operand *operand;
    struct access_shape shape;
    struct slice slice;
    bool ends_string; /* the registers are from after a repeated instruction's last element */
};

/** What the flags must look like after a stretch of code that leaves them alone. */
struct flag_constraints {
    struct {
        const struct instruction *branch;
        bool is_taken;
    } branches[3];
    unsigned branch_count;
    const struct instruction *setter; /* NULL if its flags cannot be worked out */
    uint64_t stale;                   /* registers written since the setter */
};

/** Where samples hold no flags: the last branches on the way, each with what it tested. */
struct comparisons {
    struct comparison {
        const struct instruction *branch, *setter;
        uint64_t stale; /* registers written since the setter */
        bool is_taken;
    } all[3];
    unsigned count;
};

/** One edge by which control can reach the point. */
struct predecessor {
    /* The instruction to charge: the previous one, or the compare that is macro-fused with a
     * branch. NULL after any other branch, a call or a return. */
    const struct instruction *instruction;
    /* The run of code that ends in the edge, from the start of its block. NULL and 0 where control
     * comes from outside. */
    const struct instruction *last;
    uint32_t run_length;
    bool is_taken; /* by a jump */
    unsigned access_count;
    struct sliced_access accesses[MAX_ACCESSES];

    /* To tell it from the point's other predecessors. */
    bool closes_loop;
    union { /* by whether the architecture has `comparison_agrees` */
        struct flag_constraints flags;
        struct comparisons comparisons;
    };
    struct slice edge_phis;
};

struct program_point {
    const struct instruction *at_pc; /* NULL if the code cannot be read */
    uint8_t length;                  /* of `at_pc` */
    /* Lets a sample without usable registers skip the solver, and its cache misses. Set if `at_pc`
     * makes one access, whose address could not be solved without registers anyway. */
    struct access_shape register_based;
    const struct arch *arch;
    VEC(struct predecessor) predecessors;
};

struct point_cache;

struct point_cache *point_cache_new(void);
void point_cache_free(struct point_cache *cache);
/** The functions that it has decoded, for others to share. */
struct code_cache *point_cache_code(struct point_cache *cache);

/* Addresses are link-time addresses. The point is valid until the next call, and its
 * predecessors as long as the cache. */

/** For an interrupt, which arrives between instructions. */
const struct program_point *point_after_interrupt(struct point_cache *cache, struct binary *binary,
                                                  uint64_t pc) __attribute__((returns_nonnull));
/** For a sample that names the accessing instruction: its one predecessor is that instruction. */
const struct program_point *point_of_access(struct point_cache *cache, struct binary *binary,
                                            uint64_t ip, enum register_state state)
    __attribute__((returns_nonnull));

/** The same, with registers from after `distance` more instructions of the same block. */
const struct program_point *point_of_earlier_access(struct point_cache *cache,
                                                    struct binary *binary, uint64_t ip,
                                                    unsigned distance)
    __attribute__((returns_nonnull));

/** As table_prefetch(), for the kind of point that was last asked for. */
void point_cache_prefetch(struct point_cache *cache, struct code_place place);

/** The likeliest predecessor that the sample does not rule out, or NULL. It is certain if it is the
 *  only one. */
const struct predecessor *predecessor_choose(const struct program_point *point,
                                             const struct sampled_state *state, bool *is_certain);
