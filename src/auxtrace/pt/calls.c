#include "auxtrace/pt/calls.h"

#include "sample/perf_abi.h"

#define MAX_OPEN_CALLS ((size_t)1 << 14)
/* A retpoline's return is so near to the call whose return address it has replaced. */
#define RETPOLINE_BYTES 32

static bool return_to(struct open_calls *calls, uint64_t address)
{
    for (size_t i = calls->all.count; i-- > 0;) {
        if (calls->all.items[i].after == address) {
            calls->all.count = i;
            return true;
        }
    }
    return false;
}

void open_calls_enter(struct open_calls *calls, const struct path_step *step)
{
    /* The thread may have moved here from the CPU whose stream has the gap. */
    if (!calls->is_in_gap || !(step->follows_gap || step->count))
        return;
    if (!return_to(calls, step->start))
        calls->all.count = 0;
    calls->is_in_gap = false;
}

static void open_call(struct open_calls *calls, const struct path_step *step)
{
    if (calls->all.count == MAX_OPEN_CALLS)
        vec_remove(&calls->all, 0, MAX_OPEN_CALLS / 2);
    vec_push(&calls->all, (struct open_call){step->after - (step->transfer != TRANSFER_INTERRUPT),
                                             step->after, step->transfer >= TRANSFER_FAR_CALL});
}

/* One that matches no call has changed stacks, or has left a signal's handler. What was open when
 * the signal came still is. */
static void close_call(struct open_calls *calls, const struct path_step *step)
{
    if (!calls->all.count || return_to(calls, step->to))
        return;
    const struct open_call *last = vec_last(&calls->all);
    if (step->transfer == TRANSFER_RETURN && !last->is_far &&
        step->from - last->after < RETPOLINE_BYTES) {
        calls->all.count--;
        return;
    }
    while (calls->all.count && !vec_last(&calls->all)->is_far)
        calls->all.count--;
}

/* longjmp and exceptions jump into the middle of a function that has a call open. */
static void follow_jump(struct open_calls *calls, const struct address_space *space,
                        const struct path_step *step)
{
    const struct image *image =
        space && calls->all.count ? address_space_image(space, step->to) : NULL;
    struct range function;
    if (!image || !binary_function_at(image->binary, step->to - image->bias, &function))
        return;
    uint64_t start = function.start + image->bias, size = function.end - function.start;
    if (step->to == start || step->from - start < size)
        return;
    for (size_t i = calls->all.count; i-- > 0;) {
        if (calls->all.items[i].inside - start < size) {
            calls->all.count = i;
            return;
        }
    }
}

void open_calls_leave(struct open_calls *calls, const struct address_space *space,
                      const struct path_step *step)
{
    if (step->gap == GAP_CODE || step->gap == GAP_GUEST)
        calls->is_in_gap = true;
    else if (step->gap)
        calls->all.count = 0;
    if (step->begins && !calls->is_in_gap)
        return_to(calls, step->to);
    switch (step->transfer) {
    case TRANSFER_CALL:
    case TRANSFER_INDIRECT_CALL:
        if (step->to != step->after)
            open_call(calls, step);
        break;
    case TRANSFER_FAR_CALL:
    case TRANSFER_INTERRUPT:
        open_call(calls, step);
        break;
    case TRANSFER_RETURN:
    case TRANSFER_FAR_RETURN:
        close_call(calls, step);
        break;
    case TRANSFER_INDIRECT_JUMP:
        follow_jump(calls, space, step);
        break;
    default:
        break;
    }
}

void open_calls_chain(const struct open_calls *calls, const struct kernel *kernel, uint64_t ip,
                      unsigned depth, struct buffer *out)
{
    bool is_in_kernel = kernel_owns(kernel, ip);
    out->size = 0;
    buffer_u64(out, is_in_kernel ? PERF_CONTEXT_KERNEL : PERF_CONTEXT_USER);
    buffer_u64(out, ip);
    for (size_t i = calls->all.count; i-- > 0 && depth > 1;) {
        const struct open_call *call = &calls->all.items[i];
        bool is_kernels = kernel_owns(kernel, call->inside);
        if (is_kernels && !is_in_kernel)
            continue;
        if (is_in_kernel && !is_kernels)
            buffer_u64(out, PERF_CONTEXT_USER);
        is_in_kernel = is_kernels;
        buffer_u64(out, call->inside + is_kernels);
        depth--;
    }
}
