#include "perfdata/compress.h"

#include "perfdata/decode.h"
#include "perfdata/format.h"

#include <zstd.h>

static struct span take_whole_records(struct cursor *in)
{
    size_t size = 0;
    for (struct cursor rest = *in; rest.left;) {
        struct cursor ahead = rest;
        size_t next = cursor_span(&rest, record_header_read(&ahead).size).size;
        if (size + next > MAX_UNPACKED_BYTES)
            break;
        size += next;
    }
    return cursor_span(in, size);
}

static void pack(ZSTD_CCtx *zstd, struct span records, struct buffer *out)
{
    size_t room = MIN(records.size, MAX_RECORD_BYTES);
    uint8_t *record = buffer_room(out, room);
    size_t size = ZSTD_compress2(zstd, record + RECORD_HEADER_BYTES, room - RECORD_HEADER_BYTES,
                                 records.bytes, records.size);
    if (ZSTD_isError(size)) {
        buffer_append(out, records.bytes, records.size);
        return;
    }
    struct perf_event_header header = {PERF_RECORD_COMPRESSED, 0, (uint16_t)(sizeof header + size)};
    memcpy(record, &header, sizeof header);
    out->size += header.size;
}

void compress_records(struct span records, int level, struct buffer *out)
{
    ZSTD_CCtx *zstd = ZSTD_createCCtx();
    if (!zstd)
        abort();
    ZSTD_CCtx_setParameter(zstd, ZSTD_c_compressionLevel, level);
    ZSTD_CCtx_setParameter(zstd, ZSTD_c_checksumFlag, 1);
    for (struct cursor in = cursor_over(records, false); in.left;)
        pack(zstd, take_whole_records(&in), out);
    ZSTD_freeCCtx(zstd);
}
