#include "perfdata/stream.h"

#include "perfdata/decode.h"
#include "perfdata/format.h"

#include <inttypes.h>
#include <zstd.h>

/* Unpacked at a time, so that memory does not grow with the ratio of compression. */
#define UNPACK_BYTES ((size_t)128 << 10)

struct stream {
    struct input *input;
    struct data_extent extent;
    bool swapped, has_ended;
    uint64_t trailing; /* bytes after the last record that its size leaves out */

    /* All compressed records form one zstd stream, and a record inside may straddle two. */
    ZSTD_DCtx *zstd;
    ZSTD_inBuffer packed; /* in the input's window */
    uint64_t packed_at;
    bool may_hold_more; /* zstd filled all the room that it had */
    struct buffer unpacked;
    size_t taken;
};

struct stream *stream_new(struct input *input, struct data_extent extent, bool swapped)
{
    struct stream *stream = NEW(struct stream);
    *stream = (struct stream){.input = input, .extent = extent, .swapped = swapped};
    return stream;
}

void stream_free(struct stream *stream)
{
    if (!stream)
        return;
    ZSTD_freeDCtx(stream->zstd);
    buffer_clear(&stream->unpacked);
    input_free(stream->input);
    free(stream);
}

static void end_early(struct stream *stream, const char *state, uint64_t at)
{
    warning("%s is %s at byte %" PRIu64 "; the samples before that are shown", stream->input->name,
            state, at);
    stream->has_ended = true;
}

static void end_in_full(struct stream *stream)
{
    stream->has_ended = true;
    if (stream->extent.is_unfinished)
        warning("%s is unfinished: its recorder was stopped, or is still running",
                stream->input->name);
    else if (stream->taken < stream->unpacked.size)
        end_early(stream, "cut short", stream->input->position);
}

static void unpack(struct stream *stream)
{
    buffer_consume(&stream->unpacked, stream->taken);
    stream->taken = 0;
    ZSTD_outBuffer room = {buffer_room(&stream->unpacked, UNPACK_BYTES), UNPACK_BYTES, 0};
    if (ZSTD_isError(ZSTD_decompressStream(stream->zstd, &room, &stream->packed)))
        end_early(stream, "corrupt", stream->packed_at);
    stream->unpacked.size += room.pos;
    stream->may_hold_more = room.pos == room.size;
}

/* Empty if the compressed records so far hold no further whole one. */
static struct span next_unpacked(struct stream *stream)
{
    while (!stream->has_ended) {
        struct cursor in =
            cursor_over((struct span){stream->unpacked.bytes, stream->unpacked.size}, false);
        cursor_span(&in, stream->taken);
        struct cursor ahead = cursor_over((struct span){in.next, in.left}, stream->swapped);
        size_t size = record_header_read(&ahead).size;
        if (!ahead.overrun && size < RECORD_HEADER_BYTES) {
            end_early(stream, "corrupt", stream->packed_at);
        } else if (!ahead.overrun && size <= in.left) {
            stream->taken += size;
            return cursor_span(&in, size);
        } else if (stream->packed.pos < stream->packed.size || stream->may_hold_more) {
            unpack(stream);
        } else {
            break;
        }
    }
    return (struct span){0};
}

static void start_unpacking(struct stream *stream, struct record_header header, struct cursor body)
{
    stream->packed_at = stream->input->position - header.size;
    uint64_t size = header.type == RECORD_COMPRESSED2 ? cursor_u64(&body) : body.left;
    struct span packed = cursor_span(&body, size);
    stream->packed = (ZSTD_inBuffer){packed.bytes, packed.size, 0};
    if (!stream->zstd)
        stream->zstd = ZSTD_createDCtx();
    if (!stream->zstd)
        abort();
    if (body.overrun)
        end_early(stream, "corrupt", stream->packed_at);
}

/* Leaves `record` empty if the stream ends. */
static struct error *next_stored(struct stream *stream, struct span *record)
{
    struct input *input = stream->input;
    if (stream->trailing)
        TRY(input_skip(input, stream->trailing));
    stream->trailing = 0;
    struct span bytes;
    TRY(input_peek(input, RECORD_HEADER_BYTES, &bytes));
    if (input->position >= stream->extent.end ||
        (!bytes.size && stream->extent.end == UINT64_MAX)) {
        end_in_full(stream);
        return NULL;
    }
    struct cursor in = cursor_over(bytes, stream->swapped);
    size_t size = record_header_read(&in).size;
    if (size > bytes.size)
        TRY(input_peek(input, size, &bytes));
    if (in.overrun || size > bytes.size) {
        end_early(stream, "cut short", input->position + bytes.size);
    } else if (size < RECORD_HEADER_BYTES) {
        end_early(stream, "corrupt", input->position);
    } else {
        input_consume(input, size);
        *record = (struct span){bytes.bytes, size};
    }
    return NULL;
}

struct error *stream_next(struct stream *stream, struct span *record)
{
    for (;;) {
        *record = stream->zstd ? next_unpacked(stream) : (struct span){0};
        if (record->size || stream->has_ended)
            return NULL;
        TRY(next_stored(stream, record));
        struct cursor in = cursor_over(*record, stream->swapped);
        struct record_header header = record_header_read(&in);
        if (header.type == RECORD_AUXTRACE)
            stream->trailing = cursor_u64(&in);
        else if (header.type == RECORD_TRACING_DATA)
            stream->trailing = cursor_u32(&in);
        if (header.type != RECORD_COMPRESSED && header.type != RECORD_COMPRESSED2)
            return NULL;
        start_unpacking(stream, header, in);
    }
}
