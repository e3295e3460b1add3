#include "expressions.h"

bool dv_constant(const struct expression *expression, Dwarf_Op *op, uint64_t *value)
{
    Dwarf_Attribute entry;
    switch (op->atom) {
    case DW_OP_lit0 ... DW_OP_lit31:
        *value = op->atom - DW_OP_lit0;
        return true;
    case DW_OP_addr:
    case DW_OP_const1u ... DW_OP_consts:
        *value = op->number;
        return true;
    case DW_OP_addrx:
    case DW_OP_GNU_addr_index:
        return dwarf_getlocation_attr(expression->attribute, op, &entry) == 0 &&
               dwarf_formaddr(&entry, value) == 0;
    case DW_OP_constx:
    case DW_OP_GNU_const_index:
        return dwarf_getlocation_attr(expression->attribute, op, &entry) == 0 &&
               dwarf_formudata(&entry, value) == 0;
    default:
        return false;
    }
}

bool dv_register_offset(const Dwarf_Op *op, uint64_t *number, uint64_t *displacement)
{
    bool is_extended = op->atom == DW_OP_bregx;
    *number = is_extended ? op->number : (uint64_t)op->atom - DW_OP_breg0;
    *displacement = is_extended ? op->number2 : op->number;
    return is_extended || (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31);
}

struct sum {
    enum dwarfvars_base base;
    uint64_t base_register, displacement;
};

static bool read_implicit_value(const struct expression *expression, uint64_t *value)
{
    Dwarf_Block block;
    if (dwarf_getlocation_implicit_value(expression->attribute, expression->ops, &block) != 0 ||
        block.length > sizeof *value)
        return false;
    *value = 0;
    memcpy(value, block.data, block.length);
    return true;
}

/* The operations that stand alone and say where a value is. */
static bool read_sole_value(const struct expression *expression, struct sum *sum)
{
    const Dwarf_Op *op = expression->ops;
    switch (expression->count == 1 ? op->atom : DW_OP_nop) {
    case DW_OP_reg0 ... DW_OP_reg31:
        *sum = (struct sum){DWARFVARS_BASE_REGISTER, op->atom - DW_OP_reg0, 0};
        return true;
    case DW_OP_regx:
        *sum = (struct sum){DWARFVARS_BASE_REGISTER, op->number, 0};
        return true;
    case DW_OP_implicit_value:
        sum->base = read_implicit_value(expression, &sum->displacement) ? DWARFVARS_BASE_ZERO
                                                                        : DWARFVARS_BASE_EXPRESSION;
        return true;
    case DW_OP_implicit_pointer:
    case DW_OP_GNU_implicit_pointer:
        sum->base = DWARFVARS_BASE_EXPRESSION;
        return true;
    default:
        return false;
    }
}

static struct sum first_term(const struct piece *piece)
{
    Dwarf_Op *op = piece->expression.ops;
    struct sum sum = {DWARFVARS_BASE_REGISTER, 0, 0};
    if (dv_register_offset(op, &sum.base_register, &sum.displacement))
        return sum;
    if (op->atom == DW_OP_call_frame_cfa)
        return (struct sum){DWARFVARS_BASE_CFA, 0, 0};
    if (op->atom == DW_OP_fbreg && piece->frame_base) {
        const struct dwarfvars_piece *base = &piece->frame_base->exposed;
        return (struct sum){base->base, base->base_register,
                            (uint64_t)base->displacement + op->number};
    }
    if (!dv_constant(&piece->expression, op, &sum.displacement))
        return (struct sum){DWARFVARS_BASE_EXPRESSION, 0, 0};
    return (struct sum){is_address_op(op) ? DWARFVARS_BASE_LOAD_BIAS : DWARFVARS_BASE_ZERO, 0,
                        sum.displacement};
}

/* Of the first `count` operations. */
static struct sum sum_of(const struct piece *piece, size_t count)
{
    struct sum sum = first_term(piece);
    for (size_t i = 1; i < count; i++) {
        Dwarf_Op *op = &piece->expression.ops[i];
        int next = i + 1 < count ? op[1].atom : DW_OP_nop;
        uint64_t term = 0;
        if (op->atom == DW_OP_plus_uconst) {
            sum.displacement += op->number;
        } else if (is_thread_local_op(op) &&
                   (sum.base == DWARFVARS_BASE_ZERO || sum.base == DWARFVARS_BASE_LOAD_BIAS)) {
            sum.base = DWARFVARS_BASE_THREAD_BLOCK;
        } else if ((next == DW_OP_plus || next == DW_OP_minus) && !is_address_op(op) &&
                   dv_constant(&piece->expression, op, &term)) {
            sum.displacement += next == DW_OP_plus ? term : -term;
            i++;
        } else {
            sum.base = DWARFVARS_BASE_EXPRESSION;
        }
    }
    return sum;
}

void dv_reduce(struct piece *piece)
{
    const struct expression *expression = &piece->expression;
    struct sum sum = {DWARFVARS_BASE_EXPRESSION, 0, 0};
    bool is_value = read_sole_value(expression, &sum);
    if (!is_value) {
        is_value = expression->ops[expression->count - 1].atom == DW_OP_stack_value;
        sum = sum_of(piece, expression->count - is_value);
    }
    if (sum.base == DWARFVARS_BASE_EXPRESSION || sum.base_register > UINT16_MAX)
        sum = (struct sum){DWARFVARS_BASE_EXPRESSION, 0, 0};
    piece->exposed.storage = is_value ? DWARFVARS_AS_VALUE : DWARFVARS_IN_MEMORY;
    piece->exposed.base = sum.base;
    piece->exposed.base_register = (unsigned)sum.base_register;
    piece->exposed.displacement = (int64_t)sum.displacement;
}

bool dwarfvars_piece_loads_plus(const struct dwarfvars_piece *piece, struct dwarfvars_loads *loads,
                                int64_t *addend)
{
    const struct piece *whole = (const struct piece *)piece;
    if (piece->storage != DWARFVARS_IN_MEMORY || !whole->expression.count)
        return false;
    const Dwarf_Op *ops = whole->expression.ops, *end = ops + whole->expression.count;
    struct sum sum = first_term(whole);
    if ((sum.base != DWARFVARS_BASE_REGISTER && sum.base != DWARFVARS_BASE_CFA) ||
        sum.base_register > UINT16_MAX)
        return false;
    *loads = (struct dwarfvars_loads){sum.base, (unsigned)sum.base_register, .count = 0};
    for (const Dwarf_Op *op = ops + 1; op < end; op++) {
        if (op->atom == DW_OP_plus_uconst) {
            sum.displacement += op->number;
        } else if (op->atom == DW_OP_deref && loads->count < DWARFVARS_MAX_LOADS) {
            loads->displacements[loads->count++] = (int64_t)sum.displacement;
            sum.displacement = 0;
        } else {
            return false;
        }
    }
    *addend = (int64_t)sum.displacement;
    return loads->count;
}

bool dwarfvars_piece_loads(const struct dwarfvars_piece *piece, struct dwarfvars_loads *loads)
{
    int64_t addend = 0;
    return dwarfvars_piece_loads_plus(piece, loads, &addend) && !addend;
}
