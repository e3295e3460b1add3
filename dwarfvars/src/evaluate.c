/* The stack machine that runs DWARF expressions. */
#include "expressions.h"

#define STACK_SLOTS 64
#define MAX_STEPS 10000 /* expressions can loop */
#define BRANCH_BYTES 3

struct machine {
    const struct piece *piece;
    const struct dwarfvars_frame *frame;
    uint64_t stack[STACK_SLOTS];
    size_t height, next;
    enum dwarfvars_status status; /* the first failure */
};

static uint64_t fail(struct machine *machine, enum dwarfvars_status status)
{
    if (machine->status == DWARFVARS_OK)
        machine->status = status;
    return 0;
}

static void push(struct machine *machine, uint64_t value)
{
    if (machine->height < STACK_SLOTS)
        machine->stack[machine->height++] = value;
    else
        fail(machine, DWARFVARS_UNSUPPORTED);
}

static uint64_t peek(struct machine *machine, uint64_t depth)
{
    return depth < machine->height ? machine->stack[machine->height - 1 - depth]
                                   : fail(machine, DWARFVARS_MALFORMED);
}

static uint64_t pop(struct machine *machine)
{
    uint64_t value = peek(machine, 0);
    machine->height -= machine->height > 0;
    return value;
}

static enum dwarfvars_status read_base(const struct dwarfvars_frame *frame,
                                       enum dwarfvars_base base, uint64_t number, uint64_t *value)
{
    switch (base) {
    case DWARFVARS_BASE_REGISTER:
        if (number >= DWARFVARS_REGISTERS || !(frame->known_registers >> number & 1))
            return DWARFVARS_NEEDS_REGISTER;
        *value = frame->registers[number];
        return DWARFVARS_OK;
    case DWARFVARS_BASE_CFA:
        *value = frame->cfa;
        return *value ? DWARFVARS_OK : DWARFVARS_NEEDS_CFA;
    case DWARFVARS_BASE_THREAD_BLOCK:
        *value = frame->thread_block;
        return *value ? DWARFVARS_OK : DWARFVARS_NEEDS_THREAD_BLOCK;
    default:
        *value = base == DWARFVARS_BASE_LOAD_BIAS ? frame->load_bias : 0;
        return DWARFVARS_OK;
    }
}

static uint64_t base_value(struct machine *machine, enum dwarfvars_base base, uint64_t number)
{
    uint64_t value = 0;
    fail(machine, read_base(machine->frame, base, number, &value));
    return value;
}

static uint64_t load(struct machine *machine, uint64_t size)
{
    const struct dwarfvars_frame *frame = machine->frame;
    uint64_t address = pop(machine), value = 0;
    if (size == 0 || size > sizeof value || machine->status != DWARFVARS_OK)
        return fail(machine, DWARFVARS_MALFORMED);
    if (!frame->read || !frame->read(frame->context, address, (unsigned)size, &value))
        return fail(machine, DWARFVARS_NEEDS_MEMORY);
    return value;
}

static uint64_t address_size(const struct machine *machine)
{
    uint8_t size = 0;
    dwarf_cu_info(machine->piece->expression.attribute->cu, NULL, NULL, NULL, NULL, NULL, &size,
                  NULL);
    return size;
}

static uint64_t frame_base(struct machine *machine)
{
    uint64_t value = 0;
    const struct piece *base = machine->piece->frame_base;
    fail(machine, base ? dwarfvars_evaluate(NULL, &base->exposed, machine->frame, &value)
                       : DWARFVARS_MALFORMED);
    return value;
}

static uint64_t divide(struct machine *machine, int atom, uint64_t left, uint64_t right)
{
    if (right == 0)
        return fail(machine, DWARFVARS_MALFORMED);
    if (atom == DW_OP_mod)
        return left % right;
    return right == UINT64_MAX ? -left : (uint64_t)((int64_t)left / (int64_t)right);
}

static uint64_t binary(struct machine *machine, int atom)
{
    uint64_t right = pop(machine), left = pop(machine);
    int order = COMPARE((int64_t)left, (int64_t)right);
    switch (atom) {
    case DW_OP_and:
        return left & right;
    case DW_OP_or:
        return left | right;
    case DW_OP_xor:
        return left ^ right;
    case DW_OP_plus:
        return left + right;
    case DW_OP_minus:
        return left - right;
    case DW_OP_mul:
        return left * right;
    case DW_OP_shl:
        return right < 64 ? left << right : 0;
    case DW_OP_shr:
        return right < 64 ? left >> right : 0;
    case DW_OP_shra:
        return (uint64_t)((int64_t)left >> MIN(right, 63));
    case DW_OP_eq:
        return order == 0;
    case DW_OP_ne:
        return order != 0;
    case DW_OP_lt:
        return order < 0;
    case DW_OP_le:
        return order <= 0;
    case DW_OP_gt:
        return order > 0;
    case DW_OP_ge:
        return order >= 0;
    default:
        return divide(machine, atom, left, right);
    }
}

/* For every operation that leaves one new value on the stack. */
static uint64_t compute(struct machine *machine, Dwarf_Op *op)
{
    const struct expression *expression = &machine->piece->expression;
    uint64_t value = 0, number = 0;
    if (dv_register_offset(op, &number, &value))
        return base_value(machine, DWARFVARS_BASE_REGISTER, number) + value;
    if (dv_constant(expression, op, &value)) {
        bool is_offset = machine->next < expression->count && is_thread_local_op(op + 1);
        return value + (is_address_op(op) && !is_offset ? machine->frame->load_bias : 0);
    }
    switch (op->atom) {
    case DW_OP_fbreg:
        return frame_base(machine) + op->number;
    case DW_OP_call_frame_cfa:
        return base_value(machine, DWARFVARS_BASE_CFA, 0);
    case DW_OP_form_tls_address:
    case DW_OP_GNU_push_tls_address:
        value = pop(machine);
        return base_value(machine, DWARFVARS_BASE_THREAD_BLOCK, 0) + value;
    case DW_OP_deref:
        return load(machine, address_size(machine));
    case DW_OP_deref_size:
        return load(machine, op->number);
    case DW_OP_dup:
        return peek(machine, 0);
    case DW_OP_over:
        return peek(machine, 1);
    case DW_OP_pick:
        return peek(machine, op->number);
    case DW_OP_abs:
        value = pop(machine);
        return (int64_t)value < 0 ? -value : value;
    case DW_OP_neg:
        return -pop(machine);
    case DW_OP_not:
        return ~pop(machine);
    case DW_OP_plus_uconst:
        return pop(machine) + op->number;
    case DW_OP_and ... DW_OP_mul:
    case DW_OP_or:
    case DW_OP_plus:
    case DW_OP_shl ... DW_OP_xor:
    case DW_OP_eq ... DW_OP_ne:
        return binary(machine, op->atom);
    case DW_OP_entry_value:
    case DW_OP_GNU_entry_value:
    case DW_OP_GNU_parameter_ref:
        return fail(machine, DWARFVARS_NEEDS_ENTRY_VALUE);
    case DW_OP_implicit_pointer: /* it would point at something that has no address */
    case DW_OP_GNU_implicit_pointer:
        return fail(machine, DWARFVARS_OPTIMIZED_OUT);
    default:
        return fail(machine, DWARFVARS_UNSUPPORTED);
    }
}

/* The distance is in bytes. A jump past the last operation ends the expression. */
static void jump(struct machine *machine, const Dwarf_Op *op)
{
    const struct expression *expression = &machine->piece->expression;
    int64_t target = (int64_t)op->offset + BRANCH_BYTES + (int16_t)op->number;
    size_t next = 0;
    while (next < expression->count && (int64_t)expression->ops[next].offset < target)
        next++;
    if (next < expression->count && (int64_t)expression->ops[next].offset != target)
        fail(machine, DWARFVARS_MALFORMED);
    machine->next = next;
}

/* Moves the top of the stack under the `count` values below it. */
static void sink(struct machine *machine, size_t count)
{
    peek(machine, count);
    if (machine->status != DWARFVARS_OK)
        return;
    uint64_t *lowest = &machine->stack[machine->height - 1 - count], top = lowest[count];
    memmove(lowest + 1, lowest, count * sizeof *lowest);
    *lowest = top;
}

static void step(struct machine *machine)
{
    Dwarf_Op *op = &machine->piece->expression.ops[machine->next++];
    switch (op->atom) {
    case DW_OP_nop:
    case DW_OP_GNU_uninit:
        break;
    case DW_OP_stack_value:
        if (machine->next < machine->piece->expression.count)
            fail(machine, DWARFVARS_MALFORMED);
        break;
    case DW_OP_drop:
        pop(machine);
        break;
    case DW_OP_swap:
        sink(machine, 1);
        break;
    case DW_OP_rot:
        sink(machine, 2);
        break;
    case DW_OP_skip:
        jump(machine, op);
        break;
    case DW_OP_bra:
        if (pop(machine))
            jump(machine, op);
        break;
    default:
        push(machine, compute(machine, op));
    }
}

static enum dwarfvars_status run(const struct piece *piece, const struct dwarfvars_frame *frame,
                                 uint64_t *result)
{
    struct machine machine = {.piece = piece, .frame = frame};
    for (int steps = 0; machine.next < piece->expression.count; steps++) {
        if (steps == MAX_STEPS)
            fail(&machine, DWARFVARS_MALFORMED);
        if (machine.status != DWARFVARS_OK)
            break;
        step(&machine);
    }
    *result = pop(&machine);
    return machine.status;
}

enum dwarfvars_status dwarfvars_evaluate(struct dwarfvars *vars,
                                         const struct dwarfvars_piece *piece,
                                         const struct dwarfvars_frame *frame, uint64_t *result)
{
    (void)vars;
    uint64_t value = 0;
    enum dwarfvars_status status =
        piece->base == DWARFVARS_BASE_EXPRESSION
            ? run((const struct piece *)piece, frame, &value)
            : read_base(frame, piece->base, piece->base_register, &value);
    if (status == DWARFVARS_OK)
        *result = value + (uint64_t)piece->displacement;
    return status;
}

const char *dwarfvars_status_text(enum dwarfvars_status status)
{
    static const char *const texts[] = {
        [DWARFVARS_OK] = "known",
        [DWARFVARS_OPTIMIZED_OUT] = "optimized out",
        [DWARFVARS_NEEDS_REGISTER] = "needs a register that is not known",
        [DWARFVARS_NEEDS_MEMORY] = "needs memory that is not known",
        [DWARFVARS_NEEDS_CFA] = "needs the frame's address",
        [DWARFVARS_NEEDS_THREAD_BLOCK] = "needs the thread's storage",
        [DWARFVARS_NEEDS_ENTRY_VALUE] = "needs a value from the function's entry",
        [DWARFVARS_UNSUPPORTED] = "uses an operation that is not supported",
        [DWARFVARS_MALFORMED] = "has a malformed location",
    };
    return (size_t)status < LENGTH(texts) ? texts[status] : "unknown status";
}
