#include "flow/offsets.h"

#include "base/number.h"

#define MAX_TERMS 8
#define MAX_SUM_DEPTH 8
/* A loop's counter may start from an outer loop's, and so on. */
#define MAX_LOOP_NESTING 2
/* A constant above this may be a global's address in a program that is not relocated. */
#define LOWEST_FIXED_ADDRESS 0x200000

/** An integer as a constant plus multiples of other values. */
struct polynomial {
    uint64_t constant;
    struct {
        uint32_t value;
        uint64_t factor;
    } terms[MAX_TERMS];
    unsigned count;
    uint64_t other_scale; /* of the terms that had no room */
};

static bool trace(struct phi_web *web, const struct dataflow *flow, uint32_t phi, unsigned nesting);

static void distance_add_scale(struct distance *distance, uint64_t scale)
{
    for (unsigned i = 0; i < distance->scale_count; i++)
        scale = distance->scales[i] == scale ? 0 : scale;
    if (scale && distance->scale_count == MAX_SCALES)
        scale = common_divisor(scale, distance->scales[--distance->scale_count]);
    if (scale)
        distance->scales[distance->scale_count++] = scale;
}

void distance_add(struct distance *distance, const struct distance *other)
{
    distance->offset = wrapping_sum(distance->offset, (uint64_t)other->offset);
    for (unsigned i = 0; i < other->scale_count; i++)
        distance_add_scale(distance, other->scales[i]);
}

static bool is_operation(const struct value *value, enum operation operation)
{
    return value->kind == VALUE_OPERATION && value->operation == operation;
}

static void add_term(struct polynomial *sum, uint32_t value, uint64_t factor)
{
    unsigned at = 0;
    while (at < sum->count && sum->terms[at].value != value)
        at++;
    if (at == MAX_TERMS) {
        sum->other_scale = common_divisor(sum->other_scale, magnitude((int64_t)factor));
        return;
    }
    sum->count = MAX(sum->count, at + 1);
    sum->terms[at].value = value;
    sum->terms[at].factor += factor;
}

/* Terms are gathered first because compilers multiply by 24 as (i + i * 2) * 8. */
static void expand(struct polynomial *sum, const struct dataflow *flow, uint32_t number,
                   uint64_t factor, unsigned depth)
{
    const struct value *values = flow->values.items, *value = &values[number];
    bool goes_on = depth && value->kind == VALUE_OPERATION;
    bool has_constant = goes_on && values[value->b].kind == VALUE_CONSTANT;
    uint64_t constant = has_constant ? (uint64_t)values[value->b].constant : 0;
    if (value->kind == VALUE_CONSTANT) {
        sum->constant += factor * (uint64_t)value->constant;
    } else if (goes_on &&
               (value->operation == OPERATION_ADD || value->operation == OPERATION_SUBTRACT)) {
        expand(sum, flow, value->a, factor, depth - 1);
        expand(sum, flow, value->b, value->operation == OPERATION_ADD ? factor : -factor,
               depth - 1);
    } else if (has_constant && value->operation == OPERATION_OR) {
        /* clang adds in this way where it knows that the bits are clear. */
        expand(sum, flow, value->a, factor, depth - 1);
        sum->constant += factor * constant;
    } else if (has_constant && value->operation == OPERATION_MULTIPLY) {
        expand(sum, flow, value->a, factor * constant, depth - 1);
    } else if (goes_on && value->operation == OPERATION_MULTIPLY &&
               values[value->a].kind == VALUE_CONSTANT) {
        expand(sum, flow, value->b, factor * (uint64_t)values[value->a].constant, depth - 1);
    } else if (has_constant && value->operation == OPERATION_SHIFT_LEFT) {
        expand(sum, flow, value->a, factor << (constant & 63), depth - 1);
    } else {
        add_term(sum, number, factor);
    }
}

static struct distance measure(const struct dataflow *flow, uint32_t number, uint64_t factor,
                               unsigned nesting);

/* A counter that runs in bytes: where it starts, and its steps. */
static bool measure_counter(const struct dataflow *flow, uint32_t phi, unsigned nesting,
                            struct distance *out)
{
    struct phi_web web;
    if (!nesting || !trace(&web, flow, phi, nesting - 1))
        return false;
    *out = web.steps;
    bool is_first = true;
    for (const struct web_value *at = web.values; at < web.values + web.count; at++) {
        if (!at->is_source)
            continue;
        struct distance start = measure(flow, at->value, 1, nesting - 1);
        int64_t offset = wrapping_sum(start.offset, (uint64_t)at->offset);
        out->offset = is_first ? offset : out->offset;
        distance_add_scale(out, magnitude(wrapping_sum(offset, -(uint64_t)out->offset)));
        start.offset = 0;
        distance_add(out, &start);
        is_first = false;
    }
    return true;
}

static struct distance measure_term(const struct dataflow *flow, uint32_t number, unsigned nesting)
{
    const struct value *value = &flow->values.items[number];
    struct distance distance = {0};
    if (value->kind == VALUE_PHI && measure_counter(flow, number, nesting, &distance))
        return distance;
    uint64_t scale = 1;
    if (is_operation(value, OPERATION_AND) && flow->values.items[value->b].kind == VALUE_CONSTANT) {
        uint64_t mask = (uint64_t)flow->values.items[value->b].constant;
        scale = mask & -mask;
    } else if (value->kind == VALUE_ZERO_EXTENDED && value->width == 4 && nesting) {
        /* An offset that is worked out in 32 bits does not wrap. */
        return measure(flow, value->a, 1, nesting - 1);
    }
    distance_add_scale(&distance, scale);
    return distance;
}

static struct distance measure(const struct dataflow *flow, uint32_t number, uint64_t factor,
                               unsigned nesting)
{
    struct polynomial sum = {0};
    expand(&sum, flow, number, factor, MAX_SUM_DEPTH);
    struct distance distance = {.offset = (int64_t)sum.constant};
    distance_add_scale(&distance, sum.other_scale);
    for (unsigned i = 0; i < sum.count; i++) {
        struct distance term = measure_term(flow, sum.terms[i].value, nesting);
        term.offset = (int64_t)((uint64_t)term.offset * sum.terms[i].factor);
        for (unsigned j = 0; j < term.scale_count; j++)
            term.scales[j] *= magnitude((int64_t)sum.terms[i].factor);
        distance_add(&distance, &term);
    }
    return distance;
}

struct distance distance_of_integer(const struct dataflow *flow, uint32_t value)
{
    return measure(flow, value, 1, MAX_LOOP_NESTING);
}

static bool may_be_pointer(const struct dataflow *flow, uint32_t number, unsigned depth)
{
    const struct value *value = &flow->values.items[number];
    switch (value->kind) {
    case VALUE_CONSTANT:
        return value->constant >= LOWEST_FIXED_ADDRESS;
    case VALUE_ZERO_EXTENDED:
    case VALUE_SIGN_EXTENDED:
        return false;
    case VALUE_LOAD:
        return value->width == 8;
    case VALUE_OPERATION:
        if (value->operation == OPERATION_ADD)
            return !depth || may_be_pointer(flow, value->a, depth - 1) ||
                   may_be_pointer(flow, value->b, depth - 1);
        return value->operation == OPERATION_SUBTRACT || value->operation == OPERATION_SELECT ||
               value->operation == OPERATION_AND;
    default:
        return true;
    }
}

static unsigned split_sum(const struct dataflow *flow, struct base_offset from, unsigned nesting,
                          struct base_offset out[2])
{
    const struct value *value = &flow->values.items[from.value];
    bool is_sum = is_operation(value, OPERATION_ADD);
    if (!is_sum && !is_operation(value, OPERATION_SUBTRACT))
        return 0;
    const uint32_t operands[] = {value->a, value->b};
    unsigned count = 0;
    for (unsigned i = 0; i < 1U + is_sum; i++) {
        bool is_offset = flow->values.items[operands[!i]].kind == VALUE_CONSTANT &&
                         !may_be_pointer(flow, operands[!i], 0);
        if (!is_offset && !may_be_pointer(flow, operands[i], MAX_SUM_DEPTH / 2))
            continue;
        out[count] = (struct base_offset){operands[i], from.distance};
        struct distance other = measure(flow, operands[!i], is_sum ? 1 : UINT64_MAX, nesting);
        distance_add(&out[count++].distance, &other);
    }
    return count;
}

unsigned bases_of_sum(const struct dataflow *flow, struct base_offset from,
                      struct base_offset out[2])
{
    return split_sum(flow, from, MAX_LOOP_NESTING, out);
}

static const struct web_value *web_find(const struct phi_web *web, uint32_t value)
{
    for (unsigned i = 0; i < web->count; i++) {
        if (web->values[i].value == value)
            return &web->values[i];
    }
    return NULL;
}

/* Meeting a value again at another offset shows a step. */
static bool web_add(struct phi_web *web, uint32_t value, uint32_t used_at, int64_t offset)
{
    const struct web_value *known = web_find(web, value);
    if (known)
        distance_add_scale(&web->steps, magnitude(wrapping_sum(offset, -(uint64_t)known->offset)));
    else if (web->count < MAX_WEB_VALUES)
        web->values[web->count++] = (struct web_value){value, used_at, offset, false};
    else
        return false;
    return true;
}

static bool follow_sum(struct phi_web *web, const struct dataflow *flow, struct web_value *at,
                       unsigned nesting)
{
    struct base_offset bases[2];
    unsigned count =
        split_sum(flow, (struct base_offset){at->value, {.offset = at->offset}}, nesting, bases);
    /* In a loop's step, the operand that comes round again is the one that moves. */
    struct base_offset *chosen = count == 2 && !web_find(web, bases[0].value) ? &bases[1] : bases;
    at->is_source = !count || (count == 2 && !web_find(web, chosen->value));
    if (at->is_source)
        return true;
    int64_t offset = chosen->distance.offset;
    chosen->distance.offset = 0;
    distance_add(&web->steps, &chosen->distance);
    return web_add(web, chosen->value, flow->values.items[at->value].instruction, offset);
}

static bool trace(struct phi_web *web, const struct dataflow *flow, uint32_t phi, unsigned nesting)
{
    web->count = 0;
    web->steps = (struct distance){0};
    bool fits = web_add(web, phi, flow->values.items[phi].instruction, 0);
    for (struct web_value *at = web->values; fits && at < web->values + web->count; at++) {
        const struct value *value = &flow->values.items[at->value];
        if (value->kind == VALUE_PHI) {
            for (uint32_t i = 0; fits && i < value->b; i++)
                fits = web_add(web, flow->phi_operands.items[value->a + i], value->instruction,
                               at->offset);
        } else if (is_operation(value, OPERATION_SELECT)) {
            fits = web_add(web, value->a, value->instruction, at->offset) &&
                   web_add(web, value->b, value->instruction, at->offset);
        } else {
            fits = follow_sum(web, flow, at, nesting);
        }
    }
    return fits;
}

bool phi_web_trace(struct phi_web *web, const struct dataflow *flow, uint32_t phi)
{
    return trace(web, flow, phi, MAX_LOOP_NESTING);
}
