#include "perfdata/header.h"

#include "base/file.h"
#include "perfdata/archive.h"
#include "perfdata/features.h"
#include "perfdata/simpleperf.h"

#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#define SECTION_BYTES 16
/* Far above any real section, so that a corrupt size costs no more than this. */
#define MAX_SECTION_BYTES ((uint64_t)256 << 20)

struct section {
    uint64_t offset, size;
};

struct file_header {
    uint64_t attr_entry_size;
    struct section attrs, data;
    uint64_t features[FEATURE_WORDS];
};

static struct section read_section(struct cursor *in)
{
    struct section section;
    section.offset = cursor_u64(in);
    section.size = cursor_u64(in);
    return section;
}

static struct error *load_section(struct input *input, const struct recording *recording,
                                  struct section section, struct buffer *bytes, struct cursor *out)
{
    TRY(input_read_at(input, section.offset, MIN(section.size, MAX_SECTION_BYTES), bytes));
    *out = cursor_over((struct span){bytes->bytes, bytes->size}, recording->swapped);
    return NULL;
}

static struct error *read_evsels(struct input *input, const struct file_header *header,
                                 struct recording *recording)
{
    uint64_t entry_size = header->attr_entry_size;
    if (entry_size < PERF_ATTR_SIZE_VER0 + SECTION_BYTES || header->attrs.size < entry_size ||
        header->attrs.size / entry_size > MAX_EVSELS)
        return error_new("%s is corrupt: the header's list of events, at byte 16, makes no sense",
                         input->name);
    SCOPED(buffer) entry_bytes = {0};
    SCOPED(buffer) id_bytes = {0};
    struct cursor entries, ids;
    TRY(load_section(input, recording, header->attrs, &entry_bytes, &entries));
    if (entries.left < header->attrs.size)
        return error_new("%s is cut short at byte %" PRIu64 ", before its first sample",
                         input->name, input->size);
    /* Sections of ids do not overlap, so together they are no larger than the file. */
    uint64_t id_budget = MIN(input->size, MAX_SECTION_BYTES);
    while (entries.left >= entry_size) {
        struct perf_event_attr attr;
        attr_decode(&entries, entry_size - SECTION_BYTES, &attr);
        struct evsel *evsel = recording_add_evsel(recording, &attr, NULL);
        struct section section = read_section(&entries);
        section.size = MIN(section.size, id_budget);
        TRY(load_section(input, recording, section, &id_bytes, &ids));
        id_budget -= ids.left;
        while (ids.left >= 8)
            recording_add_id(recording, evsel, cursor_u64(&ids));
    }
    return NULL;
}

static void take_feature(const struct input *input, struct recording *recording, uint64_t feature,
                         struct span section, uint64_t offset)
{
    if (!feature_decode(recording, feature, section))
        INPUT_WARN(input, "%s: the header section at byte %" PRIu64 " is corrupt", input->name,
                   offset);
}

/* Reads the preamble or the trailer. */
static struct error *read_entries(struct input *input, uint64_t start, uint64_t end,
                                  struct recording *recording)
{
    if (start >= end)
        return NULL;
    SCOPED(buffer) bytes = {0};
    struct cursor in;
    TRY(load_section(input, recording, (struct section){start, end - start}, &bytes, &in));
    if (cursor_u64(&in) != ENTRIES_MAGIC)
        return NULL;
    while (in.left >= SECTION_BYTES) {
        uint64_t feature = cursor_u64(&in), size = cursor_u64(&in);
        uint64_t offset = start + bytes.size - in.left;
        take_feature(input, recording, feature, cursor_span(&in, MIN(size, in.left)), offset);
    }
    return NULL;
}

static bool has_feature(const struct file_header *header, unsigned feature)
{
    return header->features[feature / 64] >> feature % 64 & 1;
}

/* The bits are in words of the writer's size. perf always sets that of the host name, so it shows
 * whether the words of a swapped file had 32 bits. */
static void read_feature_bits(struct cursor *in, struct file_header *header)
{
    struct cursor narrow = *in;
    for (size_t i = 0; i < FEATURE_WORDS; i++)
        header->features[i] = cursor_u64(in);
    struct cursor first = narrow;
    if (has_feature(header, FEATURE_HOSTNAME) || !(cursor_u32(&first) >> FEATURE_HOSTNAME & 1))
        return;
    for (size_t i = 0; i < FEATURE_WORDS; i++) {
        header->features[i] = cursor_u32(&narrow);
        header->features[i] |= (uint64_t)cursor_u32(&narrow) << 32;
    }
}

static struct error *read_features(struct input *input, const struct file_header *header,
                                   struct recording *recording, struct data_extent *extent)
{
    SCOPED(buffer) table_bytes = {0};
    SCOPED(buffer) bytes = {0};
    struct section table_section = {header->data.offset + header->data.size,
                                    (uint64_t)FEATURE_BITS * SECTION_BYTES};
    struct cursor table, in;
    TRY(load_section(input, recording, table_section, &table_bytes, &table));
    bool is_cut = false;
    uint64_t end = 0;
    for (unsigned feature = 0; feature < FEATURE_BITS; feature++) {
        if (!has_feature(header, feature))
            continue;
        struct section section = read_section(&table);
        bool is_whole =
            !table.overrun && section.size <= input->size - MIN(section.offset, input->size);
        is_cut |= !is_whole;
        end = MAX(end, is_whole ? section.offset + section.size : input->size);
        if (is_whole && feature == FEATURE_SIMPLEPERF_FIRST_RECORDS) {
            extent->first_records_offset = section.offset;
            extent->first_records_size = section.size;
        }
        /* Ours repeat the preamble's event names here only for perf's sake. */
        if (!is_whole || !feature_is_known(feature) ||
            (recording->format_version && feature == FEATURE_EVENT_DESCRIPTIONS))
            continue;
        TRY(load_section(input, recording, section, &bytes, &in));
        take_feature(input, recording, feature, (struct span){in.next, in.left}, section.offset);
    }
    simpleperf_adjust_evsels(recording);
    if (is_cut)
        INPUT_WARN(input, "%s is cut short at byte %" PRIu64 ", after its last sample", input->name,
                   input->size);
    return recording->format_version ? read_entries(input, end, input->size, recording) : NULL;
}

static struct error *read_file_header(struct input *input, struct recording *recording,
                                      struct data_extent *extent)
{
    TRY(input_make_seekable(input));
    struct span bytes;
    TRY(input_peek(input, FILE_HEADER_BYTES, &bytes));
    struct cursor in = cursor_over(bytes, recording->swapped);
    struct file_header header = {0};
    cursor_u64(&in);
    uint64_t header_size = cursor_u64(&in);
    header.attr_entry_size = cursor_u64(&in);
    header.attrs = read_section(&in);
    header.data = read_section(&in);
    read_section(&in);
    if (header_size != FEATURELESS_HEADER_BYTES)
        read_feature_bits(&in, &header);
    if (in.overrun)
        return error_new("%s is cut short at byte %zu, inside its header", input->name, bytes.size);

    TRY(read_evsels(input, &header, recording));
    TRY(read_entries(input, header.attrs.offset + header.attrs.size, header.data.offset,
                     recording));
    if (header.data.offset > input->size)
        return error_new("%s is cut short at byte %" PRIu64 ", before its first sample",
                         input->name, input->size);
    if (recording->format_version > FORMAT_VERSION)
        return error_new("%s has format version %" PRIu32 "; it needs a newer memprof", input->name,
                         recording->format_version);
    extent->has_ring_files = has_feature(&header, FEATURE_DIRECTORY);
    extent->is_unfinished = recording->format_version
                                ? !has_feature(&header, FEATURE_EVENT_DESCRIPTIONS)
                                : !header.data.size;
    if (!extent->is_unfinished) {
        extent->end = header.data.offset + MIN(header.data.size, (uint64_t)INT64_MAX);
        if (extent->end <= input->size)
            TRY(read_features(input, &header, recording, extent));
    }
    return input_skip(input, header.data.offset);
}

static bool is_recording(int fd)
{
    uint64_t magic = 0;
    return read(fd, &magic, sizeof magic) == sizeof magic &&
           (magic == FILE_MAGIC || magic == bswap_64(FILE_MAGIC) ||
            memcmp(&magic, FIRST_FILE_MAGIC, sizeof magic) == 0);
}

const struct file_kind recording_kind = {"a recording", S_IRUSR | S_IWUSR, is_recording};

bool header_begins_file(const char *path)
{
    OWNED_FD int fd = file_open_regular(path);
    return fd >= 0 && (is_recording(fd) || archive_kind.matches(fd));
}

struct error *header_read(struct input *input, struct recording *recording,
                          struct data_extent *extent)
{
    struct span bytes;
    TRY(input_peek(input, PIPE_HEADER_BYTES, &bytes));
    if (!bytes.size)
        return error_new("%s is empty", input->name);
    struct cursor in = cursor_over(bytes, false);
    uint64_t magic = cursor_u64(&in), size = cursor_u64(&in);
    bool is_early =
        bytes.size >= sizeof magic && !memcmp(bytes.bytes, FIRST_FILE_MAGIC, sizeof magic);
    if (!is_early && magic != FILE_MAGIC && magic != bswap_64(FILE_MAGIC))
        return error_new("%s is not a recording: it does not start as a perf.data file does",
                         input->name);
    recording->swapped = is_early ? size > UINT32_MAX : magic != FILE_MAGIC;
    *extent = (struct data_extent){.end = UINT64_MAX};
    if ((recording->swapped ? bswap_64(size) : size) == PIPE_HEADER_BYTES)
        return input_skip(input, PIPE_HEADER_BYTES);
    return read_file_header(input, recording, extent);
}
