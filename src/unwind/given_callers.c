#include "unwind/given_callers.h"

/* So many calls may be made between a precise sample and its interrupt. */
#define MAX_LATER_CALLS 4

static size_t lbr_count(const struct sample *sample)
{
    return sample->lbr_calls.size / sizeof(struct lbr_entry);
}

static struct lbr_entry lbr_at(const struct sample *sample, size_t index)
{
    struct lbr_entry entry;
    memcpy(&entry, sample->lbr_calls.bytes + index * sizeof entry, sizeof entry);
    return entry;
}

/* 0 if it is not known. */
static uint64_t function_start(const struct address_space *space, uint64_t pc)
{
    const struct image *image = address_space_image(space, pc);
    struct range function;
    return image && binary_function_at(image->binary, pc - image->bias, &function)
               ? function.start + image->bias
               : 0;
}

/* Without the code, any address past the call's first byte names the same line. */
static uint64_t return_address_of(const struct address_space *space, uint64_t call)
{
    const struct image *image = address_space_image(space, call);
    struct span code = image && image->binary->arch
                           ? binary_bytes_at(image->binary, call - image->bias)
                           : (struct span){0};
    bool may_branch = false;
    unsigned length = code.size ? image->binary->arch->insn_length(code, &may_branch) : 0;
    return call + (may_branch ? length : 1);
}

/* Before Ice Lake the LBR is that of the interrupt, as the callchain is, and not that of a precise
 * sample. This gives the first entry that called frame 0's function; false if it had returned. */
static bool skip_later_calls(const struct address_space *space, const struct sample *sample,
                             uint64_t pc, size_t *first)
{
    struct span chain = callchain_split(sample).user;
    if (!chain.size || chain_at(chain, 0) == pc)
        return true;
    uint64_t own = function_start(space, pc), later = function_start(space, chain_at(chain, 0));
    if (!own || own == later || own == function_start(space, lbr_at(sample, 0).to))
        return true;
    for (size_t i = 0; i < MIN(lbr_count(sample), MAX_LATER_CALLS); i++) {
        if (function_start(space, lbr_at(sample, i).from) == own) {
            *first = i + 1;
            return true;
        }
    }
    return later != function_start(space, lbr_at(sample, 0).to);
}

static enum stack_status add_lbr_callers(const struct address_space *space,
                                         const struct sample *sample, size_t limit,
                                         struct frame_list *list)
{
    uint64_t callee = lbr_at(sample, 0).to;
    /* A kernel thread finds the last task's calls in the LBR. */
    if (!list->frames.count && !address_space_region(space, callee))
        return space->regions.count ? STACK_TRUNCATED : STACK_COMPLETE;
    if (!list->frames.count)
        vec_push(&list->frames, (struct frame){.pc = callee, .is_interrupted = true});
    struct frame *innermost = list->frames.items;
    if (sample->mode == MODE_USER && !innermost->sp)
        innermost->pc = sample->ip;
    size_t next = 0;
    bool is_of_frame = skip_later_calls(space, sample, innermost->pc, &next);
    for (; next < lbr_count(sample) && list->frames.count < limit; next++) {
        uint64_t call = lbr_at(sample, next).from;
        if (call && call <= INT64_MAX)
            vec_push(&list->frames, (struct frame){.pc = return_address_of(space, call)});
    }
    return is_of_frame ? STACK_ABSENT : STACK_UNRELIABLE;
}

/* Each address is a byte before its return address, or where instructions are aligned may be at
 * the call. Those that were not unwound are from frame pointers, which nothing has checked. */
static enum stack_status add_adjusted_callers(const struct address_space *space,
                                              const struct sample *sample, size_t limit,
                                              struct frame_list *list)
{
    const struct arch *arch = address_space_arch(space);
    bool is_aligned = arch && arch->link != NO_REGISTER;
    struct span chain = callchain_split(sample).user;
    if (!list->frames.count)
        return space->regions.count ? STACK_TRUNCATED : STACK_COMPLETE;
    for (size_t i = 1; i < chain_length(chain) && list->frames.count < limit; i++) {
        uint64_t pc = chain_at(chain, i);
        if (!address_space_region(space, pc))
            break;
        bool is_at_start = is_aligned && pc % 2 == 0;
        vec_push(&list->frames,
                 (struct frame){.pc = is_at_start ? return_address_of(space, pc) : pc + 1});
    }
    bool is_unwound = sample->evsel->attr.exclude_callchain_user;
    return is_unwound || list->frames.count == 1 ? STACK_ABSENT : STACK_UNRELIABLE;
}

static bool is_outermost(struct step_cache *steps, const struct address_space *space,
                         const struct frame *frame)
{
    const struct image *image = address_space_image(space, frame_lookup_pc(frame));
    return image && image->binary->arch &&
           frame_step_at(steps, image->binary, frame->pc - image->bias, !frame->is_interrupted)
               ->is_outermost;
}

/* Their number does not show a loss: an LBR that was full once has fewer after each return. */
enum stack_status given_callers_add(struct step_cache *steps, const struct address_space *space,
                                    const struct sample *sample, size_t limit,
                                    struct frame_list *list)
{
    enum stack_status status = lbr_count(sample) ? add_lbr_callers(space, sample, limit, list)
                                                 : add_adjusted_callers(space, sample, limit, list);
    if (status != STACK_ABSENT)
        return status;
    return is_outermost(steps, space, vec_last(&list->frames)) ? STACK_COMPLETE : STACK_TRUNCATED;
}
