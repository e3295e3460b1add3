#include "perfdata/features.h"

#include "perfdata/simpleperf.h"
#include "perfdata/trailer.h"
#include "source/source.h"

#include <stddef.h>

#define BUILD_ID_FIELD_BYTES 24
#define BUILD_ID_HAS_SIZE (1U << 15)
#define COMPRESSION_ZSTD 1
#define MEM_TOPOLOGY_VERSION 1
#define STORED_L3_MISS 1U

/* A big-endian compiler lays out the attr's bit-fields from the top of each byte. */
static uint64_t swap_attr_flags(uint64_t flags)
{
    uint64_t swapped = 0;
    for (unsigned bit = 0; bit < 64; bit++)
        swapped |= (flags >> bit & 1) << (bit ^ 7);
    uint64_t precise_ip = swapped >> 15 & 3;
    return precise_ip == 1 || precise_ip == 2 ? swapped ^ UINT64_C(3) << 15 : swapped;
}

void attr_decode(struct cursor *in, size_t size, struct perf_event_attr *attr)
{
    /* What an older attr lacks reads as zero. */
    struct cursor fields = cursor_over(cursor_span(in, size), in->swap);
    *attr = (struct perf_event_attr){0};
    attr->type = cursor_u32(&fields);
    attr->size = cursor_u32(&fields);
    attr->config = cursor_u64(&fields);
    attr->sample_period = cursor_u64(&fields);
    attr->sample_type = cursor_u64(&fields);
    attr->read_format = cursor_u64(&fields);
    uint64_t flags = 0;
    cursor_copy(&fields, &flags, sizeof flags);
    flags = in->swap ? swap_attr_flags(flags) : flags;
    memcpy((char *)attr + offsetof(struct perf_event_attr, read_format) + 8, &flags, sizeof flags);
    attr->wakeup_events = cursor_u32(&fields);
    attr->bp_type = cursor_u32(&fields);
    attr->config1 = cursor_u64(&fields);
    attr->config2 = cursor_u64(&fields);
    attr->branch_sample_type = cursor_u64(&fields);
    attr->sample_regs_user = cursor_u64(&fields);
    attr->sample_stack_user = cursor_u32(&fields);
    attr->clockid = (int32_t)cursor_u32(&fields);
    attr->sample_regs_intr = cursor_u64(&fields);
    attr->aux_watermark = cursor_u32(&fields);
    attr->sample_max_stack = cursor_u16(&fields);
}

void attr_encode(const struct perf_event_attr *attr, struct buffer *out)
{
    uint8_t bytes[WRITTEN_ATTR_BYTES] = {0};
    struct perf_event_attr sized = *attr;
    sized.size = WRITTEN_ATTR_BYTES;
    memcpy(bytes, &sized, MIN(sizeof sized, sizeof bytes));
    buffer_append(out, bytes, sizeof bytes);
}

uint64_t evsel_written_id(const struct evsel *evsel)
{
    return evsel->index + 1;
}

static const char *read_string(struct cursor *in)
{
    /* Even an empty string has its terminator, so a run of zeros is no list of them. */
    uint32_t size = cursor_u32(in);
    return cursor_string(in, size ? size : UINT64_MAX);
}

static void write_string(struct buffer *out, const char *text)
{
    size_t length = strlen(text), padded = (length + 8) & ~(size_t)7;
    buffer_u32(out, (uint32_t)padded);
    buffer_append(out, text, length);
    buffer_repeat(out, 0, padded - length);
}

static void decode_tracing_data(struct recording *recording, struct cursor *in)
{
    in->overrun = !recording_take_tracing_data(recording, cursor_span(in, in->left));
}

static bool encode_tracing_data(const struct recording *recording, struct buffer *out)
{
    buffer_append(out, recording->tracing.section.bytes, recording->tracing.section.size);
    return recording->tracing.formats.count != 0;
}

static void decode_build_ids(struct recording *recording, struct cursor *in)
{
    while (in->left) {
        cursor_u32(in);
        uint16_t misc = cursor_u16(in), size = cursor_u16(in);
        struct cursor entry =
            cursor_over(cursor_span(in, (uint64_t)size - RECORD_HEADER_BYTES), in->swap);
        cursor_u32(&entry);
        struct span id = cursor_span(&entry, BUILD_ID_FIELD_BYTES);
        const char *path = cursor_string(&entry, entry.left);
        unsigned mode = misc & PERF_RECORD_MISC_CPUMODE_MASK;
        if (entry.overrun || mode == PERF_RECORD_MISC_GUEST_KERNEL ||
            mode == PERF_RECORD_MISC_GUEST_USER)
            continue;
        id.size = misc & BUILD_ID_HAS_SIZE ? id.bytes[MAX_IDENTITY_BYTES] : MAX_IDENTITY_BYTES;
        recording_add_build_id(recording, path, identity_from(IDENTITY_BUILD_ID, id));
    }
}

static void decode_cpu_count(struct recording *recording, struct cursor *in)
{
    recording->cpus_available = cursor_u32(in);
    recording->cpus_online = cursor_u32(in);
}

static bool encode_cpu_count(const struct recording *recording, struct buffer *out)
{
    buffer_u32(out, recording->cpus_available);
    buffer_u32(out, recording->cpus_online);
    return recording->cpus_available != 0;
}

static void decode_command(struct recording *recording, struct cursor *in)
{
    if (recording->command.count)
        return;
    for (uint32_t count = cursor_u32(in); count && in->left; count--)
        vec_push(&recording->command, string_copy(read_string(in)));
}

static bool encode_command(const struct recording *recording, struct buffer *out)
{
    buffer_u32(out, (uint32_t)recording->command.count);
    VEC_FOR(word, &recording->command)
        write_string(out, *word);
    return recording->command.count != 0;
}

static void decode_event_descriptions(struct recording *recording, struct cursor *in)
{
    uint32_t count = cursor_u32(in), attr_size = cursor_u32(in);
    for (uint32_t i = 0; i < count && !in->overrun; i++) {
        cursor_span(in, attr_size);
        uint32_t id_count = cursor_u32(in);
        const char *name = read_string(in);
        struct cursor ids = cursor_over(cursor_array(in, id_count, 8), in->swap);
        struct evsel *evsel =
            id_count ? recording_evsel_with_id(recording, cursor_u64(&ids)) : NULL;
        if (!evsel && count == recording->evsels.count)
            evsel = recording->evsels.items[i];
        if (evsel)
            recording_name_evsel(evsel, name);
    }
}

static bool encode_event_descriptions(const struct recording *recording, struct buffer *out)
{
    buffer_u32(out, (uint32_t)recording->evsels.count);
    buffer_u32(out, WRITTEN_ATTR_BYTES);
    VEC_FOR(evsel, &recording->evsels) {
        attr_encode(&(*evsel)->attr, out);
        buffer_u32(out, 1);
        write_string(out, (*evsel)->name);
        buffer_u64(out, evsel_written_id(*evsel));
    }
    return true;
}

static void decode_pmus(struct recording *recording, struct cursor *in)
{
    for (uint32_t count = cursor_u32(in); count && in->left; count--) {
        uint32_t type = cursor_u32(in);
        recording_add_pmu(recording, type, read_string(in));
    }
}

static bool encode_pmus(const struct recording *recording, struct buffer *out)
{
    buffer_u32(out, (uint32_t)recording->pmus.count);
    VEC_FOR(pmu, &recording->pmus) {
        buffer_u32(out, pmu->type);
        write_string(out, pmu->name);
    }
    return recording->pmus.count != 0;
}

static void decode_cpu_nodes(struct recording *recording, struct cursor *in)
{
    struct topology *topology = &recording->topology;
    uint32_t count = topology->cpu_nodes.count ? 0 : cursor_u32(in);
    for (count = MIN(count, MAX_NUMA_NODES); count; count--) {
        struct cpu_node node = {.number = cursor_u32(in)};
        node.total_kb = cursor_u64(in);
        node.free_kb = cursor_u64(in);
        node.cpus = (char *)read_string(in);
        if (in->overrun)
            return;
        topology_add_cpu_node(topology, node);
    }
}

static bool encode_cpu_nodes(const struct recording *recording, struct buffer *out)
{
    buffer_u32(out, (uint32_t)recording->topology.cpu_nodes.count);
    VEC_FOR(node, &recording->topology.cpu_nodes) {
        buffer_u32(out, node->number);
        buffer_u64(out, node->total_kb);
        buffer_u64(out, node->free_kb);
        write_string(out, node->cpus);
    }
    return recording->topology.cpu_nodes.count != 0;
}

static void decode_memory_nodes(struct recording *recording, struct cursor *in)
{
    struct topology *topology = &recording->topology;
    if (topology->memory_nodes.count || cursor_u64(in) != MEM_TOPOLOGY_VERSION)
        return;
    topology->block_bytes = cursor_u64(in);
    uint64_t count = cursor_u64(in);
    for (count = MIN(count, MAX_NUMA_NODES); count && !in->overrun; count--) {
        struct memory_node node = {.number = (uint32_t)cursor_u64(in)};
        cursor_u64(in); /* the bitmap's size, which follows again */
        uint64_t bits = cursor_u64(in);
        struct cursor words =
            cursor_over(cursor_array(in, bits / 64 + (bits % 64 != 0), 8), in->swap);
        while (words.left)
            vec_push(&node.blocks, cursor_u64(&words));
        vec_push(&topology->memory_nodes, node);
    }
}

static bool encode_memory_nodes(const struct recording *recording, struct buffer *out)
{
    const struct topology *topology = &recording->topology;
    buffer_u64(out, MEM_TOPOLOGY_VERSION);
    buffer_u64(out, topology->block_bytes);
    buffer_u64(out, topology->memory_nodes.count);
    VEC_FOR(node, &topology->memory_nodes) {
        buffer_u64(out, node->number);
        buffer_u64(out, 64 * node->blocks.count);
        buffer_u64(out, 64 * node->blocks.count);
        VEC_FOR(word, &node->blocks)
            buffer_u64(out, *word);
    }
    return topology->memory_nodes.count != 0;
}

static void decode_compression(struct recording *recording, struct cursor *in)
{
    cursor_u64(in);
    recording->compression_level = cursor_u32(in);
}

/* perf sizes its buffer by the last word. The one before, the ratio, is only for show. */
static bool encode_compression(const struct recording *recording, struct buffer *out)
{
    const uint32_t words[] = {0, COMPRESSION_ZSTD, recording->compression_level, 0,
                              2 * MAX_UNPACKED_BYTES};
    buffer_append(out, words, sizeof words);
    return recording->compression_level != 0;
}

static void decode_version(struct recording *recording, struct cursor *in)
{
    recording->format_version = cursor_u32(in);
}

static bool encode_version(const struct recording *recording, struct buffer *out)
{
    buffer_u32(out, recording->format_version);
    return true;
}

static struct stored_source read_source(struct cursor *in)
{
    uint32_t flags = cursor_u32(in);
    const char *name = read_string(in);
    const struct source *source = source_named(name);
    return (struct stored_source){source || !*name ? source : &source_unknown,
                                  flags & STORED_L3_MISS};
}

/* A damaged section is not used at all, so that every source is guessed. */
static void decode_sources(struct recording *recording, struct cursor *in)
{
    if (cursor_u32(in) != recording->evsels.count)
        in->overrun = true;
    struct cursor entries = *in;
    for (size_t i = 0; i < recording->evsels.count; i++)
        read_source(in);
    for (size_t i = 0; i < recording->evsels.count && !in->overrun; i++)
        recording_store_source(recording->evsels.items[i], read_source(&entries));
}

static bool encode_sources(const struct recording *recording, struct buffer *out)
{
    bool has_any = false;
    buffer_u32(out, (uint32_t)recording->evsels.count);
    VEC_FOR(evsel, &recording->evsels) {
        const struct stored_source *stored = &(*evsel)->stored;
        const char *name = stored->source ? stored->source->name : NULL;
        buffer_u32(out, stored->is_l3_miss ? STORED_L3_MISS : 0);
        write_string(out, name ? name : "");
        has_any |= name != NULL;
    }
    return has_any;
}

/* A feature is one string member of the recording, or has functions of its own. */
static const struct feature_codec {
    enum feature feature;
    size_t string_offset;
    void (*decode)(struct recording *, struct cursor *);
    bool (*encode)(const struct recording *, struct buffer *);
} codecs[] = {
    {FEATURE_TRACING_DATA, .decode = decode_tracing_data, .encode = encode_tracing_data},
    {FEATURE_BUILD_ID, .decode = decode_build_ids},
    {FEATURE_HOSTNAME, .string_offset = offsetof(struct recording, hostname)},
    {FEATURE_OS_RELEASE, .string_offset = offsetof(struct recording, os_release)},
    {FEATURE_ARCH, .string_offset = offsetof(struct recording, arch)},
    {FEATURE_CPU_COUNT, .decode = decode_cpu_count, .encode = encode_cpu_count},
    {FEATURE_CPU_DESCRIPTION, .string_offset = offsetof(struct recording, cpu_description)},
    {FEATURE_CPUID, .string_offset = offsetof(struct recording, cpuid)},
    {FEATURE_COMMAND_LINE, .decode = decode_command, .encode = encode_command},
    {FEATURE_EVENT_DESCRIPTIONS, .decode = decode_event_descriptions,
     .encode = encode_event_descriptions},
    {FEATURE_NUMA_TOPOLOGY, .decode = decode_cpu_nodes, .encode = encode_cpu_nodes},
    {FEATURE_PMU_MAPPINGS, .decode = decode_pmus, .encode = encode_pmus},
    {FEATURE_MEM_TOPOLOGY, .decode = decode_memory_nodes, .encode = encode_memory_nodes},
    {FEATURE_COMPRESSED, .decode = decode_compression, .encode = encode_compression},
    {FEATURE_SIMPLEPERF_FILES, .decode = simpleperf_decode_files},
    {FEATURE_SIMPLEPERF_META_INFO, .decode = simpleperf_decode_meta_info},
    {FEATURE_SIMPLEPERF_FILE_MESSAGES, .decode = simpleperf_decode_file_messages},
    {FEATURE_MEMPROF_VERSION, .decode = decode_version, .encode = encode_version},
    {FEATURE_MEMPROF_SOURCES, .decode = decode_sources, .encode = encode_sources},
    {FEATURE_MEMPROF_ESTIMATES, .decode = trailer_decode_estimates,
     .encode = trailer_encode_estimates},
    {FEATURE_MEMPROF_LADDER, .decode = trailer_decode_ladder, .encode = trailer_encode_ladder},
    {FEATURE_MEMPROF_WATCHED_WRITES, .decode = trailer_decode_watched_writes,
     .encode = trailer_encode_watched_writes},
    {FEATURE_MEMPROF_NOTES, .decode = trailer_decode_notes, .encode = trailer_encode_notes},
    {FEATURE_MEMPROF_JIT_MAPS, .decode = trailer_decode_jit_maps,
     .encode = trailer_encode_jit_maps},
    {FEATURE_MEMPROF_SIGHTINGS, .decode = trailer_decode_sightings,
     .encode = trailer_encode_sightings},
    {FEATURE_MEMPROF_RUNNING, .decode = trailer_decode_running, .encode = trailer_encode_running},
};

static const struct feature_codec *codec_for(uint64_t feature)
{
    for (size_t i = 0; i < COUNT_OF(codecs); i++) {
        if (codecs[i].feature == feature)
            return &codecs[i];
    }
    return NULL;
}

bool feature_is_known(uint64_t feature)
{
    return codec_for(feature) != NULL;
}

bool feature_decode(struct recording *recording, uint64_t feature, struct span section)
{
    const struct feature_codec *codec = codec_for(feature);
    if (!codec || !section.size)
        return true;
    struct cursor in = cursor_over(section, recording->swapped);
    if (codec->decode) {
        codec->decode(recording, &in);
    } else {
        char **text = (char **)((char *)recording + codec->string_offset);
        free(*text);
        *text = string_copy(read_string(&in));
        recording_classify(recording);
    }
    return !in.overrun;
}

bool feature_encode(const struct recording *recording, uint64_t feature, struct buffer *out)
{
    const struct feature_codec *codec = codec_for(feature);
    if (!codec)
        return false;
    if (codec->decode || codec->encode)
        return codec->encode && codec->encode(recording, out);
    const char *text = *(char *const *)((const char *)recording + codec->string_offset);
    if (text)
        write_string(out, text);
    return text != NULL;
}
