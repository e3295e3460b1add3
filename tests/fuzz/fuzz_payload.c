/* Any bytes as a sample's RAW payload. What decodes must survive being written and read again. */
#include "fuzz.h"
#include "perfdata/payload.h"
#include "sample/call_stack.h"
#include "sample/heap_protocol.h"

/* False if the payload is malformed, or holds more frames than a recorder writes. */
static bool rewrite(const struct buffer *payload, struct unpacked_stack *last, struct buffer *out)
{
    OWNED_MEMORY uint8_t *exact = duplicate(payload->bytes, payload->size);
    struct sample sample = {0};
    if (!payload_decode((struct span){exact, payload->size}, &sample))
        return false;
    call_stack_unpack(&sample.calls, last);
    uint64_t callers[HEAP_MAX_CALLERS];
    block_callers_unpack(&sample.block, callers, HEAP_MAX_CALLERS);
    bool fits = sample.calls.count <= MAX_FRAMES;
    if (fits)
        payload_encode(&sample, out);
    return fits;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    SCOPED(buffer) given = {0};
    SCOPED(buffer) first = {0};
    SCOPED(buffer) second = {0};
    SCOPED(unpacked_stack) last = {0};
    buffer_puts(&given, "mprf");
    buffer_append(&given, bytes, size);
    if (!rewrite(&given, &last, &first))
        return 0;
    if (!rewrite(&first, &last, &second) || second.size != first.size ||
        memcmp(first.bytes, second.bytes, first.size) != 0)
        abort();
    return 0;
}
