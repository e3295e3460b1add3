/* The backward slice of one address: the values that it is computed from, other live values that
 * are computed from those, and the registers and stack slots that hold any of them.
 *
 * A slice is built once for an instruction, so that each sample only has to do arithmetic. */
#pragma once

#include "flow/dataflow.h"

#define MAX_SLICE_NODES 128
#define NO_NODE UINT8_MAX

/** A copy of a struct value, whose operands a and b are indices of earlier nodes. */
struct node {
    int64_t constant;
    uint8_t kind, operation, width;
    uint8_t a, b;
    bool is_unchanged; /* a load from memory that has not been written since */
};

/** Says where a sample holds a node's value: in a register, or on the stack relative to one. */
struct binding {
    int32_t stack_offset;
    uint8_t node, reg;
    uint8_t stack_width; /* 0 for the register itself */
};

struct slice {
    VEC(struct node) nodes;
    VEC(struct binding) bindings;
    uint8_t address_node; /* its operands are among the nodes before it, and nothing else is */
    /* In a pointer chase: the load, and the node whose place its value takes in the next step. */
    uint8_t chase_load, chase_link;
};

/** For access number `access` of `instruction`, seen from just before or after instruction `at`. */
void slice_build(struct slice *slice, const struct dataflow *flow, uint32_t instruction,
                 unsigned access, uint32_t at, bool is_after);
/** For any value, which stands in for the address, seen from just before or after `at`. */
void slice_build_value(struct slice *slice, const struct dataflow *flow, uint32_t value,
                       uint32_t at, bool is_after);
/** A slice with no address. It has the values that the edge from instruction `last` to instruction
 *  `next`, which starts a block, gives to that block's phis. They tell it from the other edges. */
void slice_build_edge_phis(struct slice *slice, const struct dataflow *flow, uint32_t last,
                           uint32_t next);
void slice_clear(struct slice *slice);
