/* DWARF expressions: reduced to a base and a displacement where they are that simple, else run. */
#pragma once

#include "handle.h"

/** Without DW_OP_piece. */
struct expression {
    Dwarf_Attribute *attribute; /* that it came from: some operands are in that unit's tables */
    Dwarf_Op *ops;
    size_t count;
};

struct piece {
    struct dwarfvars_piece exposed;
    struct expression expression;
    const struct piece *frame_base; /* NULL if it needs or has none */
};

/** Sets the piece's storage, base and displacement from its expression and frame base. */
void dv_reduce(struct piece *piece);
/** The number that an operation pushes, if it is a constant or a link-time address. */
bool dv_constant(const struct expression *expression, Dwarf_Op *op, uint64_t *value);
/** The register and displacement of a DW_OP_breg*. */
bool dv_register_offset(const Dwarf_Op *op, uint64_t *number, uint64_t *displacement);

static inline bool is_address_op(const Dwarf_Op *op)
{
    return op->atom == DW_OP_addr || op->atom == DW_OP_addrx || op->atom == DW_OP_GNU_addr_index;
}

static inline bool is_thread_local_op(const Dwarf_Op *op)
{
    return op->atom == DW_OP_form_tls_address || op->atom == DW_OP_GNU_push_tls_address;
}
