#include "record/scrub/scrubber.h"

#include "base/table.h"
#include "flow/whole_words.h"
#include "record/scrub/accessed_object.h"
#include "resolve/locals.h"
#include "sample/call_stack.h"
#include "sample/estimate.h"
#include "unwind/stack_dump.h"

/* So much of the stack may have been taken, and not yet touched and so mapped. */
#define UNTOUCHED_STACK_BYTES (UINT64_C(8) << 20)

struct known_function {
    const struct function_code *key;
    struct whole_words words;
};

struct scrubber {
    struct code_cache *code;
    struct locals *locals;
    struct table functions;
    VEC(struct frame) frames;
    /* Of the innermost frame: those that are kept come first. */
    VEC(struct frame_word) words;
};

/** An instruction in its function. With no code to show it, `function` is NULL. */
struct position {
    struct function_code *function;
    uint32_t index;
};

struct scrubber *scrubber_new(struct code_cache *code, struct names *names)
{
    struct scrubber *scrubber = NEW(struct scrubber);
    *scrubber =
        (struct scrubber){code, locals_new(names), .functions = TABLE_OF(struct known_function)};
    return scrubber;
}

void scrubber_free(struct scrubber *scrubber)
{
    if (!scrubber)
        return;
    locals_free(scrubber->locals);
    TABLE_FOR(struct known_function, function, &scrubber->functions)
        whole_words_clear(&function->words);
    table_clear(&scrubber->functions);
    vec_clear(&scrubber->frames);
    vec_clear(&scrubber->words);
    free(scrubber);
}

static bool is_mapped(const struct address_space *space, uint64_t address)
{
    const struct region *region = address_space_region(space, address);
    return (region && region->protection) || address_space_image(space, address);
}

/* A guess is made from a value that was loaded, or from registers that meant something else. And a
 * program may prefetch any number. */
static void scrub_address(const struct address_space *space, const struct instruction *accessor,
                          struct sample *sample)
{
    struct access *access = &sample->access;
    bool may_be_data =
        access->method == ADDRESS_INFERRED || (accessor && accessor->purpose == PURPOSE_PREFETCH);
    if (!may_be_data || sample->block.id || is_mapped(space, access->address))
        return;
    access->method = ADDRESS_UNKNOWN;
    access->address = 0;
}

/* Rules that do not fit the code compute a frame's bounds from data. */
static uint64_t bound_or_zero(const struct address_space *space, uint64_t sp, uint64_t bound)
{
    return bound - sp <= UNTOUCHED_STACK_BYTES || is_mapped(space, bound - 1) ? bound : 0;
}

/* Most optimised code uses the frame pointer for anything. Variables are found from it only in its
 * own frame and, for arguments, in the caller's. */
static void scrub_frames(struct scrubber *scrubber, const struct address_space *space,
                         struct call_stack *calls)
{
    vec_reserve(&scrubber->frames, calls->count);
    struct frame *frames = scrubber->frames.items;
    uint64_t top = 0;
    for (uint32_t i = calls->count; i > 0; i--) {
        struct frame frame = calls->frames[i - 1];
        frame.sp = bound_or_zero(space, calls->frames[0].sp, frame.sp);
        frame.cfa = bound_or_zero(space, calls->frames[0].sp, frame.cfa);
        if (!frame.sp || frame.fp < frame.sp || frame.fp > MAX(frame.cfa, top))
            frame.fp = 0;
        top = frame.is_interrupted && i > 1 ? 0 : frame.cfa;
        frames[i - 1] = frame;
    }
    calls->frames = frames;
}

static struct position position_of(struct scrubber *scrubber, const struct address_space *space,
                                   uint64_t pc)
{
    const struct image *image = address_space_image(space, pc);
    struct function_code *function =
        image ? code_cache_function(scrubber->code, image->binary, pc - image->bias) : NULL;
    uint32_t index = function ? flow_graph_find(&function->graph, pc - image->bias) : NOT_FOUND;
    return (struct position){index == NOT_FOUND ? NULL : function, index};
}

static const struct instruction *instruction_at(struct position at)
{
    return at.function ? &at.function->graph.instructions.items[at.index] : NULL;
}

static struct frame_position frame_position_at(struct position at)
{
    return function_code_dataflow(at.function)->frame.before[at.index];
}

static const struct whole_words *whole_words_of(struct scrubber *scrubber,
                                                struct function_code *function)
{
    bool is_new = false;
    struct known_function *known = table_insert(&scrubber->functions, &function, &is_new);
    if (is_new)
        known->words = whole_words_find(function_code_dataflow(function));
    return &known->words;
}

/* Lists the innermost frame's whole words. Those of a later moment say nothing about the access. */
static void read_words(struct scrubber *scrubber, struct position at, const struct sample *sample)
{
    const struct arch *arch = at.function->graph.arch;
    const struct registers *registers = &sample->registers;
    struct stack_dump dump = stack_dump_of(arch, sample);
    struct frame_position position = frame_position_at(at);
    if (registers->state == REGISTERS_UNRELATED)
        return;
    VEC_FOR(slot, &whole_words_of(scrubber, at.function)->slots) {
        struct address_form form;
        if (at.index < slot->first || at.index >= slot->end ||
            !frame_address_of(arch, position, slot->offset, &form) ||
            !registers_have(registers, form.base))
            continue;
        uint64_t address = registers->values[form.base] + (uint64_t)form.displacement, value = 0;
        if (address < sample->calls.frames[0].cfa &&
            stack_dump_read(&dump, address, WORD_BYTES, &value))
            vec_push(&scrubber->words,
                     (struct frame_word){(uint32_t)(address - dump.start), value});
    }
}

static void keep_first_words(const struct scrubber *scrubber, size_t count, struct sample *sample)
{
    sample->frame_words =
        (struct span){(const uint8_t *)scrubber->words.items, count * sizeof(struct frame_word)};
}

static void swap_words(struct scrubber *scrubber, size_t a, size_t b)
{
    struct frame_word word = scrubber->words.items[a];
    scrubber->words.items[a] = scrubber->words.items[b];
    scrubber->words.items[b] = word;
}

/* A pointer that is kept loses its tag, which is the program's data. */
static bool keep_if_pointer(const struct arch *arch, const struct accessed_object *object,
                            uint64_t *value)
{
    bool is_kept = points_to_object(object, arch_untagged(arch, *value));
    *value = is_kept ? arch_untagged(arch, *value) : *value;
    return is_kept;
}

/* Returns how many words are kept. */
static size_t keep_pointers(struct scrubber *scrubber, struct position at,
                            const struct accessed_object *object, uint64_t sampled,
                            struct sample *sample)
{
    const struct arch *arch = at.function->graph.arch;
    uint64_t whole = whole_words_of(scrubber, at.function)->registers[at.index];
    for (uint64_t left = sampled & whole; left; left &= left - 1) {
        if (keep_if_pointer(arch, object, &sample->registers.values[__builtin_ctzll(left)]))
            sample->registers.valid |= left & -left;
    }
    sample->registers.valid |= sampled & object->index_register;
    size_t kept = 0;
    for (size_t i = 0; i < scrubber->words.count; i++) {
        uint64_t value = scrubber->words.items[i].value;
        if (!keep_if_pointer(arch, object, &value))
            continue;
        scrubber->words.items[i].value = value;
        swap_words(scrubber, i, kept++);
    }
    keep_first_words(scrubber, kept, sample);
    return kept;
}

/* Whether the access may be to a variable-length array of the innermost frame. */
static bool may_need_bounds(struct position at, const struct accessed_object *object,
                            const struct instruction *accessor)
{
    if (!object->frame.end || frame_position_at(at).sp != NO_OFFSET)
        return false;
    const struct arch *arch = at.function->graph.arch;
    const struct address_form *form = accessor ? &accessor->accesses[0].at : NULL;
    return !form || form->index != NO_REGISTER ||
           (form->base != arch->sp && form->base != arch->fp);
}

static const char *variable_name(struct scrubber *scrubber, const struct address_space *space,
                                 const struct sample *sample)
{
    struct local local;
    uint64_t address = sample_scope_address(sample) + (uint64_t)sample->access.base.displacement;
    return locals_find(scrubber->locals, space, sample, address, &local) ? NULL
                                                                         : local.distinct_name;
}

/* An array's bounds are plain numbers, and only DWARF knows where they are. So this names the
 * variable with all the values, and takes away each one that the name does not depend on. */
static void keep_bounds(struct scrubber *scrubber, const struct address_space *space,
                        uint64_t sampled, size_t kept, struct sample *sample)
{
    struct registers *registers = &sample->registers;
    uint64_t spare = sampled & ~registers->valid;
    size_t count = scrubber->words.count;
    registers->valid |= spare;
    keep_first_words(scrubber, count, sample);
    const char *name = variable_name(scrubber, space, sample);
    for (; spare; spare &= spare - 1) {
        registers->valid ^= spare & -spare;
        if (name && variable_name(scrubber, space, sample) != name)
            registers->valid ^= spare & -spare;
    }
    while (count > kept) {
        keep_first_words(scrubber, count - 1, sample);
        if (name && variable_name(scrubber, space, sample) != name)
            swap_words(scrubber, count - 1, kept++);
        else
            count--;
    }
    keep_first_words(scrubber, kept, sample);
}

static void scrub_values(struct scrubber *scrubber, const struct address_space *space,
                         const struct arch *arch, const struct instruction *accessor,
                         struct sample *sample)
{
    struct registers *registers = &sample->registers;
    if (accessor && accessor->purpose == PURPOSE_EXCHANGE && registers->state == REGISTERS_AFTER)
        sample->access.is_failed_exchange = arch->exchange_failed(accessor, registers);
    bool has_place = sample_scope_address(sample) && sample->calls.count && !registers->is_32_bit;
    struct position at =
        has_place ? position_of(scrubber, space, sample->calls.frames[0].pc) : (struct position){0};
    if (!at.function) {
        registers->valid &= REGISTER_BIT(arch->pc) | REGISTER_BIT(arch->sp);
        return;
    }
    struct accessed_object object = accessed_object_of(space, sample, accessor);
    scrubber->words.count = 0;
    read_words(scrubber, at, sample);
    sample->stack = (struct span){0};
    uint64_t sampled = registers->valid & arch->general_registers;
    registers->valid &= REGISTER_BIT(arch->pc) | REGISTER_BIT(arch->sp);
    size_t kept = keep_pointers(scrubber, at, &object, sampled, sample);
    if (may_need_bounds(at, &object, accessor))
        keep_bounds(scrubber, space, sampled, kept, sample);
}

void scrubber_run(struct scrubber *scrubber, const struct address_space *space,
                  struct sample *sample)
{
    const struct arch *arch = address_space_arch(space);
    const struct instruction *accessor =
        sample->access.status == ACCESS_MADE
            ? instruction_at(position_of(scrubber, space, sample->ip))
            : NULL;
    scrub_address(space, accessor, sample);
    scrub_frames(scrubber, space, &sample->calls);
    if (arch && sample->registers.valid)
        scrub_values(scrubber, space, arch, accessor, sample);
    else
        sample->registers.valid = 0;
    sample->stack = (struct span){0};
}
