#include "perfdata/callchain.h"

#include "perfdata/decode.h"

/* Newer than the kernel headers that memprof may be built with. */
#define RECORD_CALLCHAIN_DEFERRED 22
#define CONTEXT_USER_DEFERRED ((uint64_t)-640)
/* That marker and the cookie end a chain. */
#define DEFERRAL_BYTES 16

bool callchain_is_deferred(struct span chain, bool swapped, uint64_t *cookie)
{
    if (chain.size < DEFERRAL_BYTES)
        return false;
    struct cursor in = cursor_over(chain, swapped);
    cursor_span(&in, chain.size - DEFERRAL_BYTES);
    bool is_deferred = cursor_u64(&in) == CONTEXT_USER_DEFERRED;
    *cookie = cursor_u64(&in);
    return is_deferred;
}

bool callchain_in_record(struct span record, bool swapped, uint64_t cookie, struct span *frames)
{
    struct cursor in = cursor_over(record, swapped);
    if (record_header_read(&in).type != RECORD_CALLCHAIN_DEFERRED || cursor_u64(&in) != cookie)
        return false;
    *frames = cursor_array(&in, cursor_u64(&in), 8);
    return true;
}

static void append_words(struct buffer *out, struct span words, bool swapped)
{
    for (struct cursor in = cursor_over(words, swapped); in.left;)
        buffer_u64(out, cursor_u64(&in));
}

struct span callchain_rewrite(struct span chain, struct span deferred, bool swapped,
                              struct buffer *storage)
{
    storage->size = 0;
    append_words(storage, chain, swapped);
    if (deferred.size) {
        storage->size -= DEFERRAL_BYTES;
        buffer_u64(storage, PERF_CONTEXT_USER);
        append_words(storage, deferred, swapped);
    }
    return (struct span){storage->bytes, storage->size};
}
