#include "flow/chase.h"

#include "base/number.h"

#define CHASE_DEPTH 5
#define MAX_CHASE_OPERANDS 8
#define STEP_DEPTH 4
/* Two loads that look alike may well be two steps of different kinds, as in `node->edge->to`. */
#define LEAST_COPIES 3
#define MOST_COPIES 256

struct step {
    const struct dataflow *flow;
    uint32_t load, link;
};

/* Whether `load` can become `number` with no arithmetic on the way. */
static bool is_carried_to(const struct dataflow *flow, uint32_t load, uint32_t number,
                          unsigned depth)
{
    const struct value *value = &flow->values.items[number];
    if (number == load || !depth)
        return number == load;
    if (value->kind == VALUE_ZERO_EXTENDED || value->kind == VALUE_SIGN_EXTENDED)
        return is_carried_to(flow, load, value->a, depth - 1);
    if (value->kind == VALUE_OPERATION && value->operation == OPERATION_SELECT)
        return is_carried_to(flow, load, value->a, depth - 1) ||
               is_carried_to(flow, load, value->b, depth - 1);
    for (uint32_t i = 0; value->kind == VALUE_PHI && i < MIN(value->b, MAX_CHASE_OPERANDS); i++) {
        if (is_carried_to(flow, load, flow->phi_operands.items[value->a + i], depth - 1))
            return true;
    }
    return false;
}

/* Whether `other` is computed as `own` is, but from *other_link in place of the step's link. */
static bool is_computed_alike(const struct step *step, uint32_t own, uint32_t other,
                              uint32_t *other_link, unsigned depth)
{
    if (own == step->link && (*other_link == NO_VALUE || *other_link == other)) {
        *other_link = other;
        return true;
    }
    if (own == step->link || own == other)
        return own != step->link;
    const struct value *a = &step->flow->values.items[own], *b = &step->flow->values.items[other];
    if (!depth || a->kind != b->kind || a->operation != b->operation || a->width != b->width ||
        a->constant != b->constant || a->kind == VALUE_LOAD || a->kind == VALUE_CALL)
        return false;
    unsigned operands = value_operand_count(a);
    if (!operands)
        return a->kind == VALUE_CONSTANT || a->kind == VALUE_IN_IMAGE;
    return is_computed_alike(step, a->a, b->a, other_link, depth - 1) &&
           (operands < 2 || is_computed_alike(step, a->b, b->b, other_link, depth - 1));
}

/* Goes back over copies of the step, and counts them. Returns the first value that is no copy. */
static uint32_t skip_copies(const struct step *step, uint32_t number, unsigned *copies)
{
    const struct value *values = step->flow->values.items, *own = &values[step->load];
    for (; number != step->load && *copies < MOST_COPIES; ++*copies) {
        const struct value *other = &values[number];
        uint32_t link = NO_VALUE;
        if (other->kind != VALUE_LOAD || other->width != own->width ||
            !is_computed_alike(step, own->a, other->a, &link, STEP_DEPTH) || link == NO_VALUE)
            break;
        number = link;
    }
    return number;
}

static bool adds_two_to(const struct dataflow *flow, uint32_t number, uint32_t counter)
{
    const struct value *values = flow->values.items, *sum = &values[number];
    if (sum->kind == VALUE_ZERO_EXTENDED)
        sum = &values[sum->a];
    if (sum->kind != VALUE_OPERATION ||
        (sum->operation != OPERATION_ADD && sum->operation != OPERATION_SUBTRACT))
        return false;
    uint32_t before = values[sum->a].kind == VALUE_ZERO_EXTENDED ? values[sum->a].a : sum->a;
    return before == counter && values[sum->b].kind == VALUE_CONSTANT &&
           magnitude((int32_t)values[sum->b].constant) == 2;
}

/* At -O2, gcc 14 makes two copies of a small loop's body, and doubles its counter's step. */
static bool counts_in_twos(const struct dataflow *flow, uint32_t header)
{
    OWNED_MEMORY uint32_t *state = dataflow_state(flow, header, false);
    for (uint32_t location = 0; location < flow->memory_location; location++) {
        const struct value *phi = &flow->values.items[state[location]];
        bool is_carried = phi->kind == VALUE_PHI && phi->instruction == header;
        for (uint32_t i = 0; is_carried && i < MIN(phi->b, MAX_CHASE_OPERANDS); i++) {
            if (adds_two_to(flow, flow->phi_operands.items[phi->a + i], state[location]))
                return true;
        }
    }
    return false;
}

/* In an unrolled loop, each copy of the load feeds the next one, and the last feeds the phi. */
static bool is_unrolled(const struct step *step)
{
    unsigned earlier = 1;
    const struct value *phi = &step->flow->values.items[skip_copies(step, step->link, &earlier)];
    for (uint32_t i = 0; phi->kind == VALUE_PHI && i < MIN(phi->b, MAX_CHASE_OPERANDS); i++) {
        unsigned copies = earlier;
        if (skip_copies(step, step->flow->phi_operands.items[phi->a + i], &copies) == step->load &&
            (copies >= LEAST_COPIES || counts_in_twos(step->flow, phi->instruction)))
            return true;
    }
    return false;
}

bool chase_has_link(const struct dataflow *flow, uint32_t load, uint32_t link)
{
    return is_carried_to(flow, load, link, CHASE_DEPTH) ||
           is_unrolled(&(struct step){flow, load, link});
}
