#include "perfdata/writer.h"

#include "base/file.h"
#include "perfdata/decode.h"
#include "perfdata/encode.h"
#include "perfdata/features.h"

#include <unistd.h>
#include <zstd.h>

#define FLUSH_BYTES ((size_t)256 << 10)
#define ATTR_ENTRY_BYTES (WRITTEN_ATTR_BYTES + 16)

struct writer {
    int fd;
    char *name;
    const struct recording *recording;
    struct buffer pending;
    uint64_t data_offset, data_size, file_size;
    uint64_t features[FEATURE_WORDS];
};

static struct error *write_at(struct writer *writer, uint64_t offset, const struct buffer *bytes)
{
    if (lseek(writer->fd, (off_t)offset, SEEK_SET) < 0 ||
        !file_write_all(writer->fd, bytes->bytes, bytes->size))
        return error_errno("cannot write %s", writer->name);
    writer->file_size = MAX(writer->file_size, offset + bytes->size);
    return NULL;
}

/* The file is: header, one id for each evsel, attrs, preamble, data, features, trailer. */
static void encode_header(const struct writer *writer, struct buffer *out)
{
    size_t evsels = writer->recording->evsels.count;
    buffer_u64(out, FILE_MAGIC);
    buffer_u64(out, FILE_HEADER_BYTES);
    buffer_u64(out, ATTR_ENTRY_BYTES);
    buffer_u64(out, FILE_HEADER_BYTES + 8 * evsels);
    buffer_u64(out, ATTR_ENTRY_BYTES * evsels);
    buffer_u64(out, writer->data_offset);
    buffer_u64(out, writer->data_size);
    buffer_repeat(out, 0, 16);
    buffer_append(out, writer->features, sizeof writer->features);
}

static struct error *write_header(struct writer *writer)
{
    SCOPED(buffer) header = {0};
    encode_header(writer, &header);
    return write_at(writer, 0, &header);
}

/* perf refuses a tracepoint whose format it lacks, and finds formats only in a finished file. */
static struct perf_event_attr attr_for_perf(const struct recording *recording,
                                            const struct evsel *evsel, bool is_finished)
{
    struct perf_event_attr attr = evsel->attr;
    if (attr.type == PERF_TYPE_TRACEPOINT &&
        !(is_finished && tracing_data_format(&recording->tracing, attr.config))) {
        attr.type = PERF_TYPE_SOFTWARE;
        attr.config |= WRITTEN_TRACEPOINT;
    }
    return attr;
}

static void encode_evsels(const struct recording *recording, bool is_finished, struct buffer *out)
{
    VEC_FOR(evsel, &recording->evsels)
        buffer_u64(out, evsel_written_id(*evsel));
    VEC_FOR(evsel, &recording->evsels) {
        struct perf_event_attr attr = attr_for_perf(recording, *evsel, is_finished);
        attr_encode(&attr, out);
        buffer_u64(out, FILE_HEADER_BYTES + 8 * (*evsel)->index);
        buffer_u64(out, 8);
    }
}

static void add_entry(const struct recording *recording, uint64_t feature, struct buffer *out)
{
    SCOPED(buffer) section = {0};
    if (!feature_encode(recording, feature, &section))
        return;
    buffer_align(&section, 0);
    buffer_u64(out, feature);
    buffer_u64(out, section.size);
    buffer_append(out, section.bytes, section.size);
}

struct error *writer_open(int fd, const char *name, const struct recording *recording,
                          struct writer **out)
{
    OWNED(writer) *writer = NEW(struct writer);
    *writer = (struct writer){.fd = fd, .name = string_copy(name), .recording = recording};
    SCOPED(buffer) start = {0};
    encode_evsels(recording, false, &start);
    buffer_u64(&start, ENTRIES_MAGIC);
    add_entry(recording, FEATURE_MEMPROF_VERSION, &start);
    add_entry(recording, FEATURE_MEMPROF_SOURCES, &start);
    for (unsigned feature = 0; feature < FEATURE_BITS; feature++)
        add_entry(recording, feature, &start);
    writer->data_offset = FILE_HEADER_BYTES + start.size;
    TRY(write_header(writer));
    TRY(write_at(writer, FILE_HEADER_BYTES, &start));
    *out = TAKE(writer);
    return NULL;
}

void writer_free(struct writer *writer)
{
    if (!writer)
        return;
    buffer_clear(&writer->pending);
    free(writer->name);
    free(writer);
}

struct error *writer_add(struct writer *writer, const struct record *record)
{
    record_encode(writer->recording, record, &writer->pending);
    return writer->pending.size < FLUSH_BYTES ? NULL : writer_flush(writer);
}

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

/* A COMPRESSED record holds one zstd frame of whole records, so a file that is cut loses only the
 * frame that the cut goes through. Records that would not shrink stay as they are. */
static void append_compressed(ZSTD_CCtx *zstd, struct span records, struct buffer *out)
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

static void compress_pending(struct writer *writer)
{
    SCOPED(buffer) records = writer->pending;
    writer->pending = (struct buffer){0};
    ZSTD_CCtx *zstd = ZSTD_createCCtx();
    if (!zstd)
        abort();
    ZSTD_CCtx_setParameter(zstd, ZSTD_c_compressionLevel,
                           (int)writer->recording->compression_level);
    ZSTD_CCtx_setParameter(zstd, ZSTD_c_checksumFlag, 1);
    struct cursor in = cursor_over((struct span){records.bytes, records.size}, false);
    while (in.left)
        append_compressed(zstd, take_whole_records(&in), &writer->pending);
    ZSTD_freeCCtx(zstd);
}

static struct error *write_round(struct writer *writer)
{
    if (writer->recording->compression_level)
        compress_pending(writer);
    record_encode_round_end(&writer->pending);
    TRY(write_at(writer, writer->data_offset + writer->data_size, &writer->pending));
    writer->data_size += writer->pending.size;
    writer->pending.size = 0;
    return write_header(writer);
}

struct error *writer_flush(struct writer *writer)
{
    return writer->pending.size ? write_round(writer) : NULL;
}

static void encode_trailer(const struct recording *recording, struct buffer *out)
{
    SCOPED(buffer) entries = {0};
    add_entry(recording, FEATURE_MEMPROF_ESTIMATES, &entries);
    add_entry(recording, FEATURE_MEMPROF_LADDER, &entries);
    add_entry(recording, FEATURE_MEMPROF_WATCHED_WRITES, &entries);
    add_entry(recording, FEATURE_MEMPROF_NOTES, &entries);
    add_entry(recording, FEATURE_MEMPROF_JIT_MAPS, &entries);
    add_entry(recording, FEATURE_MEMPROF_SIGHTINGS, &entries);
    add_entry(recording, FEATURE_MEMPROF_RUNNING, &entries);
    if (entries.size)
        buffer_u64(out, ENTRIES_MAGIC);
    buffer_append(out, entries.bytes, entries.size);
}

struct error *writer_finish(struct writer *writer)
{
    /* perf takes a file with no data at all for an unfinished one. */
    TRY(write_round(writer));

    SCOPED(buffer) sections = {0};
    OWNED_VEC VEC(size_t) ends = {0};
    uint64_t features[FEATURE_WORDS] = {0};
    for (unsigned feature = 0; feature < FEATURE_BITS; feature++) {
        size_t start = sections.size;
        if (feature_encode(writer->recording, feature, &sections)) {
            features[feature / 64] |= UINT64_C(1) << feature % 64;
            vec_push(&ends, sections.size);
        } else {
            sections.size = start;
        }
    }
    SCOPED(buffer) tail = {0};
    uint64_t data_end = writer->data_offset + writer->data_size;
    for (size_t i = 0, start = 0; i < ends.count; start = ends.items[i++]) {
        buffer_u64(&tail, data_end + 16 * ends.count + start);
        buffer_u64(&tail, ends.items[i] - start);
    }
    buffer_append(&tail, sections.bytes, sections.size);
    encode_trailer(writer->recording, &tail);
    TRY(write_at(writer, data_end, &tail));
    memcpy(writer->features, features, sizeof features);
    SCOPED(buffer) start = {0};
    encode_header(writer, &start);
    encode_evsels(writer->recording, true, &start);
    return write_at(writer, 0, &start);
}

uint64_t writer_size(const struct writer *writer)
{
    return writer->file_size;
}
