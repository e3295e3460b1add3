#include "perfdata/payload.h"

#include "sample/call_stack.h"

#define PAYLOAD_MAGIC 0x6672706dU /* "mprf" */
#define FIELD_HEADER_BYTES 4

/* doc/format.md lists them. No release has written 7, and a number is never given a new meaning. */
enum tag {
    TAG_PADDING = 0,
    TAG_ACCESS = 1,
    TAG_REGISTERS = 2,
    TAG_BASE = 3,
    TAG_TLS = 4,
    TAG_FRAMES = 5,
    TAG_FRAME_BYTES = 6, /* only read: they are the program's data */
    TAG_BLOCK = 8,
    TAG_PAGE_SIZE = 9,
    TAG_FRAME_WORDS = 10,
};

#define ACCESS_FLAG_IN_FRAME 1U
#define ACCESS_FLAG_FAILED_EXCHANGE 2U
#define BLOCK_FLAG_MAPPING 1U

static size_t field_begin(struct buffer *out, enum tag tag)
{
    buffer_u16(out, tag);
    buffer_u16(out, 0);
    return out->size;
}

static void field_end(struct buffer *out, size_t start)
{
    uint16_t size = (uint16_t)(out->size - start);
    memcpy(out->bytes + start - sizeof size, &size, sizeof size);
}

static void encode_access(const struct access *access, struct buffer *out)
{
    size_t start = field_begin(out, TAG_ACCESS);
    buffer_u8(out, access->status);
    buffer_u8(out, access->op);
    buffer_u8(out, access->method);
    buffer_u8(out, (access->is_in_frame ? ACCESS_FLAG_IN_FRAME : 0) |
                       (access->is_failed_exchange ? ACCESS_FLAG_FAILED_EXCHANGE : 0));
    buffer_u16(out, access->width);
    field_end(out, start);
    if (access->has_base_only) {
        start = field_begin(out, TAG_BASE);
        buffer_u64(out, access->base.start);
        buffer_u64(out, (uint64_t)access->base.displacement);
        buffer_u64(out, access->base.stride);
        field_end(out, start);
    }
    if (access->is_tls) {
        start = field_begin(out, TAG_TLS);
        buffer_u64(out, access->tls.module);
        buffer_u64(out, access->tls.offset);
        buffer_u8(out, access->tls.is_exact);
        field_end(out, start);
    }
}

static void encode_registers(const struct registers *registers, struct buffer *out)
{
    size_t start = field_begin(out, TAG_REGISTERS);
    buffer_u8(out, registers->state);
    buffer_u8(out, registers->is_32_bit);
    buffer_u64(out, registers->valid);
    for (unsigned number = 0; number < MAX_REGISTERS; number++) {
        if (registers_have(registers, number))
            buffer_u64(out, registers->values[number]);
    }
    field_end(out, start);
}

static void encode_calls(const struct sample *sample, struct buffer *out)
{
    const struct call_stack *calls = &sample->calls;
    size_t start = field_begin(out, TAG_FRAMES);
    buffer_u8(out, calls->status);
    call_stack_pack(calls, out);
    field_end(out, start);
    if (!sample->frame_words.size)
        return;
    start = field_begin(out, TAG_FRAME_WORDS);
    buffer_append(out, sample->frame_words.bytes, sample->frame_words.size);
    field_end(out, start);
}

static void encode_block(const struct heap_block *block, struct buffer *out)
{
    size_t start = field_begin(out, TAG_BLOCK);
    buffer_u64(out, block->id);
    buffer_u64(out, block->start);
    buffer_u64(out, block->size);
    buffer_u8(out, block->is_mapping ? BLOCK_FLAG_MAPPING : 0);
    block_callers_pack(block, out);
    field_end(out, start);
}

static void encode_page_size(uint64_t size, struct buffer *out)
{
    size_t start = field_begin(out, TAG_PAGE_SIZE);
    buffer_u8(out, (uint8_t)__builtin_ctzll(size));
    field_end(out, start);
}

void payload_encode(const struct sample *sample, struct buffer *out)
{
    size_t start = out->size;
    buffer_u32(out, PAYLOAD_MAGIC);
    encode_access(&sample->access, out);
    if (sample->registers.valid)
        encode_registers(&sample->registers, out);
    if (sample->calls.count || sample->calls.status != STACK_ABSENT)
        encode_calls(sample, out);
    if (sample->block.id)
        encode_block(&sample->block, out);
    if (sample->data_page_size)
        encode_page_size(sample->data_page_size, out);
    buffer_align(out, start - sizeof(uint32_t));
}

/* A number that a later release may define reads as the enum's "unknown". */
static unsigned read_enum(struct cursor *in, unsigned last)
{
    unsigned value = cursor_u8(in);
    return value <= last ? value : 0;
}

static void decode_access(struct cursor *in, struct access *access)
{
    access->status = read_enum(in, ACCESS_BINARY_MISSING);
    access->op = read_enum(in, OP_MODIFY);
    access->method = read_enum(in, ADDRESS_INFERRED);
    unsigned flags = cursor_u8(in);
    access->is_in_frame = flags & ACCESS_FLAG_IN_FRAME;
    access->is_failed_exchange = flags & ACCESS_FLAG_FAILED_EXCHANGE;
    access->width = cursor_u16(in);
}

static void decode_registers(struct cursor *in, struct registers *registers)
{
    registers->state = read_enum(in, REGISTERS_AFTER);
    registers->is_32_bit = cursor_u8(in);
    registers->valid = cursor_u64(in) & ((UINT64_C(1) << MAX_REGISTERS) - 1);
    for (uint64_t left = registers->valid; left; left &= left - 1)
        registers->values[__builtin_ctzll(left)] = cursor_u64(in);
}

static void decode_block(struct cursor *in, struct heap_block *block)
{
    block->id = cursor_u64(in);
    block->start = cursor_u64(in);
    block->size = cursor_u64(in);
    block->is_mapping = cursor_u8(in) & BLOCK_FLAG_MAPPING;
    block->packed = cursor_span(in, in->left);
}

static void decode_field(unsigned tag, struct cursor *in, struct sample *sample)
{
    struct access *access = &sample->access;
    switch (tag) {
    case TAG_ACCESS:
        decode_access(in, access);
        break;
    case TAG_REGISTERS:
        decode_registers(in, &sample->registers);
        break;
    case TAG_FRAMES:
        sample->calls.status = read_enum(in, STACK_UNRELIABLE);
        sample->calls.packed = cursor_span(in, in->left);
        break;
    case TAG_FRAME_BYTES:
        if (!sample->stack.size)
            sample->stack = cursor_span(in, in->left);
        break;
    case TAG_FRAME_WORDS:
        sample->frame_words = cursor_span(in, in->left);
        break;
    case TAG_BLOCK:
        decode_block(in, &sample->block);
        break;
    case TAG_PAGE_SIZE:
        sample->data_page_size = UINT64_C(1) << cursor_u8(in) % 64;
        break;
    case TAG_BASE:
        access->has_base_only = true;
        access->base.start = cursor_u64(in);
        access->base.displacement = (int64_t)cursor_u64(in);
        access->base.stride = cursor_u64(in);
        break;
    case TAG_TLS:
        access->is_tls = true;
        access->tls.module = cursor_u64(in);
        access->tls.offset = cursor_u64(in);
        access->tls.is_exact = cursor_u8(in);
        break;
    default:
        break;
    }
}

bool payload_decode(struct span bytes, struct sample *sample)
{
    struct cursor in = cursor_over(bytes, false);
    if (cursor_u32(&in) != PAYLOAD_MAGIC)
        return true;
    sample->is_complete = true;
    while (in.left >= FIELD_HEADER_BYTES) {
        unsigned tag = cursor_u16(&in);
        struct cursor field = cursor_over(cursor_span(&in, cursor_u16(&in)), false);
        decode_field(tag, &field, sample);
        if (field.overrun)
            return false;
    }
    return !in.overrun;
}

/* perf reads a tracepoint's fields from the start, and passes over what follows them. */
void raw_encode(const struct sample *sample, struct buffer *out)
{
    if (!sample->trace.size) {
        payload_encode(sample, out);
        return;
    }
    size_t start = out->size;
    buffer_append(out, sample->trace.bytes, sample->trace.size);
    buffer_align(out, start - sizeof(uint32_t));
    uint32_t record_size = (uint32_t)(out->size - start);
    payload_encode(sample, out);
    buffer_u32(out, record_size);
}

/* No tracepoint's record starts as a payload does, but the traced program may choose its end. */
bool raw_decode(struct span bytes, bool is_own, struct sample *sample)
{
    struct cursor in = cursor_over(bytes, false), ahead = in;
    if (!sample->evsel->is_tracepoint || cursor_u32(&ahead) == PAYLOAD_MAGIC)
        return payload_decode(bytes, sample);
    if (!is_own) {
        sample->trace = bytes;
        return true;
    }
    struct cursor parts = cursor_over(cursor_span(&in, in.left - sizeof(uint32_t)), false);
    sample->trace = cursor_span(&parts, cursor_u32(&in));
    return !in.overrun && !parts.overrun && payload_decode(cursor_span(&parts, parts.left), sample);
}
