#include "resolve/folded_calls.h"

#include "sample/call_stack.h"

const struct fold_member *fold_member_called(const struct fold *fold,
                                             const struct folded_place *caller)
{
    struct dwarfvars *vars = caller->code.binary ? binary_variables(caller->code.binary) : NULL;
    const struct dwarfvars_call *site =
        vars ? dwarfvars_call_returning_to(vars, caller->code.address + 1) : NULL;
    const struct fold_member *member = site ? fold_member_for(fold, site->callee) : NULL;
    if (folded_place_is_described(caller))
        return member;
    /* Where one of them calls itself, so does each. */
    return caller->fold == fold && member && member->is_described ? caller->member : NULL;
}

static struct folded_place place_of_frame(const struct address_space *space,
                                          const struct frame *frame)
{
    uint64_t pc = frame_lookup_pc(frame);
    const struct image *image = address_space_image(space, pc);
    if (!image)
        return (struct folded_place){0};
    struct code_place code = {image->binary, pc - image->bias};
    return (struct folded_place){code, binary_fold_at(code.binary, code.address), NULL};
}

static bool has_caller(const struct call_stack *calls, size_t index)
{
    return index + 1 < calls->count && !calls->frames[index + 1].is_interrupted;
}

/* Starts at the nearest frame whose code is that of one function, and works inward. */
static struct folded_place decided_frame(const struct address_space *space,
                                         const struct call_stack *calls, size_t index)
{
    size_t at = index;
    struct folded_place place = place_of_frame(space, &calls->frames[at]);
    while (place.fold && has_caller(calls, at))
        place = place_of_frame(space, &calls->frames[++at]);
    while (at > index) {
        struct folded_place caller = place;
        place = place_of_frame(space, &calls->frames[--at]);
        place.member = place.fold ? fold_member_called(place.fold, &caller) : NULL;
    }
    return place;
}

const struct fold_member *fold_member_in_frame(const struct fold *fold,
                                               const struct address_space *space,
                                               const struct call_stack *calls, size_t index)
{
    if (index >= calls->count)
        return NULL;
    struct folded_place place = decided_frame(space, calls, index);
    return place.fold == fold ? place.member : NULL;
}

bool frame_is_described(const struct address_space *space, const struct call_stack *calls,
                        size_t index)
{
    struct folded_place place = decided_frame(space, calls, index);
    return folded_place_is_described(&place);
}
