#include "unwind/unwind.h"

#include "unwind/given_callers.h"
#include "unwind/go_step.h"
#include "unwind/libunwind_step.h"
#include "unwind/sole_caller.h"

#include <sys/mman.h>

/* Only a frame this large is worth a search of the whole binary for its caller. */
#define LARGE_FRAME_BYTES 1024

struct unwinder {
    struct step_cache *steps;
    struct libunwind_stepper *libunwind;
    struct sole_callers sole_callers;
    struct systemstack_calls systemstack_calls;
    struct frame_list list;
};

/** One sample's way up its stack. */
struct walk {
    struct unwinder *unwinder;
    const struct address_space *space;
    const struct arch *arch;
    struct stack_dump dump;
    struct registers registers; /* of the latest frame */
    uint64_t address_mask;      /* takes the signature off a return address */
    size_t limit;

    /* The return addresses that the kernel found by frame pointers and that are not used yet. */
    struct cursor chain;
    bool is_on_chain; /* the latest frame's frame pointer leads to the next of them */
    bool has_passed_large_frame;
};

struct unwinder *unwinder_new(struct code_cache *code)
{
    struct unwinder *unwinder = NEW(struct unwinder);
    unwinder->steps = step_cache_new(code);
    unwinder->libunwind = libunwind_stepper_new();
    unwinder->sole_callers = sole_callers_make(code);
    unwinder->systemstack_calls = systemstack_calls_make(code);
    return unwinder;
}

void unwinder_free(struct unwinder *unwinder)
{
    if (!unwinder)
        return;
    step_cache_free(unwinder->steps);
    libunwind_stepper_free(unwinder->libunwind);
    sole_callers_clear(&unwinder->sole_callers);
    systemstack_calls_clear(&unwinder->systemstack_calls);
    vec_clear(&unwinder->list.frames);
    free(unwinder);
}

static uint64_t value_or_zero(const struct registers *registers, unsigned number)
{
    return registers_have(registers, number) ? registers->values[number] : 0;
}

static void forget(struct registers *registers, uint64_t mask)
{
    registers->valid &= ~mask;
}

static const struct image *readable_code_at(const struct walk *walk, uint64_t pc)
{
    const struct image *image = address_space_image(walk->space, pc);
    return image && image->binary->arch == walk->arch ? image : NULL;
}

static bool is_executable(const struct address_space *space, uint64_t pc)
{
    const struct region *region = address_space_region(space, pc);
    return region && region->protection & PROT_EXEC;
}

static uint64_t plain_cfa(const struct walk *walk, const struct frame_step *step)
{
    uint64_t base = value_or_zero(&walk->registers, step->cfa_register);
    return base ? base + (uint64_t)step->cfa_offset : 0;
}

/* A rule may outlast the pop that restored its register; the slot is then below sp. */
static void restore_saved(struct walk *walk, const struct frame_step *step,
                          const struct frame *frame)
{
    struct registers *registers = &walk->registers;
    forget(registers, step->lost_registers | REGISTER_BIT(walk->arch->pc));
    for (unsigned i = 0; i < step->saved_count; i++) {
        unsigned number = step->saved[i].number;
        uint64_t slot = frame->cfa + (uint64_t)step->saved[i].cfa_offset, value = 0;
        if (frame->cfa && stack_dump_read(&walk->dump, slot, WORD_BYTES, &value))
            registers_set(registers, number, value);
        else if (!frame->cfa || slot >= frame->sp)
            forget(registers, REGISTER_BIT(number));
    }
    if (registers_have(registers, walk->arch->link))
        registers_set(registers, walk->arch->pc,
                      registers->values[walk->arch->link] & walk->address_mask);
}

static void restore_from_signal_frame(struct walk *walk, struct frame *frame)
{
    const struct arch *arch = walk->arch;
    walk->registers.valid = 0;
    for (unsigned number = 0; frame->sp && number < arch->register_count; number++) {
        uint64_t slot = frame->sp + arch->signal_registers_offset + (uint64_t)number * WORD_BYTES;
        uint64_t value = 0;
        if (stack_dump_read(&walk->dump, slot, WORD_BYTES, &value))
            registers_set(&walk->registers, number, value);
    }
    frame->cfa = value_or_zero(&walk->registers, arch->sp);
}

/* Go's signal handler pushes the link register before it puts the interrupted pc there. */
static void undo_injected_call(struct walk *walk, const struct frame *frame)
{
    uint64_t link = 0;
    if (stack_dump_read(&walk->dump, frame->cfa, WORD_BYTES, &link))
        registers_set(&walk->registers, walk->arch->link, link);
    registers_set(&walk->registers, walk->arch->sp, frame->cfa + FRAME_RECORD_BYTES);
}

/* Gives the frame its CFA, and leaves what is known of its caller's registers in the walk. */
static void leave_frame(struct walk *walk, const struct image *image, const struct frame_step *step,
                        struct frame *frame)
{
    struct registers *registers = &walk->registers;
    const struct arch *arch = walk->arch;
    frame->cfa = plain_cfa(walk, step);
    if (!frame->cfa && frame->sp && step->has_frame_record && !frame->is_interrupted) {
        uint32_t size =
            frame_size_at(walk->unwinder->steps, image->binary, frame->pc - image->bias);
        frame->cfa = size ? frame->sp + size : 0;
        frame->fp = size ? frame->cfa - (uint64_t)step->cfa_offset : 0;
    }
    if (step->kind == STEP_PLAIN) {
        restore_saved(walk, step, frame);
    } else if (step->kind == STEP_SIGNAL) {
        restore_from_signal_frame(walk, frame);
    } else {
        uint64_t cfa = frame->sp && step->kind == STEP_EXPRESSION
                           ? libunwind_step(walk->unwinder->libunwind, image,
                                            frame_lookup_pc(frame), &walk->dump, registers)
                           : 0;
        if (cfa)
            frame->cfa = cfa;
        else
            registers->valid = 0;
    }
    forget(registers, REGISTER_BIT(arch->sp) | (step->is_signal_return ? 0 : arch->call_clobbered));
    if (frame->cfa)
        registers_set(registers, arch->sp, frame->cfa);
    if (frame->cfa && step->go_traits & GO_IS_INJECTED && arch->link != NO_REGISTER)
        undo_injected_call(walk, frame);
}

static bool has_frame_record(struct walk *walk, const struct image *image,
                             const struct frame_step *step, const struct frame *frame)
{
    if (!step->record_offset)
        return step->has_frame_record;
    if (frame->fp && frame->cfa)
        return frame->fp == frame->cfa + (uint64_t)step->record_offset;
    return frame_has_record_at(walk->unwinder->steps, image->binary, frame->pc - image->bias,
                               !frame->is_interrupted);
}

/* Follows the kernel's chain past the frame. Returns the frame's return address if it is there. */
static uint64_t advance_chain(struct walk *walk, const struct image *image,
                              const struct frame_step *step, const struct frame *frame)
{
    if (!walk->is_on_chain)
        return 0;
    if (has_frame_record(walk, image, step, frame))
        return cursor_u64(&walk->chain) & walk->address_mask;
    /* The kernel adds a record that has the interrupted code's link register, not its pc. */
    if (step->kind == STEP_SIGNAL) {
        cursor_u64(&walk->chain);
        return 0;
    }
    walk->is_on_chain = step->keeps_frame_pointer ||
                        (frame->fp && frame->fp == value_or_zero(&walk->registers, walk->arch->fp));
    return 0;
}

static uint64_t find_sole_caller(struct walk *walk, const struct image *image,
                                 const struct frame *frame)
{
    walk->has_passed_large_frame |= frame->cfa && frame->cfa - frame->sp >= LARGE_FRAME_BYTES;
    if (!walk->has_passed_large_frame)
        return 0;
    uint64_t caller = sole_caller_of(&walk->unwinder->sole_callers, image->binary,
                                     frame_lookup_pc(frame) - image->bias);
    return caller ? caller + image->bias : 0;
}

/* Takes the rest of the kernel's chain on trust. A first address that is no code shows that the
 * register was no frame pointer. */
static enum stack_status follow_chain_unchecked(struct walk *walk)
{
    struct frame_list *list = &walk->unwinder->list;
    size_t checked = list->frames.count;
    while (walk->chain.left && list->frames.count < walk->limit) {
        uint64_t pc = cursor_u64(&walk->chain) & walk->address_mask;
        if (!is_executable(walk->space, pc))
            break;
        vec_push(&list->frames, (struct frame){.pc = pc});
    }
    return list->frames.count > checked ? STACK_UNRELIABLE : STACK_TRUNCATED;
}

/* A coroutine's first frame returns to the start of a function, which no call precedes. */
static bool starts_function(const struct image *image, uint64_t pc)
{
    struct range function;
    return binary_function_at(image->binary, pc - image->bias, &function) &&
           function.start == pc - image->bias;
}

/* Ends the stack at a return address that no call can have left. */
static enum stack_status end_at_bad_return(struct walk *walk, const struct image *image)
{
    struct frame_list *list = &walk->unwinder->list;
    struct frame *last = vec_last(&list->frames);
    if (image && starts_function(image, last->pc)) {
        last->is_interrupted = true;
        return STACK_COMPLETE;
    }
    list->frames.count--;
    return STACK_UNRELIABLE;
}

/* Without a frame of its own, systemstack has left the frame pointer at its caller's record. */
static enum stack_status step_out_of_systemstack(struct walk *walk, const struct image *image)
{
    struct frame_list *list = &walk->unwinder->list;
    const struct frame *frame = vec_last(&list->frames);
    uint64_t call = systemstack_call_of(&walk->unwinder->systemstack_calls, image->binary,
                                        frame_lookup_pc(frame - 1) - image->bias);
    if (!call || !frame->fp || walk->arch->link != NO_REGISTER || list->frames.count >= walk->limit)
        return STACK_TRUNCATED;
    const struct frame_step *step = frame_step_at(walk->unwinder->steps, image->binary, call, true);
    struct frame caller = {.pc = call + image->bias,
                           .sp = frame->fp + FRAME_RECORD_BYTES - (uint64_t)step->cfa_offset,
                           .fp = frame->fp};
    registers_set(&walk->registers, walk->arch->sp, caller.sp);
    vec_push(&list->frames, caller);
    return STACK_ABSENT;
}

/* Finishes the latest frame. Returns STACK_ABSENT if it has added the caller's. */
static enum stack_status step_up(struct walk *walk)
{
    struct frame_list *list = &walk->unwinder->list;
    struct frame *frame = vec_last(&list->frames);
    const struct image *image = readable_code_at(walk, frame_lookup_pc(frame));
    if (!image && list->frames.count > 1 && !is_executable(walk->space, frame_lookup_pc(frame)))
        return end_at_bad_return(walk, NULL);
    if (!image)
        return walk->is_on_chain ? follow_chain_unchecked(walk) : STACK_TRUNCATED;

    const struct frame_step *step = frame_step_at(walk->unwinder->steps, image->binary,
                                                  frame->pc - image->bias, !frame->is_interrupted);
    if (!frame->is_interrupted && !step->follows_call && !step->is_signal_return &&
        !step->is_outermost)
        return end_at_bad_return(walk, image);
    if (step->is_outermost) {
        frame->cfa = plain_cfa(walk, step);
        return STACK_COMPLETE;
    }
    if (step->is_handing_over)
        return STACK_TRUNCATED;
    if (step->go_traits & GO_IS_SYSTEMSTACK && step->kind == STEP_UNKNOWN && !frame->is_interrupted)
        return step_out_of_systemstack(walk, image);
    struct frame_step own;
    if (step->is_from_go_table) {
        own = go_step_for_frame(walk->arch, step, frame);
        step = &own;
    }
    leave_frame(walk, image, step, frame);
    if (step->is_signal_return) {
        /* No call precedes it. The stack that was interrupted may be another one. */
        frame->is_interrupted = true;
        if (frame->cfa - frame->sp > walk->dump.bytes.size)
            frame->cfa = 0;
    } else if (step->go_traits & GO_WRITES_SP && step->cfa_register != walk->arch->sp) {
        /* Its stack pointer and its frame may be on two stacks. */
        frame->cfa = 0;
    } else if (frame->cfa && frame->cfa < frame->sp + !frame->is_interrupted) {
        frame->cfa = 0;
        return STACK_UNRELIABLE;
    }
    if (list->frames.count >= walk->limit || step->go_traits & GO_HANDLES_SIGNAL)
        return STACK_TRUNCATED;

    uint64_t chained = advance_chain(walk, image, step, frame);
    uint64_t pc = value_or_zero(&walk->registers, walk->arch->pc);
    if (!pc)
        pc = chained ? chained : find_sole_caller(walk, image, frame);
    if (!pc)
        return walk->dump.bytes.size ? STACK_TRUNCATED : follow_chain_unchecked(walk);
    vec_push(&list->frames, (struct frame){.pc = pc,
                                           .sp = value_or_zero(&walk->registers, walk->arch->sp),
                                           .fp = value_or_zero(&walk->registers, walk->arch->fp),
                                           .is_interrupted = step->is_signal_return ||
                                                             step->go_traits & GO_IS_INJECTED});
    return STACK_ABSENT;
}

/* Adds frame 0, unless the sample says nothing about user code. */
static void start_walk(struct walk *walk, const struct sample *sample)
{
    const struct arch *arch = walk->arch;
    bool has_chain = walk->chain.left;
    uint64_t chain_start = cursor_u64(&walk->chain);
    struct frame frame = {.pc = chain_start, .is_interrupted = true};
    if (!has_chain && sample->mode == MODE_USER)
        frame.pc = sample->ip;
    if (arch && !sample->registers.is_32_bit && registers_have(&sample->registers, arch->pc)) {
        walk->registers = sample->registers;
        /* Where only the pc can be from the sampled instruction, the chain has the interrupt's. */
        if (has_chain && sample->mode == MODE_USER && sample->evsel->ip == IP_UNRELATED)
            registers_set(&walk->registers, arch->pc, chain_start);
        frame.pc = walk->registers.values[arch->pc];
        frame.sp = value_or_zero(&walk->registers, arch->sp);
        frame.fp = value_or_zero(&walk->registers, arch->fp);
        walk->dump = stack_dump_of(arch, sample);
    } else if (arch && !sample->registers.is_32_bit && arch->link != NO_REGISTER) {
        /* `perf record -g` samples the link register alone, for the caller of a leaf. */
        walk->registers = sample->registers;
        walk->registers.valid &= REGISTER_BIT(arch->link);
    }
    /* A precise sample's chain starts at the later interrupt, and may be another stack. */
    walk->is_on_chain = frame.pc == chain_start;
    if (frame.pc)
        vec_push(&walk->unwinder->list.frames, frame);
}

/* How many bits an address has is the kernel's choice, and only the mappings show it. */
static uint64_t address_mask_of(const struct address_space *space)
{
    const struct arch *arch = address_space_arch(space);
    if (!arch || !arch->signs_return_addresses || !space->regions.count)
        return UINT64_MAX;
    return UINT64_MAX >> __builtin_clzll((vec_last(&space->regions)->end - 1) | 1);
}

/* The limit counts the kernel's frames too. Frame 0 is always kept, for the sake of its CFA. */
static size_t user_frame_limit(const struct evsel *evsel, size_t kernel_frames)
{
    size_t asked = evsel->attr.sample_max_stack;
    if (!evsel_has_stacks(evsel))
        return 1;
    return asked ? MIN(asked - MIN(asked - 1, kernel_frames), MAX_FRAMES) : MAX_FRAMES;
}

void unwinder_run(struct unwinder *unwinder, const struct address_space *space,
                  struct sample *sample)
{
    bool has_stacks = evsel_has_stacks(sample->evsel);
    if (sample->mode == MODE_GUEST || (!has_stacks && !sample->registers.valid))
        return;
    struct chain_parts parts = callchain_split(sample);
    struct frame_list *list = &unwinder->list;
    size_t kernel_frames = chain_length(parts.kernel);
    size_t limit = user_frame_limit(sample->evsel, kernel_frames);
    bool are_callers_given = sample_has_given_callers(sample);
    struct walk walk = {.unwinder = unwinder,
                        .space = space,
                        .arch = address_space_arch(space),
                        .address_mask = address_mask_of(space),
                        .limit = are_callers_given ? 1 : limit,
                        .chain = cursor_over(parts.user, false)};
    list->frames.count = 0;
    start_walk(&walk, sample);

    enum stack_status status = STACK_ABSENT;
    if (!list->frames.count) {
        /* A kernel thread has no user half to lose. */
        bool is_cut = space->regions.count || kernel_frames == sample->evsel->attr.sample_max_stack;
        status = is_cut ? STACK_TRUNCATED : STACK_COMPLETE;
    } else if (!walk.arch) {
        status = follow_chain_unchecked(&walk);
    }
    while (status == STACK_ABSENT)
        status = step_up(&walk);
    if (are_callers_given)
        status = given_callers_add(unwinder->steps, space, sample, limit, list);
    sample->calls = (struct call_stack){.frames = list->frames.items,
                                        .count = (uint32_t)list->frames.count,
                                        .status = has_stacks ? status : STACK_ABSENT};
}
