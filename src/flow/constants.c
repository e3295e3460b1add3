#include "flow/constants.h"

static bool is_fixed(const struct value *value)
{
    return value->kind == VALUE_CONSTANT || value->kind == VALUE_IN_IMAGE;
}

static bool fix(struct value *value, enum value_kind kind, uint64_t constant)
{
    *value = (struct value){(int64_t)constant, .instruction = value->instruction, .kind = kind};
    return true;
}

static bool fold_operation(const struct value *values, struct value *value)
{
    const struct value *a = &values[value->a], *b = &values[value->b];
    if (!is_fixed(a) || b->kind != VALUE_CONSTANT)
        return false;
    uint64_t left = (uint64_t)a->constant, right = (uint64_t)b->constant;
    switch (value->operation) {
    case OPERATION_ADD:
        return fix(value, a->kind, left + right);
    case OPERATION_SUBTRACT:
        return fix(value, a->kind, left - right);
    case OPERATION_AND:
        return a->kind == VALUE_CONSTANT && fix(value, a->kind, left & right);
    case OPERATION_OR:
        return a->kind == VALUE_CONSTANT && fix(value, a->kind, left | right);
    default:
        return false;
    }
}

/* A compiler builds an address again on each path that has lost it. */
static bool fold_phi(const struct dataflow *flow, struct value *phi)
{
    const struct value *only = NULL;
    for (uint32_t i = 0; i < phi->b; i++) {
        const struct value *operand = &flow->values.items[flow->phi_operands.items[phi->a + i]];
        if (operand == phi)
            continue;
        if (operand->kind != VALUE_IN_IMAGE || (only && only->constant != operand->constant))
            return false;
        only = operand;
    }
    return only && fix(phi, VALUE_IN_IMAGE, (uint64_t)only->constant);
}

static bool fold(const struct dataflow *flow, struct value *value)
{
    const struct value *values = flow->values.items;
    switch (value->kind) {
    case VALUE_OPERATION:
        return fold_operation(values, value);
    case VALUE_ZERO_EXTENDED:
    case VALUE_SIGN_EXTENDED:
        return values[value->a].kind == VALUE_CONSTANT &&
               fix(value, VALUE_CONSTANT,
                   extend_bytes((uint64_t)values[value->a].constant, value->width,
                                value->kind == VALUE_SIGN_EXTENDED));
    case VALUE_PHI:
        return fold_phi(flow, value);
    default:
        return false;
    }
}

/* Values are in the order of the code, so only a jump backward needs another pass. */
#define MAX_PASSES 4

void constants_fold(struct dataflow *flow)
{
    bool has_changed = true;
    for (unsigned pass = 0; has_changed && pass < MAX_PASSES; pass++) {
        has_changed = false;
        VEC_FOR(value, &flow->values)
            has_changed |= fold(flow, value);
    }
}
