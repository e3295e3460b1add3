/* Any bytes as a sample's RAW payload. What decodes must survive being written and read again. */
#include "fuzz.h"
#include "perfdata/payload.h"
#include "sample/call_stack.h"
#include "sample/heap_protocol.h"

/* False if the payload is malformed, or holds more frames than a recorder writes. */
static bool rewrite(const struct buffer *payload, struct buffer *out)
{
    OWNED_MEMORY uint8_t *exact = duplicate(payload->bytes, payload->size);
    struct sample sample = {0};
    if (!payload_decode((struct span){exact, payload->size}, &sample))
        return false;
    struct frame_list storage = {0};
    call_stack_unpack(&sample.calls, &storage);
    uint64_t callers[HEAP_MAX_CALLERS];
    block_callers_unpack(&sample.block, callers, HEAP_MAX_CALLERS);
    bool fits = sample.calls.count <= MAX_FRAMES;
    if (fits)
        payload_encode(&sample, out);
    vec_clear(&storage.frames);
    return fits;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    SCOPED(buffer) given = {0};
    SCOPED(buffer) first = {0};
    SCOPED(buffer) second = {0};
    buffer_puts(&given, "mprf");
    buffer_append(&given, bytes, size);
    if (!rewrite(&given, &first))
        return 0;
    if (!rewrite(&first, &second) || second.size != first.size ||
        memcmp(first.bytes, second.bytes, first.size) != 0)
        abort();
    return 0;
}
