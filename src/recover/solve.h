/* Evaluates a slice for one sample. Values propagate forward from operands, and backward from the
 * results of operations that can be inverted. A value may be known in its low bits only, which is
 * often enough, as indexes are narrow. */
#pragma once

#include "flow/slice.h"
#include "unwind/stack_dump.h"

/** The registers and memory that one sample gives. */
struct sampled_state {
    const struct registers *registers;
    struct stack_dump stack;
    uint64_t bias;
    uint64_t thread_pointer; /* 0 if not known */
    /** Reads memory that the program cannot have changed; false for any other. */
    bool (*read_constant)(const void *context, uint64_t address, unsigned width, uint64_t *value);
    const void *context;
};

struct solution {
    uint64_t values[MAX_SLICE_NODES];
    uint8_t known_bits[MAX_SLICE_NODES];
};

static inline bool solution_has(const struct solution *solution, uint8_t node)
{
    return solution->known_bits[node] == 64;
}

/** Returns whether the address was found. Once it is, other nodes may be left unsolved. */
bool slice_solve(const struct slice *slice, const struct sampled_state *state,
                 struct solution *solution);
/** After slice_solve() has failed: solves for the next address of a pointer chase instead.
 *  Even if this fails, the solution then mixes two iterations. */
bool slice_solve_chase(const struct slice *slice, const struct sampled_state *state,
                       struct solution *solution);

/** Whether a sample holds the values that a slice from slice_build_edge_phis() says it must. */
enum agreement slice_check(const struct slice *slice, const struct sampled_state *state);
