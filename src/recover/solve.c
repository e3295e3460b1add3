#include "recover/solve.h"

#define MAX_ROUNDS 8

struct solver {
    const struct slice *slice;
    const struct sampled_state *state;
    struct solution *solution;
    bool has_learned;
    bool has_agreed, has_disagreed; /* on a value that was found in two ways */
};

static void learn(struct solver *solver, uint8_t node, uint64_t value, unsigned bits)
{
    bits = MIN(bits, 64);
    unsigned shared = MIN(bits, solver->solution->known_bits[node]);
    if (shared) {
        bool differs = (value ^ solver->solution->values[node]) << (64 - shared);
        solver->has_disagreed |= differs;
        solver->has_agreed |= !differs;
    }
    if (bits <= solver->solution->known_bits[node])
        return;
    solver->solution->values[node] = value;
    solver->solution->known_bits[node] = (uint8_t)bits;
    solver->has_learned = true;
}

static void bind_nodes(struct solver *solver)
{
    const struct registers *registers = solver->state->registers;
    VEC_FOR(binding, &solver->slice->bindings) {
        if (!registers_have(registers, binding->reg))
            continue;
        uint64_t value = registers->values[binding->reg];
        if (!binding->stack_width)
            learn(solver, binding->node, value, 64);
        else if (stack_dump_read(&solver->state->stack, value + (uint64_t)binding->stack_offset,
                                 binding->stack_width, &value))
            learn(solver, binding->node, value, 8U * binding->stack_width);
    }
}

static unsigned trailing_zeros(uint64_t value)
{
    return value ? (unsigned)__builtin_ctzll(value) : 64;
}

static void operate_forward(struct solver *solver, uint8_t index, const struct node *node)
{
    const struct solution *known = solver->solution;
    uint64_t a = known->values[node->a], b = known->values[node->b];
    unsigned a_bits = known->known_bits[node->a], b_bits = known->known_bits[node->b];
    unsigned bits = MIN(a_bits, b_bits), shift = b & 63;
    if (!bits)
        return;
    switch (node->operation) {
    case OPERATION_ADD:
        learn(solver, index, a + b, bits);
        break;
    case OPERATION_SUBTRACT:
        learn(solver, index, a - b, bits);
        break;
    case OPERATION_MULTIPLY:
        learn(solver, index, a * b, b_bits == 64 ? a_bits + trailing_zeros(b) : bits);
        break;
    case OPERATION_AND:
        learn(solver, index, a & b, b_bits == 64 && bits < 64 && !(b >> bits) ? 64 : bits);
        break;
    case OPERATION_OR:
        learn(solver, index, a | b, bits);
        break;
    case OPERATION_XOR:
        learn(solver, index, a ^ b, bits);
        break;
    case OPERATION_SHIFT_LEFT:
        learn(solver, index, a << shift, a_bits + shift);
        break;
    case OPERATION_SHIFT_RIGHT:
        learn(solver, index, a >> shift, bits == 64 ? 64 : 0);
        break;
    case OPERATION_SHIFT_RIGHT_SIGNED:
        learn(solver, index, (uint64_t)((int64_t)a >> shift), bits == 64 ? 64 : 0);
        break;
    default:
        break;
    }
}

/* Fills in the high bits, once the low ones are known. That is no second way to the value. */
static void widen(struct solver *solver, uint8_t index, const struct node *node)
{
    const struct solution *known = solver->solution;
    bool has_agreed = solver->has_agreed;
    if (known->known_bits[index] >= 8U * node->width)
        learn(solver, index,
              extend_bytes(known->values[index], node->width, node->kind == VALUE_SIGN_EXTENDED),
              64);
    solver->has_agreed = has_agreed;
}

static void load_forward(struct solver *solver, uint8_t index, const struct node *node)
{
    const struct sampled_state *state = solver->state;
    uint64_t address = solver->solution->values[node->a], value = 0;
    if (solution_has(solver->solution, node->a) &&
        ((node->is_unchanged && stack_dump_read(&state->stack, address, node->width, &value)) ||
         state->read_constant(state->context, address, node->width, &value)))
        learn(solver, index, value, 64);
    widen(solver, index, node);
}

static void extend_forward(struct solver *solver, uint8_t index, const struct node *node)
{
    const struct solution *known = solver->solution;
    learn(solver, index, known->values[node->a], MIN(known->known_bits[node->a], 8U * node->width));
    widen(solver, index, node);
}

static void forward(struct solver *solver, uint8_t index)
{
    const struct node *node = &solver->slice->nodes.items[index];
    const struct sampled_state *state = solver->state;
    switch (node->kind) {
    case VALUE_CONSTANT:
        learn(solver, index, (uint64_t)node->constant, 64);
        break;
    case VALUE_IN_IMAGE:
        learn(solver, index, (uint64_t)node->constant + state->bias, 64);
        break;
    case VALUE_THREAD_POINTER:
        learn(solver, index, state->thread_pointer, state->thread_pointer ? 64 : 0);
        break;
    case VALUE_OPERATION:
        operate_forward(solver, index, node);
        break;
    case VALUE_ZERO_EXTENDED:
    case VALUE_SIGN_EXTENDED:
        extend_forward(solver, index, node);
        break;
    case VALUE_LOAD:
        load_forward(solver, index, node);
        break;
    default:
        break;
    }
}

/* Newton's iteration doubles the correct low bits each time, from three. */
static uint64_t inverse_of_odd(uint64_t odd)
{
    uint64_t inverse = odd;
    for (int i = 0; i < 5; i++)
        inverse *= 2 - odd * inverse;
    return inverse;
}

static void undo_multiplication(struct solver *solver, uint8_t operand, uint64_t product,
                                unsigned bits, uint64_t factor)
{
    unsigned zeros = trailing_zeros(factor);
    if (zeros < MIN(bits, 64))
        learn(solver, operand, (product >> zeros) * inverse_of_odd(factor >> zeros), bits - zeros);
}

static void operate_backward(struct solver *solver, const struct node *node, uint64_t result,
                             unsigned bits)
{
    const struct solution *known = solver->solution;
    uint64_t a = known->values[node->a], b = known->values[node->b];
    unsigned with_a = MIN(bits, known->known_bits[node->a]);
    unsigned with_b = MIN(bits, known->known_bits[node->b]);
    switch (node->operation) {
    case OPERATION_ADD:
        learn(solver, node->a, result - b, with_b);
        learn(solver, node->b, result - a, with_a);
        break;
    case OPERATION_SUBTRACT:
        learn(solver, node->a, result + b, with_b);
        learn(solver, node->b, a - result, with_a);
        break;
    case OPERATION_XOR:
        learn(solver, node->a, result ^ b, with_b);
        learn(solver, node->b, result ^ a, with_a);
        break;
    case OPERATION_AND:
        learn(solver, node->a, result, MIN(with_b, trailing_zeros(~b)));
        break;
    case OPERATION_MULTIPLY:
        undo_multiplication(solver, node->a, result, with_b, b);
        break;
    case OPERATION_SHIFT_LEFT:
        undo_multiplication(solver, node->a, result, with_b, UINT64_C(1) << (b & 63));
        break;
    default:
        break;
    }
}

static void backward(struct solver *solver, uint8_t index)
{
    const struct node *node = &solver->slice->nodes.items[index];
    uint64_t result = solver->solution->values[index];
    unsigned bits = solver->solution->known_bits[index];
    if (node->kind == VALUE_OPERATION)
        operate_backward(solver, node, result, bits);
    else if (node->kind == VALUE_ZERO_EXTENDED || node->kind == VALUE_SIGN_EXTENDED)
        learn(solver, node->a, result, MIN(bits, 8U * node->width));
}

static void forward_unsolved(struct solver *solver, size_t first, size_t end)
{
    for (size_t i = first; i < end; i++) {
        if (!solution_has(solver->solution, (uint8_t)i))
            forward(solver, (uint8_t)i);
    }
}

static bool solve_address_forward(struct solver *solver)
{
    forward_unsolved(solver, 0, solver->slice->address_node + 1U);
    return solution_has(solver->solution, solver->slice->address_node);
}

static struct solver start_solver(const struct slice *slice, const struct sampled_state *state,
                                  struct solution *solution)
{
    struct solver solver = {slice, state, solution, .has_learned = true};
    memset(solution->known_bits, 0, slice->nodes.count);
    memset(solution->values, 0, slice->nodes.count * sizeof solution->values[0]);
    bind_nodes(&solver);
    return solver;
}

bool slice_solve(const struct slice *slice, const struct sampled_state *state,
                 struct solution *solution)
{
    struct solver solver = start_solver(slice, state, solution);
    for (int round = 0; !solve_address_forward(&solver); round++) {
        if (round == MAX_ROUNDS || !solver.has_learned)
            return false;
        solver.has_learned = false;
        forward_unsolved(&solver, slice->address_node + 1U, slice->nodes.count);
        for (size_t i = slice->nodes.count; i > 0; i--)
            backward(&solver, (uint8_t)(i - 1));
    }
    return true;
}

bool slice_solve_chase(const struct slice *slice, const struct sampled_state *state,
                       struct solution *solution)
{
    if (slice->chase_link == NO_NODE || !solution_has(solution, slice->chase_load))
        return false;
    /* Null and -1 end a chain and lead nowhere. */
    uint64_t next = solution->values[slice->chase_load];
    if (!next || (int64_t)extend_bytes(next, slice->nodes.items[slice->chase_load].width, true) < 0)
        return false;
    struct solver solver = {slice, state, solution, .has_learned = true};
    learn(&solver, slice->chase_link, next, 64);
    return solve_address_forward(&solver);
}

enum agreement slice_check(const struct slice *slice, const struct sampled_state *state)
{
    struct solution solution;
    struct solver solver = start_solver(slice, state, &solution);
    for (size_t i = 0; i < slice->nodes.count; i++)
        forward(&solver, (uint8_t)i);
    if (solver.has_disagreed)
        return AGREEMENT_NO;
    return solver.has_agreed ? AGREEMENT_YES : AGREEMENT_UNKNOWN;
}
