#include "auxtrace/stream.h"

#define MAX_PADDING 7
/* Two snapshots are taken to overlap only by so many bytes or more. */
#define LEAST_OVERLAP 16
/* Bounds the search in bytes that repeat. */
#define MAX_OVERLAP_TRIES 1024

void aux_stream_clear(struct aux_stream *stream)
{
    VEC_FOR(chunk, &stream->chunks)
        free(chunk->bytes);
    vec_clear(&stream->chunks);
    vec_clear(&stream->breaks);
    buffer_clear(&stream->loaded);
}

/* How many of its first bytes the later snapshot has from the end of the earlier one. */
static size_t overlap_of(const struct buffer *earlier, const struct buffer *later)
{
    size_t size = earlier->size;
    while (size && earlier->size - size < MAX_PADDING && !earlier->bytes[size - 1])
        size--;
    if (MIN(size, later->size) < LEAST_OVERLAP)
        return 0;
    const uint8_t *end = earlier->bytes + size, *at = end - MIN(size, later->size);
    for (int tries = 0; tries < MAX_OVERLAP_TRIES; tries++, at++) {
        at = memmem(at, (size_t)(end - at), later->bytes, LEAST_OVERLAP);
        if (!at)
            break;
        size_t shared = (size_t)(end - at), most = MIN(later->size, shared + earlier->size - size);
        if (memcmp(at, later->bytes, shared) != 0)
            continue;
        /* The zeros that end the earlier one need not be padding. */
        while (shared < most && !later->bytes[shared])
            shared++;
        return shared;
    }
    return 0;
}

/* Only the next chunk's offset tells padding from the trace's own zeros. */
static void drop_padding(const struct aux_stream *stream, struct buffer *bytes)
{
    if (stream->is_snapshot || stream->next_chunk == stream->chunks.count)
        return;
    uint64_t size = stream->chunks.items[stream->next_chunk].offset - stream->offset;
    if (size < bytes->size && bytes->size - size <= MAX_PADDING)
        bytes->size = size;
}

static struct error *load_chunk(struct aux_stream *stream, bool *is_continued)
{
    struct aux_chunk *chunk = &stream->chunks.items[stream->next_chunk++];
    SCOPED(buffer) earlier = stream->loaded;
    stream->loaded = (struct buffer){0};
    stream->taken = 0;
    if (chunk->bytes)
        stream->loaded = (struct buffer){TAKE(chunk->bytes), chunk->size, chunk->size};
    else if (chunk->size)
        TRY(input_read_at(stream->data->file, chunk->position, chunk->size, &stream->loaded));
    if (stream->is_snapshot) {
        stream->taken = overlap_of(&earlier, &stream->loaded);
        *is_continued = stream->taken;
    } else {
        *is_continued =
            earlier.size && stream->offset + earlier.size - chunk->offset <= MAX_PADDING;
    }
    stream->offset = chunk->offset;
    stream->reference = chunk->reference;
    drop_padding(stream, &stream->loaded);
    return NULL;
}

struct error *aux_stream_next(struct aux_stream *stream, struct aux_piece *out)
{
    *out = (struct aux_piece){.is_continued = true};
    while (stream->taken == stream->loaded.size) {
        if (stream->next_chunk == stream->chunks.count)
            return NULL;
        bool is_continued = false;
        TRY(load_chunk(stream, &is_continued));
        out->is_continued &= is_continued;
    }
    uint64_t offset = stream->offset + stream->taken;
    size_t size = stream->loaded.size - stream->taken;
    size_t passed = vec_count_up_to(&stream->breaks, offset);
    if (passed && stream->breaks.items[passed - 1] == offset)
        out->is_continued = false;
    if (passed < stream->breaks.count)
        size = MIN(size, stream->breaks.items[passed] - offset);
    out->bytes = (struct span){stream->loaded.bytes + stream->taken, size};
    out->offset = offset;
    out->reference = stream->reference;
    stream->taken += size;
    return NULL;
}
