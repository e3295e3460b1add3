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

void call_stack_unpack(struct call_stack *calls, struct frame_list *storage)
{
    struct cursor in = cursor_over(calls->packed, false);
    struct frame frame = {0};
    vec_reserve(&storage->frames, MAX_FRAMES);
    struct frame *frames = storage->frames.items;
    uint32_t count = 0;
    while (in.left && count < MAX_FRAMES) {
        frame.is_interrupted = cursor_u8(&in) & 1;
        frame.pc = unpack_difference(&in, frame.pc);
        frame.sp = unpack_difference(&in, frame.cfa);
        frame.cfa = unpack_difference(&in, frame.sp);
        frame.fp = unpack_difference(&in, frame.fp);
        if (!in.overrun)
            frames[count++] = frame;
    }
    calls->frames = frames;
    calls->count = count;
    if ((in.overrun || in.left) && calls->status == STACK_COMPLETE)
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
