#include "perfdata/stream.h"

#include "base/table.h"
#include "perfdata/decode.h"
#include "perfdata/format.h"
#include "perfdata/read_ahead.h"
#include "perfdata/simpleperf.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <zstd.h>

/* Unpacked at a time, so that memory does not grow with the ratio of compression. */
#define UNPACK_BYTES ((size_t)128 << 10)

/* A shorter file is read before a thread would pay. */
#define LEAST_BYTES_FOR_THREAD ((uint64_t)256 << 10)

/* Stack dumps of a tight loop shrink by a factor of 2000, but each record's time takes a byte. */
#define MAX_COMPRESSION_RATIO 10000
#define MAX_RECORDS_PER_BYTE 4
/* Added to the compressed size in both limits, so that no small file reaches them. */
#define PACKED_ALLOWANCE ((uint64_t)256 << 10)
/* Neither the kernel nor perf is near this. */
#define MAX_RECORD_TYPE 255
/* After damage, reading resumes where so many plausible records follow one another. */
#define RECORDS_TO_RESUME 4
#define RESUME_WINDOW_BYTES ((size_t)RECORDS_TO_RESUME << 16)

struct stream {
    struct input *input;
    struct data_extent extent;
    bool swapped, has_ended;
    uint64_t first_damage, damaged_bytes;
    uint64_t trailing;             /* bytes after the last record that its size leaves out */
    struct span unpacked_trailing; /* those, if the record was compressed */

    /* perf's compressed records form one zstd stream, and a record inside may straddle two. */
    ZSTD_DCtx *zstd;
    ZSTD_inBuffer packed; /* in the input's window */
    uint64_t packed_at, packed_total, unpacked_total, unpacked_records;
    bool may_hold_more; /* zstd filled all the room that it had */
    struct buffer unpacked;
    size_t taken;
    uint64_t samples, sample_step;

    /* With a thread, the members above are its own. */
    struct read_ahead *ahead;
    struct buffer batch;
    size_t taken_from_batch;
    _Atomic uint64_t position;
};

struct stream *stream_new(struct input *input, struct data_extent extent, bool swapped)
{
    struct stream *stream = NEW(struct stream);
    *stream =
        (struct stream){.input = input, .extent = extent, .swapped = swapped, .sample_step = 1};
    return stream;
}

void stream_free(struct stream *stream)
{
    if (!stream)
        return;
    read_ahead_free(stream->ahead);
    buffer_clear(&stream->batch);
    ZSTD_freeDCtx(stream->zstd);
    buffer_clear(&stream->unpacked);
    input_free(stream->input);
    free(stream);
}

void stream_thin_out(struct stream *stream, uint64_t sample_step)
{
    stream->sample_step = sample_step;
}

static void end(struct stream *stream)
{
    stream->has_ended = true;
    if (stream->damaged_bytes)
        INPUT_WARN(stream->input,
                   "%s is corrupt at byte %" PRIu64 "; %" PRIu64 " bytes were skipped",
                   stream->input->name, stream->first_damage, stream->damaged_bytes);
}

static void end_early(struct stream *stream, const char *state, uint64_t at)
{
    end(stream);
    INPUT_WARN(stream->input, "%s is %s at byte %" PRIu64 "; the samples before that are shown",
               stream->input->name, state, at);
}

static void end_in_full(struct stream *stream)
{
    if (!stream->extent.is_unfinished && stream->taken < stream->unpacked.size) {
        end_early(stream, "cut short", stream->input->position);
        return;
    }
    end(stream);
    if (stream->extent.is_unfinished)
        INPUT_WARN(stream->input, "%s is unfinished: its recorder was stopped, or is still running",
                   stream->input->name);
}

static bool is_possible(struct record_header header)
{
    bool is_known =
        header.type && (header.type <= MAX_RECORD_TYPE || record_is_of_simpleperf(header));
    size_t size = record_size(header);
    return is_known && size >= RECORD_HEADER_BYTES && size <= MAX_SIMPLEPERF_RECORD_BYTES;
}

static bool is_overcompressed(const struct stream *stream)
{
    uint64_t packed = stream->packed_total + PACKED_ALLOWANCE;
    return stream->unpacked_total > MAX_COMPRESSION_RATIO * packed ||
           stream->unpacked_records > MAX_RECORDS_PER_BYTE * packed;
}

static void count_damage(struct stream *stream, uint64_t at, uint64_t bytes)
{
    if (!stream->damaged_bytes)
        stream->first_damage = at;
    stream->damaged_bytes += bytes;
}

/* In one stream, all that follows depends on the damaged part. */
static void drop_packed(struct stream *stream)
{
    if (!stream->extent.has_whole_frames) {
        end_early(stream, "corrupt", stream->packed_at);
        return;
    }
    count_damage(stream, stream->packed_at, RECORD_HEADER_BYTES + stream->packed.size);
    ZSTD_DCtx_reset(stream->zstd, ZSTD_reset_session_only);
    stream->packed.pos = stream->packed.size;
    stream->unpacked.size = stream->taken = 0;
    stream->may_hold_more = false;
}

static void unpack(struct stream *stream)
{
    buffer_consume(&stream->unpacked, stream->taken);
    stream->taken = 0;
    ZSTD_outBuffer room = {buffer_room(&stream->unpacked, UNPACK_BYTES), UNPACK_BYTES, 0};
    size_t lacking = ZSTD_decompressStream(stream->zstd, &room, &stream->packed);
    if (ZSTD_isError(lacking) || (lacking && stream->extent.has_whole_frames)) {
        drop_packed(stream);
        return;
    }
    if (is_overcompressed(stream))
        end_early(stream, "compressed more than any real recording", stream->packed_at);
    stream->unpacked.size += room.pos;
    stream->unpacked_total += room.pos;
    stream->may_hold_more = room.pos == room.size;
}

static uint64_t trailing_size(struct record_header header, struct cursor body)
{
    if (header.type == PERF_RECORD_AUXTRACE)
        return cursor_u64(&body);
    bool has_formats =
        header.type == PERF_RECORD_HEADER_TRACING_DATA && !record_holds_tracing_data(header);
    return has_formats ? cursor_u32(&body) : 0;
}

/* Empty if the compressed records so far hold no further whole one. */
static struct span next_unpacked(struct stream *stream)
{
    while (!stream->has_ended) {
        struct cursor in =
            cursor_over((struct span){stream->unpacked.bytes, stream->unpacked.size}, false);
        cursor_span(&in, stream->taken);
        struct cursor ahead = cursor_over((struct span){in.next, in.left}, stream->swapped);
        struct record_header header = record_header_read(&ahead);
        size_t size = record_size(header);
        if (!ahead.overrun && !is_possible(header)) {
            drop_packed(stream);
        } else if (!ahead.overrun && size <= in.left &&
                   trailing_size(header, ahead) <= in.left - size) {
            struct span record = cursor_span(&in, size);
            stream->unpacked_trailing = cursor_span(&in, trailing_size(header, ahead));
            stream->taken += size + stream->unpacked_trailing.size;
            stream->unpacked_records++;
            return record;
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
    uint64_t size = header.type == PERF_RECORD_COMPRESSED2 ? cursor_u64(&body) : body.left;
    struct span packed = cursor_span(&body, size);
    stream->packed = (ZSTD_inBuffer){packed.bytes, packed.size, 0};
    stream->packed_total += packed.size;
    if (!stream->zstd)
        stream->zstd = ZSTD_createDCtx();
    if (!stream->zstd)
        abort();
    if (body.overrun)
        end_early(stream, "corrupt", stream->packed_at);
}

/* `bytes` end only where the data does, or beyond those records. */
static bool starts_with_records(struct span bytes, bool swapped)
{
    struct cursor in = cursor_over(bytes, swapped);
    for (int i = 0; i < RECORDS_TO_RESUME && in.left; i++) {
        struct record_header header = record_header_read(&in);
        struct cursor body = cursor_over((struct span){in.next, in.left}, false);
        bool is_frame =
            header.type == PERF_RECORD_COMPRESSED && cursor_u32(&body) == ZSTD_MAGICNUMBER;
        if (!is_possible(header) || (record_size(header) % RECORD_HEADER_BYTES && !is_frame))
            return false;
        cursor_span(&in, record_size(header) - RECORD_HEADER_BYTES);
    }
    return !in.overrun;
}

/* Skips to the next records, or to the end of the data. */
static struct error *skip_damage(struct stream *stream)
{
    struct input *input = stream->input;
    for (;;) {
        struct span bytes;
        TRY(input_peek(input, RESUME_WINDOW_BYTES, &bytes));
        bytes.size = MIN(bytes.size, stream->extent.end - input->position);
        if (starts_with_records(bytes, stream->swapped))
            return NULL;
        /* Compressed records are not aligned. */
        size_t step = MIN(bytes.size, stream->extent.has_whole_frames ? 1 : RECORD_HEADER_BYTES);
        count_damage(stream, input->position, step);
        input_consume(input, step);
    }
}

/* Leaves `record` empty if the stream ends, or if damage was skipped. */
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
    struct record_header header = record_header_read(&in);
    size_t size = record_size(header);
    if (!in.overrun && (!is_possible(header) || size > stream->extent.end - input->position)) {
        if (!stream->zstd || stream->extent.has_whole_frames)
            return skip_damage(stream);
        end_early(stream, "corrupt", input->position);
        return NULL;
    }
    if (size > bytes.size)
        TRY(input_peek(input, size, &bytes));
    if (in.overrun || size > bytes.size) {
        end_early(stream, "cut short", input->position + bytes.size);
    } else {
        input_consume(input, size);
        *record = (struct span){bytes.bytes, size};
    }
    return NULL;
}

static struct error *next_record(struct stream *stream, struct span *record)
{
    for (;;) {
        *record = stream->zstd ? next_unpacked(stream) : (struct span){0};
        if (record->size || stream->has_ended)
            return NULL;
        TRY(next_stored(stream, record));
        if (!record->size)
            continue;
        struct cursor in = cursor_over(*record, stream->swapped);
        struct record_header header = record_header_read(&in);
        stream->trailing = trailing_size(header, in);
        stream->unpacked_trailing = (struct span){0};
        if (header.type != PERF_RECORD_COMPRESSED && header.type != PERF_RECORD_COMPRESSED2)
            return NULL;
        start_unpacking(stream, header, in);
    }
}

static struct error *next_wanted(struct stream *stream, struct span *record)
{
    for (;;) {
        TRY(next_record(stream, record));
        struct cursor in = cursor_over(*record, stream->swapped);
        /* Every nth sample might always be the same thread's. */
        if (stream->sample_step == 1 || record_header_read(&in).type != PERF_RECORD_SAMPLE ||
            (stream->samples++ * HASH_MULTIPLIER >> 32) % stream->sample_step == 0)
            return NULL;
    }
}

static struct error *fill_batch(void *context, struct buffer *batch)
{
    struct stream *stream = context;
    for (struct span record = {.size = 1}; record.size && batch->size < UNPACK_BYTES;) {
        TRY(next_wanted(stream, &record));
        buffer_append(batch, record.bytes, record.size);
    }
    stream->position = stream->input->position;
    return NULL;
}

/* memprof writes no trailing data, so a batch has none. */
static struct error *next_in_batch(struct stream *stream, struct span *record)
{
    if (!stream->ahead)
        TRY(read_ahead_start(fill_batch, stream, &stream->ahead));
    if (stream->taken_from_batch == stream->batch.size) {
        stream->taken_from_batch = 0;
        TRY(read_ahead_next(stream->ahead, &stream->batch));
    }
    struct cursor in =
        cursor_over((struct span){stream->batch.bytes, stream->batch.size}, stream->swapped);
    cursor_span(&in, stream->taken_from_batch);
    struct cursor ahead = in;
    *record = cursor_span(&in, record_size(record_header_read(&ahead)));
    stream->taken_from_batch += record->size;
    return NULL;
}

struct error *stream_next(struct stream *stream, struct span *record)
{
    bool is_long = stream->extent.has_whole_frames && stream->input->size >= LEAST_BYTES_FOR_THREAD;
    return is_long ? next_in_batch(stream, record) : next_wanted(stream, record);
}

struct error *stream_take_trailing(struct stream *stream, struct buffer *out)
{
    if (stream->ahead)
        return NULL;
    buffer_append(out, stream->unpacked_trailing.bytes, stream->unpacked_trailing.size);
    for (struct span part = {.size = 1}; stream->trailing && part.size;) {
        TRY(input_peek(stream->input, 1, &part));
        part.size = MIN(part.size, stream->trailing);
        buffer_append(out, part.bytes, part.size);
        input_consume(stream->input, part.size);
        stream->trailing -= part.size;
    }
    return NULL;
}

bool stream_locate_trailing(const struct stream *stream, uint64_t *position)
{
    if (stream->ahead)
        return false;
    *position = stream->input->position;
    return !stream->unpacked_trailing.size;
}

double stream_fraction_read(const struct stream *stream)
{
    const struct input *input = stream->input;
    uint64_t position = stream->ahead ? stream->position : input->position;
    return input->size ? (double)position / (double)input->size : 0;
}
