#include "present/export/protobuf.h"

#include <unistd.h>
#include <zlib.h>

#define GZIP_WINDOW_BITS (16 + MAX_WBITS)
#define GZIP_STEP_BYTES 65536
#define START_BYTES 4096

enum wire_type {
    WIRE_VARINT = 0,
    WIRE_BYTES = 2,
};

void protobuf_varint(struct buffer *out, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        buffer_u8(out, (uint8_t)(value | 0x80));
    buffer_u8(out, (uint8_t)value);
}

void protobuf_number(struct buffer *message, unsigned field, uint64_t value)
{
    protobuf_varint(message, field << 3 | WIRE_VARINT);
    protobuf_varint(message, value);
}

void protobuf_move_bytes(struct buffer *message, unsigned field, struct buffer *content)
{
    protobuf_varint(message, field << 3 | WIRE_BYTES);
    protobuf_varint(message, content->size);
    buffer_append(message, content->bytes, content->size);
    content->size = 0;
}

void protobuf_gzip(struct buffer *out, const struct buffer *message)
{
    z_stream stream = {.next_in = message->bytes};
    if (deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW_BITS, MAX_MEM_LEVEL,
                     Z_DEFAULT_STRATEGY) != Z_OK)
        abort();
    for (int status = Z_OK; status != Z_STREAM_END;) {
        size_t left = message->size - stream.total_in;
        stream.avail_in = (uInt)MIN(left, GZIP_STEP_BYTES);
        stream.next_out = buffer_room(out, GZIP_STEP_BYTES);
        stream.avail_out = GZIP_STEP_BYTES;
        status = deflate(&stream, left > GZIP_STEP_BYTES ? Z_NO_FLUSH : Z_FINISH);
        out->size += GZIP_STEP_BYTES - stream.avail_out;
    }
    deflateEnd(&stream);
}

void protobuf_gunzip_start(struct buffer *out, int fd)
{
    uint8_t packed[START_BYTES];
    ssize_t size = read(fd, packed, sizeof packed);
    z_stream stream = {.next_in = packed,
                       .avail_in = (uInt)MAX(size, 0),
                       .next_out = buffer_room(out, START_BYTES),
                       .avail_out = START_BYTES};
    if (inflateInit2(&stream, GZIP_WINDOW_BITS) != Z_OK)
        abort();
    inflate(&stream, Z_SYNC_FLUSH);
    out->size += stream.total_out;
    inflateEnd(&stream);
}
