#include "recover/recover.h"

#include "recover/late_interrupt.h"
#include "recover/thread_local.h"

static bool read_relocated(const struct address_space *space, const struct image *image,
                           const struct relocation *relocation, uint64_t *value)
{
    *value = 0;
    if (relocation->kind != RELOCATION_ADDRESS)
        return false;
    if (relocation->symbol)
        image = address_space_definer(space, relocation->symbol, value);
    if (image)
        *value += image->bias + relocation->addend;
    return image != NULL;
}

static bool read_constant(const void *context, uint64_t address, unsigned width, uint64_t *value)
{
    const struct address_space *space = context;
    const struct image *image = address_space_image(space, address);
    if (!image)
        return false;
    address -= image->bias;
    const struct segment *segment = binary_segment_at(image->binary, address);
    if (!binary_is_read_only(image->binary, address))
        return false;
    /* Start-up code writes to these pages before it protects them, so only a relocation tells. */
    if (segment->flags & PF_W) {
        const struct relocation *relocation =
            relocations_at(binary_relocations(image->binary), address);
        return relocation && width == 8 && read_relocated(space, image, relocation, value);
    }
    struct span bytes = binary_bytes_at(image->binary, address);
    if (bytes.size < width)
        return false;
    *value = 0;
    memcpy(value, bytes.bytes, width);
    return true;
}

static struct sampled_state state_of(const struct arch *arch, const struct image *code,
                                     const struct thread *thread, const struct sample *sample)
{
    return (struct sampled_state){.registers = &sample->registers,
                                  .stack = stack_dump_of(arch, sample),
                                  .bias = code->bias,
                                  .thread_pointer = thread->thread_pointer,
                                  .read_constant = read_constant,
                                  .context = &thread->process->space};
}

static void describe(struct access_shape shape, struct access *access)
{
    access->status = ACCESS_MADE;
    access->op = shape.op;
    access->width = shape.width;
    access->is_in_frame = shape.is_in_frame;
}

/* The hardware may have said whether the sampled access was a load or a store. */
static bool can_be(struct access_shape shape, const struct access *sampled)
{
    return !sampled->op || sampled->op & shape.op;
}

/* The count may have been zero, so the element before the final pointer is only a guess. */
static void solve_string_end(const struct memory_operand *operand,
                             const struct registers *registers, struct access *access)
{
    if (!registers_have(registers, operand->at.base))
        return;
    access->method = ADDRESS_INFERRED;
    access->address = registers->values[operand->at.base] - operand->width;
}

static bool is_in_same_mapping(const struct address_space *space, uint64_t a, uint64_t b)
{
    const struct image *image = address_space_image(space, a);
    return image ? image == address_space_image(space, b)
                 : address_space_region(space, a) == address_space_region(space, b);
}

/* An index that leads out of the array's mapping ends the chain, and is data of another kind. */
static bool solve_chase(const struct arch *arch, const struct slice *slice,
                        const struct sampled_state *state, const struct address_space *space,
                        struct solution *solution)
{
    if (slice->chase_link == NO_NODE)
        return false;
    struct solution ahead = *solution;
    struct addends addends;
    struct indexed_place array;
    if (!slice_solve_chase(slice, state, &ahead) ||
        (addends_collect(&addends, slice, solution) &&
         addends_find_base(&addends, arch, space, &array) &&
         !is_in_same_mapping(space, array.start,
                             arch_untagged(arch, ahead.values[slice->address_node]))))
        return false;
    *solution = ahead;
    return true;
}

/* A base or a thread-local's offset carries no mark of doubt, so a doubtful access gets neither. */
static void solve_access(const struct sliced_access *sliced, bool is_certain,
                         const struct sampled_state *state, const struct image *code,
                         struct thread *thread, struct access *access)
{
    const struct slice *slice = &sliced->slice;
    const struct arch *arch = code->binary->arch;
    const struct address_space *space = &thread->process->space;
    struct solution solution;
    if (sliced->ends_string) {
        solve_string_end(sliced->operand, state->registers, access);
        return;
    }
    if (slice_solve(slice, state, &solution))
        access->method = is_certain ? ADDRESS_COMPUTED : ADDRESS_INFERRED;
    else if (solve_chase(arch, slice, state, space, &solution))
        access->method = ADDRESS_INFERRED;
    bool has_address = access->method != ADDRESS_UNKNOWN;
    access->address = has_address ? arch_untagged(arch, solution.values[slice->address_node]) : 0;
    if (!is_certain)
        return;

    struct addends addends;
    bool may_be_thread_local = slice_may_be_thread_local(slice);
    if ((has_address && !may_be_thread_local) || !addends_collect(&addends, slice, &solution))
        return;
    access->has_base_only = !has_address && addends_find_base(&addends, arch, space, &access->base);
    if (may_be_thread_local)
        thread_local_from_addends(&addends, code, thread, access);
}

static const struct image *code_of(const struct thread *thread, uint64_t pc, struct access *access)
{
    const struct address_space *space = &thread->process->space;
    const struct region *region = address_space_region(space, pc);
    if (access->status == ACCESS_UNEXAMINED)
        access->status =
            region && region->missing ? ACCESS_BINARY_MISSING : ACCESS_CODE_UNAVAILABLE;
    return address_space_image(space, pc);
}

/* A copy waits for both its ends, so its samples go to each in turn. Otherwise the second access
 * is only the stack's side of a push or pop. */
static unsigned choose_access(const struct predecessor *predecessor, const struct sample *sample)
{
    if (predecessor->access_count < 2 || !predecessor->instruction->is_repeated)
        return 0;
    return (unsigned)__builtin_parityll(sample->time);
}

static void charge(const struct predecessor *accessor, bool is_certain,
                   const struct sampled_state *state, const struct image *code,
                   struct thread *thread, struct sample *sample)
{
    const struct sliced_access *sliced = &accessor->accesses[choose_access(accessor, sample)];
    sample->ip = accessor->instruction->address + code->bias;
    describe(sliced->shape, &sample->access);
    solve_access(sliced, is_certain, state, code, thread, &sample->access);
}

/* The access has not been made yet, so the registers of its address are intact. */
static void recover_abandoned(struct point_cache *points, struct thread *thread,
                              struct sample *sample)
{
    sample->registers.state = REGISTERS_BEFORE;
    const struct image *code = code_of(thread, sample->ip, &sample->access);
    const struct program_point *point =
        code ? point_of_access(points, code->binary, sample->ip - code->bias, REGISTERS_BEFORE)
             : NULL;
    if (!point || !point->at_pc)
        return;
    sample->access.status = ACCESS_NONE;
    struct sampled_state state = state_of(point->arch, code, thread, sample);
    if (point->at_pc->access_count)
        charge(&point->predecessors.items[0], !point->at_pc->is_repeated, &state, code, thread,
               sample);
}

void recover_interrupted(struct point_cache *points, struct thread *thread, struct sample *sample,
                         int skid)
{
    if (skid < 0) {
        recover_abandoned(points, thread, sample);
        return;
    }
    struct access *access = &sample->access;
    sample->registers.state = REGISTERS_AFTER;
    const struct image *code = code_of(thread, sample->ip, access);
    const struct program_point *point =
        code ? point_after_interrupt(points, code->binary, sample->ip - code->bias) : NULL;
    if (!point || !point->at_pc)
        return;
    access->status = ACCESS_NONE;
    bool is_certain = false;
    const struct arch *arch = point->arch;
    struct sampled_state state = state_of(arch, code, thread, sample);
    const struct predecessor *predecessor = predecessor_choose(point, &state, &is_certain);
    struct stall stall;
    if (skid && late_interrupt_find_stall(points, code->binary, sample->ip - code->bias,
                                          (unsigned)skid, &state, &stall)) {
        stall.state.registers = &stall.registers;
        charge(stall.accessor, stall.is_certain, &stall.state, code, thread, sample);
        /* Readers take the flags for those that the access left. */
        if (!stall.keeps_flags)
            registers_forget_flags(arch, &sample->registers);
    } else if (predecessor && predecessor->access_count) {
        charge(predecessor, is_certain, &state, code, thread, sample);
    } else if (predecessor && predecessor->instruction && is_certain) {
        sample->ip = predecessor->instruction->address + code->bias;
    }
}

/* Of an instruction's accesses, the one that the sampled address falls in; or NULL. */
static const struct sliced_access *match_access(const struct program_point *point,
                                                const struct image *code, struct thread *thread,
                                                struct sample *sample)
{
    const struct predecessor *predecessor = &point->predecessors.items[0];
    struct sampled_state state = state_of(point->arch, code, thread, sample);
    const struct registers none = {0};
    if (sample->registers.state == REGISTERS_UNRELATED)
        state.registers = &none;
    const struct sliced_access *unsolved = NULL;
    unsigned unsolved_count = 0;
    for (unsigned i = 0; i < predecessor->access_count; i++) {
        const struct sliced_access *sliced = &predecessor->accesses[i];
        struct access solved = {0};
        if (!can_be(sliced->shape, &sample->access))
            continue;
        solve_access(sliced, true, &state, code, thread, &solved);
        if (solved.method != ADDRESS_COMPUTED) {
            unsolved = sliced;
            unsolved_count++;
        } else if (predecessor->instruction->is_repeated
                       ? sample->access.address - solved.address + LEAST_PAGE_BYTES >
                             2 * LEAST_PAGE_BYTES
                       : sample->access.address - solved.address >= sliced->operand->width) {
            continue;
        }
        sample->access.is_tls = solved.is_tls && solved.tls.is_exact;
        sample->access.tls = solved.tls;
        if (solved.method == ADDRESS_COMPUTED)
            return sliced;
    }
    return unsolved_count == 1 ? unsolved : NULL;
}

void recover_at_exact_ip(struct point_cache *points, struct thread *thread, struct sample *sample)
{
    struct access *access = &sample->access;
    const struct image *code = code_of(thread, sample->ip, access);
    const struct program_point *point =
        code ? point_of_access(points, code->binary, sample->ip - code->bias,
                               sample->registers.state)
             : NULL;
    /* A fault may come from fetching the instruction itself. */
    if (!point || !point->at_pc || access->address - sample->ip < point->length)
        return;
    const struct registers *registers = &sample->registers;
    if (point->register_based.op &&
        (!registers->valid || registers->state == REGISTERS_UNRELATED)) {
        if (can_be(point->register_based, access))
            describe(point->register_based, access);
        return;
    }
    const struct sliced_access *sliced = match_access(point, code, thread, sample);
    if (sliced)
        describe(sliced->shape, access);
}

void recover_from_code(struct point_cache *points, struct thread *thread, struct sample *sample)
{
    struct access *access = &sample->access;
    const struct image *code = code_of(thread, sample->ip, access);
    const struct program_point *point =
        code ? point_of_access(points, code->binary, sample->ip - code->bias, REGISTERS_BEFORE)
             : NULL;
    if (!point || !point->at_pc)
        return;
    access->status = ACCESS_NONE;
    const struct predecessor *predecessor = &point->predecessors.items[0];
    if (!predecessor->access_count)
        return;
    const struct sliced_access *sliced = predecessor->accesses;
    describe(sliced->shape, access);
    if (access->is_in_frame)
        return;
    struct sampled_state state = state_of(point->arch, code, thread, sample);
    solve_access(sliced, true, &state, code, thread, access);
    if (access->method == ADDRESS_COMPUTED && !access->is_tls) {
        access->has_base_only = true;
        access->base = (struct indexed_place){.start = access->address};
    }
    access->method = ADDRESS_UNKNOWN;
    access->address = 0;
}

static bool may_touch(const struct sliced_access *sliced, const struct access *solved,
                      const struct access *sampled, uint64_t size)
{
    if (!can_be(sliced->shape, sampled))
        return false;
    return solved->method != ADDRESS_COMPUTED || solved->address - sampled->address < size ||
           sampled->address - solved->address < sliced->operand->width;
}

/* Whether one of the instruction's accesses may be the sampled one. The sample then gets it. */
static bool take_access(const struct predecessor *accessor, const struct sampled_state *state,
                        const struct image *code, struct thread *thread, struct sample *sample,
                        uint64_t size, struct access *solved)
{
    for (unsigned i = 0; i < accessor->access_count; i++) {
        const struct sliced_access *sliced = &accessor->accesses[i];
        *solved = (struct access){0};
        solve_access(sliced, !accessor->instruction->is_repeated, state, code, thread, solved);
        if (may_touch(sliced, solved, &sample->access, size)) {
            sample->ip = accessor->instruction->address + code->bias;
            describe(sliced->shape, &sample->access);
            return true;
        }
    }
    return false;
}

struct access recover_before_access(struct point_cache *points, struct thread *thread,
                                    struct sample *sample, uint64_t size)
{
    const struct image *code = code_of(thread, sample->ip, &sample->access);
    const struct program_point *point =
        code ? point_of_access(points, code->binary, sample->ip - code->bias, REGISTERS_BEFORE)
             : NULL;
    if (!point || !point->at_pc)
        return (struct access){0};
    struct sampled_state state = state_of(point->arch, code, thread, sample);
    struct access solved;
    return take_access(&point->predecessors.items[0], &state, code, thread, sample, size, &solved)
               ? solved
               : (struct access){0};
}

struct access recover_from_skid(struct point_cache *points, struct thread *thread,
                                struct sample *sample, uint64_t size)
{
    const struct image *code = code_of(thread, sample->ip, &sample->access);
    const struct program_point *point =
        code ? point_after_interrupt(points, code->binary, sample->ip - code->bias) : NULL;
    if (!point || !point->at_pc)
        return (struct access){0};
    struct sampled_state state = state_of(point->arch, code, thread, sample);
    const struct registers none = {0};
    if (sample->registers.state == REGISTERS_UNRELATED)
        state.registers = &none;
    VEC_FOR(predecessor, &point->predecessors) {
        /* The trap comes before any branch that the access is fused with. */
        const struct instruction *last = predecessor->instruction;
        if (!last ||
            (last != point->at_pc && last->address + last->length != point->at_pc->address))
            continue;
        struct access solved;
        if (take_access(predecessor, &state, code, thread, sample, size, &solved))
            return solved;
    }
    return (struct access){0};
}

/* Where a call or return went is seldom known, but all that it changed is the stack pointer or
 * the link register. */
static void undo_transfer(const struct arch *arch, enum flow flow, struct sample *sample)
{
    struct registers *registers = &sample->registers;
    registers->state = REGISTERS_BEFORE;
    if (arch->link != NO_REGISTER && flow == FLOW_CALL)
        registers->valid &= ~REGISTER_BIT(arch->link);
    if (arch->link != NO_REGISTER || !registers_have(registers, arch->sp))
        return;
    if (flow == FLOW_CALL) {
        registers->values[arch->sp] += sizeof(uint64_t);
        struct cursor stack = cursor_over(sample->stack, false);
        cursor_u64(&stack);
        sample->stack = cursor_span(&stack, stack.left);
    } else if (flow == FLOW_RETURN) {
        /* The dump starts above the return address, so it cannot be unwound. */
        registers->values[arch->sp] -= sizeof(uint64_t);
        sample->stack = (struct span){0};
    }
}

void recover_registers_pc(struct point_cache *points, struct thread *thread, struct sample *sample)
{
    const struct image *code = address_space_image(&thread->process->space, sample->ip);
    const struct program_point *point =
        code ? point_of_access(points, code->binary, sample->ip - code->bias, REGISTERS_AFTER)
             : NULL;
    struct registers *registers = &sample->registers;
    if (!point || !point->at_pc || !registers_have(registers, point->arch->pc) ||
        registers->values[point->arch->pc] != sample->ip)
        return;
    if (point->at_pc->flow == FLOW_NEXT)
        registers->values[point->arch->pc] += point->at_pc->length;
    else
        undo_transfer(point->arch, point->at_pc->flow, sample);
}
