#include "perfdata/reader.h"

#include "base/text.h"
#include "perfdata/decode.h"
#include "perfdata/format.h"
#include "perfdata/header_records.h"
#include "perfdata/order.h"
#include "perfdata/simpleperf.h"
#include "perfdata/stream.h"
#include "source/classify.h"

#include <dirent.h>
#include <inttypes.h>
#include <libgen.h>
#include <sys/stat.h>
#include <unistd.h>

/* No round ends before this many samples have come, and so many of each event classify it. */
#define FIRST_SAMPLES 4096
/* Read from one of a directory's files before turning to another. */
#define TURN_BYTES ((size_t)32 << 10)
/* A preview takes about this much of the samples. */
#define PREVIEW_BYTES ((uint64_t)8 << 20)
#define USUAL_COMPRESSION_RATIO 8
#define DIRECTORY_HEADER_FILE "data"
#define RING_FILE_PREFIX "data."

/** `perf record --threads` writes a directory: a file with the header, and one for each ring. */
struct part {
    struct stream *stream; /* NULL once it has ended */
    uint64_t latest;       /* time read so far */
};

struct reader {
    char *name;
    struct file_times times;
    int fd;                      /* borrowed */
    struct archive *archive;     /* or NULL */
    struct archive_writer *copy; /* borrowed, or NULL */
    struct recording *recording;
    VEC(struct part) parts;
    struct part first_records; /* read before the parts; its stream may be NULL */
    struct stream *preview;    /* or NULL */
    struct header_records header_records;
    struct aux_data aux;
    struct order *order;
    struct record_sink sink;
    uint64_t samples, malformed;
    size_t final_evsels;
    bool is_quiet;
};

static int is_ring_file(const struct dirent *entry)
{
    uint64_t number = 0;
    return text_starts_with(entry->d_name, RING_FILE_PREFIX) &&
           text_to_number(entry->d_name + strlen(RING_FILE_PREFIX), &number);
}

/* Takes over the input. */
static struct error *add_ring_file(struct reader *reader, struct input *input)
{
    struct data_extent whole = {.end = UINT64_MAX};
    OWNED_MEMORY char *number = string_format("%zu", reader->parts.count);
    struct part part = {.stream = stream_new(input, whole, reader->recording->swapped)};
    vec_push(&reader->parts, part);
    return archive_add_input(reader->copy, MEMBER_RING_FILE, number, input);
}

static struct error *open_ring_file(struct reader *reader, const char *directory, const char *name)
{
    OWNED_MEMORY char *path = string_format("%s/%s", directory, name);
    struct input *input = NULL;
    TRY(input_open(path, &input));
    return add_ring_file(reader, input);
}

static struct error *open_archived_ring_files(struct reader *reader)
{
    const struct member *member = NULL;
    for (size_t i = 0; (member = archive_member_at(reader->archive, i)); i++) {
        struct input *input = NULL;
        if (member->key.kind != MEMBER_RING_FILE)
            continue;
        TRY(archive_input(reader->archive, member, &input));
        TRY(add_ring_file(reader, input));
    }
    return NULL;
}

static struct error *open_ring_files(struct reader *reader, const char *header_path)
{
    OWNED_MEMORY char *copy = string_copy(header_path);
    const char *directory = dirname(copy);
    OWNED_MEMORY struct dirent **entries = NULL;
    int count = scandir(directory, &entries, is_ring_file, versionsort);
    if (count < 0)
        return error_errno("cannot list %s", directory);
    struct error *error = NULL;
    for (int i = 0; i < count; i++) {
        if (!error)
            error = open_ring_file(reader, directory, entries[i]->d_name);
        free(entries[i]);
    }
    return error;
}

/* The file, or the recording in it if it is an archive. */
static struct error *open_recording(struct reader *reader, const char *path, struct input **out)
{
    OWNED(input) *input = NULL;
    TRY(input_open(path, &input));
    TRY(archive_open(input, &reader->archive));
    if (reader->archive) {
        SCOPED(buffer) time = {0};
        archive_read(reader->archive, MEMBER_TIME, "", &time);
        struct cursor in = cursor_over((struct span){time.bytes, time.size}, false);
        reader->times.modified = cursor_u64(&in);
        return archive_input(reader->archive, archive_find(reader->archive, MEMBER_RECORDING, ""),
                             out);
    }
    reader->times = input->times;
    reader->fd = input->is_seekable ? input->fd : -1;
    if (reader->copy)
        TRY(input_make_seekable(input));
    *out = TAKE(input);
    return NULL;
}

static struct error *copy_recording(const struct reader *reader, struct input *input)
{
    const uint64_t *time = &reader->times.modified;
    archive_add(reader->copy, MEMBER_TIME, "", (struct span){(const uint8_t *)time, sizeof *time});
    return archive_add_input(reader->copy, MEMBER_RECORDING, "", input);
}

/* The input stands at the first record. */
static struct error *open_preview(struct reader *reader, const struct input *input,
                                  struct data_extent extent)
{
    if (!input->is_seekable || !reader->recording->format_version)
        return NULL;
    OWNED(input) *again = NULL;
    TRY(input_open_part(input, 0, input->size, &again));
    TRY(input_skip(again, input->position));
    again->is_quiet = true;
    reader->preview = stream_new(TAKE(again), extent, reader->recording->swapped);
    uint64_t bytes = input->size * (extent.has_whole_frames ? USUAL_COMPRESSION_RATIO : 1);
    stream_thin_out(reader->preview, bytes / PREVIEW_BYTES + 1);
    return NULL;
}

static struct error *open_first_records(struct reader *reader, const struct input *input,
                                        struct data_extent extent)
{
    if (!extent.first_records_size)
        return NULL;
    OWNED(input) *again = NULL;
    struct data_extent own = {.end = extent.first_records_offset + extent.first_records_size};
    TRY(input_open_part(input, 0, own.end, &again));
    TRY(input_skip(again, extent.first_records_offset));
    again->is_quiet = input->is_quiet;
    reader->first_records.stream = stream_new(TAKE(again), own, reader->recording->swapped);
    return NULL;
}

static struct error *open_reader(const char *path, struct archive_writer *copy, bool is_quiet,
                                 struct reader **out)
{
    OWNED(reader) *reader = NEW(struct reader);
    reader->fd = -1;
    reader->copy = copy;
    reader->is_quiet = is_quiet;
    reader->recording = recording_new();
    struct stat status;
    bool is_directory =
        strcmp(path, "-") != 0 && stat(path, &status) == 0 && S_ISDIR(status.st_mode);
    OWNED_MEMORY char *header_path =
        is_directory ? string_format("%s/" DIRECTORY_HEADER_FILE, path) : string_copy(path);
    if (is_directory && access(header_path, F_OK) != 0)
        return error_new("%s is a directory, and not one that perf has recorded", path);

    OWNED(input) *input = NULL;
    struct data_extent extent;
    TRY(open_recording(reader, header_path, &input));
    input->is_quiet = is_quiet;
    TRY(header_read(input, reader->recording, &extent));
    extent.has_whole_frames =
        reader->recording->compression_level && reader->recording->format_version;
    reader->name = string_copy(is_directory ? path : input->name);
    TRY(copy_recording(reader, input));
    /* A shell may have sent a pipe's data to a file that is far older. */
    if (extent.end == UINT64_MAX && !extent.is_unfinished)
        reader->times.created = 0;
    TRY(open_preview(reader, input, extent));
    TRY(open_first_records(reader, input, extent));
    if (input->is_seekable && !reader->recording->format_version)
        TRY(input_open_part(input, 0, input->size, &reader->aux.file));
    struct part part = {.stream = stream_new(TAKE(input), extent, reader->recording->swapped)};
    vec_push(&reader->parts, part);
    if (reader->archive)
        TRY(open_archived_ring_files(reader));
    else if (is_directory ||
             (extent.has_ring_files && strcmp(path_base_name(path), DIRECTORY_HEADER_FILE) == 0))
        TRY(open_ring_files(reader, header_path));
    *out = TAKE(reader);
    return NULL;
}

struct error *reader_open(const char *path, struct archive_writer *copy, struct reader **out)
{
    return open_reader(path, copy, false, out);
}

struct error *reader_open_quietly(const char *path, struct reader **out)
{
    return open_reader(path, NULL, true, out);
}

void reader_free(struct reader *reader)
{
    if (!reader)
        return;
    order_free(reader->order);
    header_records_clear(&reader->header_records);
    aux_data_clear(&reader->aux);
    VEC_FOR(part, &reader->parts)
        stream_free(part->stream);
    vec_clear(&reader->parts);
    stream_free(reader->first_records.stream);
    stream_free(reader->preview);
    archive_free(reader->archive);
    recording_free(reader->recording);
    free(reader->name);
    free(reader);
}

struct aux_data *reader_aux_data(struct reader *reader)
{
    return &reader->aux;
}

struct recording *reader_recording(const struct reader *reader)
{
    return reader->recording;
}

const struct archive *reader_archive(const struct reader *reader)
{
    return reader->archive;
}

struct file_times reader_times(const struct reader *reader)
{
    return reader->times;
}

int reader_file(const struct reader *reader)
{
    return reader->fd;
}

double reader_fraction_read(const struct reader *reader)
{
    double sum = 0;
    VEC_FOR(part, &reader->parts)
        sum += part->stream ? stream_fraction_read(part->stream) : 1;
    return sum / (double)reader->parts.count;
}

static void classify_by_sample(struct reader *reader, struct span bytes)
{
    struct evsel *evsel = record_evsel(reader->recording, bytes);
    struct record record;
    if (!evsel || evsel->first_samples.is_final || evsel->first_samples.count >= FIRST_SAMPLES ||
        !record_decode(reader->recording, bytes, &record))
        return;
    first_samples_add(&evsel->first_samples, &record.sample);
    evsel_classify(evsel);
}

static bool is_classifying(const struct reader *reader)
{
    return reader->samples < FIRST_SAMPLES;
}

static struct error *deliver(void *context, struct record *record)
{
    struct reader *reader = context;
    if (record->kind == RECORD_SAMPLE && !record->sample.evsel->first_samples.is_final) {
        reader->recording->evsels.items[record->sample.evsel->index]->first_samples.is_final = true;
        reader->final_evsels++;
    }
    return reader->sink.accept(reader->sink.context, record);
}

static void prefetch(void *context, uint64_t ip)
{
    const struct reader *reader = context;
    reader->sink.prefetch(reader->sink.context, ip);
}

/* Its bytes stay in the file, if they can be read again. */
static struct error *take_chunk(struct reader *reader, struct part *part, struct cursor *in)
{
    struct aux_data *aux = &reader->aux;
    struct aux_chunk chunk = aux_chunk_decode(in);
    aux->has_trace = true;
    if (!aux_data_is_wanted(aux) || in->overrun)
        return NULL;
    if (!aux->file || part != reader->parts.items ||
        !stream_locate_trailing(part->stream, &chunk.position)) {
        SCOPED(buffer) bytes = {0};
        TRY(stream_take_trailing(part->stream, &bytes));
        chunk.size = bytes.size;
        chunk.bytes = TAKE(bytes.bytes);
    }
    vec_push(&aux->chunks, chunk);
    return NULL;
}

static struct error *take_tracing_data(struct reader *reader, struct part *part)
{
    SCOPED(buffer) section = {0};
    TRY(stream_take_trailing(part->stream, &section));
    reader->malformed +=
        !recording_take_tracing_data(reader->recording, (struct span){section.bytes, section.size});
    return NULL;
}

static void take_aux_flags(struct reader *reader, struct span bytes)
{
    struct record record;
    if (record_decode(reader->recording, bytes, &record))
        aux_data_take_flags(&reader->aux, &record);
}

/* A trace's bytes can come any number of rounds after the records of their time. */
static struct error *end_round(struct reader *reader)
{
    if (aux_data_is_wanted(&reader->aux))
        order_allow_backlog(reader->order);
    else if (reader->parts.count == 1 && !is_classifying(reader))
        return order_end_round(reader->order);
    return NULL;
}

static struct error *dispatch_record(struct reader *reader, struct part *part, struct span record)
{
    struct cursor in = cursor_over(record, reader->recording->swapped);
    struct record_header header = record_header_read(&in);
    uint32_t type = header.type;
    reader->samples += type == PERF_RECORD_SAMPLE;
    if (type == PERF_RECORD_SAMPLE && reader->final_evsels < reader->recording->evsels.count)
        classify_by_sample(reader, record);
    if (type == PERF_RECORD_AUX)
        take_aux_flags(reader, record);
    if (type < PERF_RECORD_USER_TYPE_START)
        return order_add(reader->order, record);
    if (type == PERF_RECORD_HEADER_TRACING_DATA && !record_holds_tracing_data(header))
        return take_tracing_data(reader, part);
    switch (type) {
    case PERF_RECORD_FINISHED_ROUND:
        return end_round(reader);
    case PERF_RECORD_AUXTRACE_INFO:
        aux_data_take_info(&reader->aux, &in);
        break;
    case PERF_RECORD_TIME_CONV:
        aux_data_take_time_conversion(&reader->aux, &in);
        break;
    case PERF_RECORD_AUXTRACE:
        TRY(take_chunk(reader, part, &in));
        break;
    default:
        in.overrun = !header_records_take(&reader->header_records, reader->recording, record);
    }
    reader->malformed += in.overrun;
    return NULL;
}

static struct error *read_turn(struct reader *reader, struct part *part)
{
    for (size_t bytes = 0; bytes < TURN_BYTES;) {
        struct span record;
        TRY(stream_next(part->stream, &record));
        if (!record.size) {
            stream_free(TAKE(part->stream));
            break;
        }
        if (reader->parts.count > 1)
            part->latest = MAX(part->latest, record_time(reader->recording, record));
        TRY(dispatch_record(reader, part, record));
        bytes += record.size;
    }
    return NULL;
}

/* NULL when all have ended. Of equals it is the first, so the header's file is read first. */
static struct part *furthest_behind(struct reader *reader)
{
    struct part *found = NULL;
    VEC_FOR(part, &reader->parts) {
        if (part->stream && (!found || part->latest < found->latest))
            found = part;
    }
    return found;
}

/* Ring files have no rounds, but each is in time order, give or take an interrupted record. */
static struct error *read_parts(struct reader *reader)
{
    uint64_t reached = 0;
    struct part *part = NULL;
    while (reader->first_records.stream)
        TRY(read_turn(reader, &reader->first_records));
    for (size_t turn = 1; (part = furthest_behind(reader)); turn++) {
        if (reader->parts.count > 1 && turn % reader->parts.count == 0 && !is_classifying(reader) &&
            !aux_data_is_wanted(&reader->aux)) {
            TRY(order_release_through(reader->order, reached));
            reached = part->latest;
        }
        TRY(read_turn(reader, part));
    }
    return order_finish(reader->order);
}

struct error *reader_preview(struct reader *reader, struct record_sink sink)
{
    OWNED(stream) *stream = TAKE(reader->preview);
    OWNED(order) *order = order_new(reader->recording, sink);
    while (stream) {
        struct span record;
        TRY(stream_next(stream, &record));
        if (!record.size)
            break;
        struct cursor in = cursor_over(record, reader->recording->swapped);
        uint32_t type = record_header_read(&in).type;
        if (type < PERF_RECORD_USER_TYPE_START)
            TRY(order_add(order, record));
        else if (type == PERF_RECORD_FINISHED_ROUND)
            TRY(order_end_round(order));
    }
    return order_finish(order);
}

static void warn_of_newer_contents(const struct reader *reader)
{
    uint64_t unknown = 0;
    VEC_FOR(evsel, &reader->recording->evsels) {
        unknown |= (*evsel)->attr.sample_type & ~KNOWN_SAMPLE_FIELDS;
        if ((*evsel)->source == &source_unknown && !(*evsel)->is_auxiliary)
            warning("%s: the source of %s is newer than this memprof, so its latencies are left "
                    "out and its cost is a count",
                    reader->name, (*evsel)->name);
    }
    if (unknown)
        warning("%s has sample fields that are newer than memprof (sample_type %#" PRIx64
                "); the fields after them may be misread",
                reader->name, unknown);
}

struct error *reader_run(struct reader *reader, struct record_sink sink)
{
    reader->sink = sink;
    reader->order = order_new(
        reader->recording, (struct record_sink){deliver, reader, sink.prefetch ? prefetch : NULL});
    TRY(read_parts(reader));
    if (reader->is_quiet)
        return NULL;
    warn_of_newer_contents(reader);
    uint64_t malformed = reader->malformed + order_malformed_count(reader->order);
    if (malformed)
        warning("%s: %" PRIu64 " corrupt record%s skipped", reader->name, malformed,
                malformed == 1 ? " was" : "s were");
    return NULL;
}
