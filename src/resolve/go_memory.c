#include "resolve/go_memory.h"

#include "sample/call_stack.h"

/* The frames that a stack lacks are taken to end within this distance. */
#define MISSING_FRAME_BYTES (UINT64_C(1) << 20)
/* The runtime's work on another stack is done no more calls deep than this. */
#define VISITING_FRAMES 5

static bool visits_other_stack(const struct address_space *space, const struct call_stack *calls)
{
    for (uint32_t i = 0; i < MIN(calls->count, VISITING_FRAMES); i++) {
        uint64_t pc = frame_lookup_pc(&calls->frames[i]);
        const struct image *image = address_space_image(space, pc);
        if (image && binary_go_traits(image->binary, pc - image->bias) & GO_VISITS_STACKS)
            return true;
    }
    return false;
}

/* Escape analysis moves to the heap whatever another goroutine can reach, so only the runtime uses
 * a stack that is not the sample's own. */
enum go_use go_use_of(const struct address_space *space, const struct region *region,
                      const struct sample *sample, uint64_t address)
{
    const struct call_stack *calls = &sample->calls;
    if (!address_space_is_go_arena(space, region) || !calls->count || !calls->frames[0].sp)
        return GO_USE_UNKNOWN;
    uint64_t outermost = 0;
    for (uint32_t i = 0; i < calls->count && calls->frames[i].sp; i++) {
        outermost = calls->frames[i].sp;
        if (address >= outermost && address < calls->frames[i].cfa)
            return GO_USE_STACK;
    }
    bool may_be_further_up =
        calls->status != STACK_COMPLETE && address - outermost < MISSING_FRAME_BYTES;
    return may_be_further_up || visits_other_stack(space, calls) ? GO_USE_UNKNOWN : GO_USE_HEAP;
}
