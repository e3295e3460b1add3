#include "perfdata/trailer.h"

#define ESTIMATE_BYTES 88
#define PS_PER_NS 1000.0

static struct scoped_estimate read_estimate(struct cursor *in)
{
    struct scoped_estimate scoped = {0};
    struct estimate *estimate = &scoped.estimate;
    scoped.ip = cursor_u64(in);
    scoped.pid = cursor_u32(in);
    unsigned method = cursor_u8(in), pattern = cursor_u8(in);
    cursor_u16(in);
    for (unsigned axis = 0; axis < AXIS_COUNT; axis++) {
        scoped.scope[axis].first = cursor_u64(in);
        scoped.scope[axis].last = cursor_u64(in);
    }
    uint64_t latency_ps = cursor_u64(in);
    estimate->stride = (int64_t)cursor_u64(in);
    estimate->footprint = cursor_u64(in);
    estimate->pattern = pattern < PATTERN_COUNT ? pattern : PATTERN_UNKNOWN;
    estimate->method = method < LATENCY_METHOD_COUNT && latency_ps ? method : LATENCY_UNKNOWN;
    estimate->latency_ns = estimate->method ? (double)latency_ps / PS_PER_NS : 0;
    return scoped;
}

void trailer_decode_estimates(struct recording *recording, struct cursor *in)
{
    uint32_t count = cursor_u32(in), size = cursor_u32(in);
    in->overrun |= size < ESTIMATE_BYTES;
    if (in->overrun)
        return;
    struct cursor all = cursor_over(cursor_array(in, count, size), in->swap);
    while (all.left) {
        struct cursor one = cursor_over(cursor_span(&all, size), in->swap);
        vec_push(&recording->estimates.all, read_estimate(&one));
    }
    estimates_sort(&recording->estimates);
}

bool trailer_encode_estimates(const struct recording *recording, struct buffer *out)
{
    buffer_u32(out, (uint32_t)recording->estimates.all.count);
    buffer_u32(out, ESTIMATE_BYTES);
    VEC_FOR(scoped, &recording->estimates.all) {
        const struct estimate *estimate = &scoped->estimate;
        buffer_u64(out, scoped->ip);
        buffer_u32(out, scoped->pid);
        buffer_u8(out, estimate->method);
        buffer_u8(out, estimate->pattern);
        buffer_u16(out, 0);
        for (unsigned axis = 0; axis < AXIS_COUNT; axis++) {
            buffer_u64(out, scoped->scope[axis].first);
            buffer_u64(out, scoped->scope[axis].last);
        }
        buffer_u64(out, (uint64_t)(estimate->latency_ns * PS_PER_NS + 0.5));
        buffer_u64(out, (uint64_t)estimate->stride);
        buffer_u64(out, estimate->footprint);
    }
    return recording->estimates.all.count != 0;
}
