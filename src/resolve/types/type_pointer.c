#include "resolve/types/type_pointer.h"

#include "base/table.h"
#include "resolve/declaration.h"
#include "resolve/frame_state.h"
#include "resolve/types/type_seeds.h"

/* Of a struct that holds pointers, such as an iterator or a vector. */
#define MAX_HOLDER_BYTES 32

struct live_pointer {
    const struct dwarfvars_piece *piece;
    uint64_t offset; /* into the piece */
    struct pointee pointee;
};

struct pointer_list {
    struct code_place key;
    size_t first, count;
};

struct live_pointers {
    struct table lists;
    VEC(struct live_pointer) all;
};

struct live_pointers *live_pointers_new(void)
{
    struct live_pointers *cache = NEW(struct live_pointers);
    cache->lists = TABLE_OF(struct pointer_list);
    return cache;
}

void live_pointers_free(struct live_pointers *cache)
{
    if (!cache)
        return;
    table_clear(&cache->lists);
    vec_clear(&cache->all);
    free(cache);
}

/* A pointer to bytes that happens to equal the address says nothing about what is there. */
static void add_pointers(struct live_pointers *cache, struct dwarfvars *vars,
                         const struct dwarfvars_live *live)
{
    const struct dwarfvars_piece *piece = live->piece;
    uint64_t limit = piece->storage == DWARFVARS_IN_MEMORY ? MAX_HOLDER_BYTES : POINTER_BYTES;
    for (uint64_t at = 0; piece->size <= limit && at + POINTER_BYTES <= piece->size;
         at += POINTER_BYTES) {
        struct pointee pointee = pointee_held_in(vars, live->variable, piece->offset + at);
        if (pointee.type && pointee.type->size && !type_is_generic(pointee.type))
            vec_push(&cache->all, (struct live_pointer){piece, at, pointee});
    }
}

static struct pointer_list pointers_at(struct live_pointers *cache, struct code_place place)
{
    bool is_new = false;
    struct pointer_list *list = table_insert(&cache->lists, &place, &is_new);
    struct dwarfvars *vars = is_new ? binary_variables(place.binary) : NULL;
    if (vars) {
        size_t count = 0;
        const struct dwarfvars_live *live = dwarfvars_live_at(vars, place.address, &count);
        list->first = cache->all.count;
        for (size_t i = 0; i < count; i++)
            add_pointers(cache, vars, &live[i]);
        list->count = cache->all.count - list->first;
    }
    return *list;
}

static bool evaluate(const struct live_pointer *pointer, const struct dwarfvars_frame *state,
                     uint64_t *value)
{
    if (dwarfvars_evaluate(pointer->pointee.vars, pointer->piece, state, value) != DWARFVARS_OK)
        return false;
    return pointer->piece->storage == DWARFVARS_AS_VALUE ||
           state->read(state->context, *value + pointer->offset, POINTER_BYTES, value);
}

static struct pointee candidate_through(const struct live_pointer *pointer,
                                        const struct dwarfvars_frame *state,
                                        const struct access *access)
{
    struct pointee candidate = pointer->pointee;
    uint64_t value = 0;
    if (!evaluate(pointer, state, &value) || access->address - value >= candidate.type->size)
        return NO_POINTEE;
    candidate.offset = (int64_t)(access->address - value);
    candidate = pointee_normalized(candidate);
    bool is_sure = candidate.type && pointee_fits_width(&candidate, access->width) &&
                   !pointee_is_in_tail(&candidate);
    return is_sure ? candidate : NO_POINTEE;
}

struct pointee type_pointer_find(struct live_pointers *cache, const struct address_space *space,
                                 const struct sample *sample)
{
    const struct frame *frame = sample->calls.frames;
    if (sample->access.method == ADDRESS_UNKNOWN || !sample->calls.count ||
        sample->registers.state == REGISTERS_UNRELATED || sample->mode != MODE_USER)
        return NO_POINTEE;
    const struct image *code = address_space_image(space, frame->pc);
    const struct arch *arch = image_arch(code);
    if (!arch)
        return NO_POINTEE;
    struct pointer_list list =
        pointers_at(cache, (struct code_place){code->binary, frame->pc - code->bias});
    if (!list.count)
        return NO_POINTEE;

    struct dwarfvars_frame state;
    frame_state_init(&state, arch, code, frame, sample);
    frame_state_add_registers(&state, arch, &sample->registers);
    struct pointee_choice choice = {0};
    for (size_t i = list.first; i < list.first + list.count; i++)
        pointee_choice_refine(&choice,
                              candidate_through(&cache->all.items[i], &state, &sample->access));
    return pointee_chosen(choice);
}
