#include "sample/call_stack.h"

#define VARINT_MORE 0x80U
#define VARINT_BITS 7

struct chain_parts callchain_split(const struct sample *sample)
{
    struct chain_parts parts = {0};
    struct span ignored = {0}, *part = sample->mode == MODE_KERNEL ? &parts.kernel : &parts.user;
    for (size_t i = 0; i < chain_length(sample->callchain); i++) {
        uint64_t word = chain_at(sample->callchain, i);
        if (word < (uint64_t)PERF_CONTEXT_MAX) {
            if (!part->size)
                part->bytes = sample->callchain.bytes + i * sizeof word;
            part->size += sizeof word;
            continue;
        }
        part = &ignored;
        if (word == (uint64_t)PERF_CONTEXT_KERNEL && !parts.kernel.size)
            part = &parts.kernel;
        else if (word == (uint64_t)PERF_CONTEXT_USER && !parts.user.size)
            part = &parts.user;
    }
    return parts;
}

const char *stack_status_name(enum stack_status status)
{
    static const char *const names[] = {[STACK_COMPLETE] = "complete",
                                        [STACK_TRUNCATED] = "truncated",
                                        [STACK_UNRELIABLE] = "unreliable"};
    return names[status];
}

static void pack_difference(struct buffer *out, uint64_t value, uint64_t base)
{
    uint64_t difference = value - base, bits = difference << 1 ^ -(difference >> 63);
    for (; bits >= VARINT_MORE; bits >>= VARINT_BITS)
        buffer_u8(out, (uint8_t)(bits | VARINT_MORE));
    buffer_u8(out, (uint8_t)bits);
}

static inline uint64_t unpack_difference(struct cursor *in, uint64_t base)
{
    uint64_t bits = cursor_u8(in);
    /* Every report unpacks every frame, and most differences take one byte. */
    if (bits & VARINT_MORE) {
        uint64_t byte = bits;
        bits &= ~(uint64_t)VARINT_MORE;
        for (unsigned shift = VARINT_BITS; byte & VARINT_MORE && shift < 64; shift += VARINT_BITS) {
            byte = cursor_u8(in);
            bits |= (byte & ~VARINT_MORE) << shift;
        }
    }
    return base + (bits >> 1 ^ -(bits & 1));
}

void call_stack_pack(const struct call_stack *calls, struct buffer *out)
{
    struct frame previous = {0};
    for (uint32_t i = 0; i < calls->count; i++) {
        const struct frame *frame = &calls->frames[i];
        buffer_u8(out, frame->is_interrupted);
        pack_difference(out, frame->pc, previous.pc);
        pack_difference(out, frame->sp, previous.cfa);
        pack_difference(out, frame->cfa, frame->sp);
        pack_difference(out, frame->fp, previous.fp);
        previous = *frame;
    }
}

void unpacked_stack_clear(struct unpacked_stack *stack)
{
    buffer_clear(&stack->packed);
    free(TAKE(stack->frames));
    free(TAKE(stack->bytes_after));
    stack->count = 0;
}

static size_t common_suffix(struct span a, const struct buffer *b)
{
    size_t size = 0, most = MIN(a.size, b->size), step = sizeof(uint64_t);
    while (size + step <= most &&
           memcmp(a.bytes + a.size - size - step, b->bytes + b->size - size - step, step) == 0)
        size += step;
    while (size < most && a.bytes[a.size - size - 1] == b->bytes[b->size - size - 1])
        size++;
    return size;
}

/* The same bytes give the same outer frames, if they follow a frame with the same values. */
static bool continues_alike(const struct frame *a, const struct frame *b)
{
    return a->pc == b->pc && a->cfa == b->cfa && a->fp == b->fp;
}

void call_stack_unpack(struct call_stack *calls, struct unpacked_stack *last)
{
    if (!last->frames) {
        last->frames = allocate(MAX_FRAMES, sizeof *last->frames);
        last->bytes_after = allocate(MAX_FRAMES, sizeof *last->bytes_after);
    }
    size_t shared_bytes = common_suffix(calls->packed, &last->packed);
    struct cursor in = cursor_over(calls->packed, false);
    struct frame inner[MAX_FRAMES], frame = {0};
    uint32_t bytes_after[MAX_FRAMES], count = 0, kept = 0;
    for (uint32_t old = MAX_FRAMES - last->count; in.left && count < MAX_FRAMES;) {
        frame.is_interrupted = cursor_u8(&in) & 1;
        frame.pc = unpack_difference(&in, frame.pc);
        frame.sp = unpack_difference(&in, frame.cfa);
        frame.cfa = unpack_difference(&in, frame.sp);
        frame.fp = unpack_difference(&in, frame.fp);
        if (in.overrun)
            break;
        inner[count] = frame;
        bytes_after[count++] = (uint32_t)in.left;
        if (in.left > shared_bytes)
            continue;
        while (old < MAX_FRAMES && last->bytes_after[old] > in.left)
            old++;
        if (old < MAX_FRAMES && count <= old + 1 && last->bytes_after[old] == in.left &&
            continues_alike(&last->frames[old], &frame)) {
            kept = MAX_FRAMES - old - 1;
            cursor_span(&in, in.left);
        }
    }
    uint32_t first = MAX_FRAMES - kept - count;
    memcpy(last->frames + first, inner, count * sizeof *inner);
    memcpy(last->bytes_after + first, bytes_after, count * sizeof *bytes_after);
    calls->frames = last->frames + first;
    calls->count = count + kept;
    bool is_whole = !in.overrun && !in.left;
    last->count = is_whole ? calls->count : 0;
    last->packed.size = 0;
    buffer_append(&last->packed, calls->packed.bytes, calls->packed.size);
    if (!is_whole && calls->status == STACK_COMPLETE)
        calls->status = STACK_TRUNCATED;
}

void block_callers_pack(const struct heap_block *block, struct buffer *out)
{
    for (uint32_t i = 0; i < block->caller_count; i++)
        pack_difference(out, block->callers[i], i ? block->callers[i - 1] : 0);
}

void block_callers_unpack(struct heap_block *block, uint64_t *storage, uint32_t capacity)
{
    struct cursor in = cursor_over(block->packed, false);
    uint32_t count = 0;
    for (uint64_t caller = 0; in.left && count < capacity; count += !in.overrun)
        storage[count] = caller = unpack_difference(&in, caller);
    block->callers = storage;
    block->caller_count = count;
}
