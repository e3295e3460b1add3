#include "present/export/pprof.h"

#include "base/text.h"
#include "present/export/protobuf.h"

#include <sys/stat.h>
#include <xxhash.h>

/* The field numbers of profile.proto, by message. */
enum {
    FILE_SAMPLE_TYPE = 1,
    FILE_SAMPLE = 2,
    FILE_MAPPING = 3,
    FILE_LOCATION = 4,
    FILE_FUNCTION = 5,
    FILE_STRING = 6,
    FILE_DURATION = 10,
    FILE_PERIOD_TYPE = 11,
    FILE_COMMENT = 13,
    FILE_DEFAULT_TYPE = 14,

    VALUE_TYPE_NAME = 1,
    VALUE_TYPE_UNIT = 2,

    SAMPLE_LOCATIONS = 1,
    SAMPLE_VALUES = 2,
    SAMPLE_LABEL = 3,

    LABEL_KEY = 1,
    LABEL_TEXT = 2,

    ENTITY_ID = 1, /* of a mapping, location or function */

    MAPPING_FILE = 5,
    MAPPING_HAS_FUNCTIONS = 7,

    LOCATION_MAPPING = 2,
    LOCATION_LINE = 4,

    LINE_FUNCTION = 1,
    LINE_NUMBER = 2,

    FUNCTION_NAME = 2,
    FUNCTION_FILE = 4,
};

/** A string or an entity that is in the file already, known by the hash of its bytes. */
struct written {
    XXH128_hash_t key;
    uint64_t id;
};

struct known_frame {
    struct named_frame key;
    uint64_t mapping, function, line;
};

struct pprof {
    const struct stack_profile *profile;
    const struct overview *overview;
    struct buffer file;
    struct table strings, entities, frames;
};

static void pprof_clear(struct pprof *pprof)
{
    buffer_clear(&pprof->file);
    table_clear(&pprof->strings);
    table_clear(&pprof->entities);
    table_clear(&pprof->frames);
}

static uint64_t string_id(struct pprof *pprof, const char *text)
{
    SCOPED(buffer) printable = {0};
    text_append_printable(&printable, text ? text : "");
    XXH128_hash_t hash = XXH3_128bits(buffer_text(&printable), printable.size);
    bool is_new = false;
    struct written *string = table_insert(&pprof->strings, &hash, &is_new);
    if (is_new) {
        string->id = pprof->strings.count - 1;
        protobuf_move_bytes(&pprof->file, FILE_STRING, &printable);
    }
    return string->id;
}

/* Takes the entity's other fields, and leaves `body` empty. */
static uint64_t entity_id(struct pprof *pprof, unsigned field, struct buffer *body)
{
    XXH128_hash_t hash = XXH3_128bits_withSeed(body->bytes, body->size, field);
    bool is_new = false;
    struct written *entity = table_insert(&pprof->entities, &hash, &is_new);
    if (is_new) {
        entity->id = pprof->entities.count;
        protobuf_number(body, ENTITY_ID, entity->id);
        protobuf_move_bytes(&pprof->file, field, body);
    }
    body->size = 0;
    return entity->id;
}

/* With no system name, pprof leaves a name as it is; with has_functions it seeks no binary. */
static struct known_frame describe_frame(struct pprof *pprof, const struct named_frame *frame)
{
    bool is_new = false;
    struct known_frame *known = table_insert(&pprof->frames, frame, &is_new);
    if (!is_new)
        return *known;
    OWNED_MEMORY char *file = string_copy(frame->srcline ? frame->srcline : "");
    char *colon = strrchr(file, ':');
    if (colon && text_to_number(colon + 1, &known->line))
        *colon = 0;
    SCOPED(buffer) body = {0};
    protobuf_number(&body, FUNCTION_NAME, string_id(pprof, frame->label));
    protobuf_number(&body, FUNCTION_FILE, string_id(pprof, file));
    known->function = entity_id(pprof, FILE_FUNCTION, &body);
    if (frame->dso) {
        protobuf_number(&body, MAPPING_FILE, string_id(pprof, frame->dso));
        protobuf_number(&body, MAPPING_HAS_FUNCTIONS, true);
        known->mapping = entity_id(pprof, FILE_MAPPING, &body);
    }
    return *known;
}

/* A location is a real frame, with a line for each call that was inlined into it. */
static void append_locations(struct pprof *pprof, struct buffer *ids,
                             const struct named_frame *frames, size_t count)
{
    SCOPED(buffer) location = {0};
    SCOPED(buffer) line = {0};
    for (size_t i = 0; i < count; i++) {
        struct known_frame known = describe_frame(pprof, &frames[i]);
        protobuf_number(&line, LINE_FUNCTION, known.function);
        protobuf_number(&line, LINE_NUMBER, known.line);
        protobuf_move_bytes(&location, LOCATION_LINE, &line);
        if (frames[i].marks & FRAME_IS_INLINED && i + 1 < count)
            continue;
        protobuf_number(&location, LOCATION_MAPPING, known.mapping);
        protobuf_varint(ids, entity_id(pprof, FILE_LOCATION, &location));
    }
}

static void append_labels(struct pprof *pprof, struct buffer *sample, struct row row)
{
    SCOPED(buffer) label = {0};
    for (size_t i = 0; i < PROFILE_KEY_COUNT; i++) {
        if (!row.keys[i].text)
            continue;
        protobuf_number(&label, LABEL_KEY,
                        string_id(pprof, pprof->profile->keys.all.items[i]->name));
        protobuf_number(&label, LABEL_TEXT, string_id(pprof, row.keys[i].text));
        protobuf_move_bytes(sample, SAMPLE_LABEL, &label);
    }
}

/* A profile with no samples still needs a sample type. */
static bool has_sample_types(const struct overview *overview, const struct event_overview *event)
{
    return event->kept.samples || !overview_sampled_events(overview);
}

static void append_values(const struct overview *overview, struct buffer *values,
                          uint32_t event_index, struct amount amount)
{
    for (uint32_t i = 0; i < overview->events.count; i++) {
        if (!overview->events.items[i].kept.samples)
            continue;
        protobuf_varint(values, i == event_index ? amount.samples : 0);
        protobuf_varint(values, i == event_index ? MIN(amount.cost, INT64_MAX) : 0);
    }
}

static void add_samples(struct pprof *pprof, struct row row, const char *leaf)
{
    SCOPED(buffer) labels = {0};
    SCOPED(buffer) sample = {0};
    SCOPED(buffer) numbers = {0};
    append_labels(pprof, &labels, row);
    struct stack_totals totals = row_stacks_totals(pprof->profile->stacks, row.id);
    for (size_t i = 0; i < totals.count; i++) {
        struct named_stack stack = row_stacks_outline(pprof->profile->stacks, &totals.all[i]);
        if (leaf)
            append_locations(pprof, &numbers, &(struct named_frame){.label = leaf}, 1);
        append_locations(pprof, &numbers, stack.frames, stack.count);
        protobuf_move_bytes(&sample, SAMPLE_LOCATIONS, &numbers);
        append_values(pprof->overview, &numbers, row.event_index, totals.all[i].amount);
        protobuf_move_bytes(&sample, SAMPLE_VALUES, &numbers);
        buffer_append(&sample, labels.bytes, labels.size);
        protobuf_move_bytes(&pprof->file, FILE_SAMPLE, &sample);
    }
}

static void add_value_type(struct pprof *pprof, unsigned field, const char *name, const char *unit)
{
    SCOPED(buffer) type = {0};
    protobuf_number(&type, VALUE_TYPE_NAME, string_id(pprof, name));
    protobuf_number(&type, VALUE_TYPE_UNIT, string_id(pprof, unit));
    protobuf_move_bytes(&pprof->file, field, &type);
}

static void add_sample_types(struct pprof *pprof)
{
    static const char *const units[] = {[COST_EVENTS] = "count",
                                        [COST_NS] = "nanoseconds",
                                        [COST_CYCLES] = "cycles",
                                        [COST_WEIGHT] = "cycles"};
    const struct overview *overview = pprof->overview;
    bool is_first = true,
         is_alone = overview->events.count == 1 || overview_sampled_events(overview) == 1;
    VEC_FOR(event, &overview->events) {
        if (!has_sample_types(overview, event))
            continue;
        const char *prefix = is_alone ? "" : event->name, *joint = is_alone ? "" : ":";
        OWNED_MEMORY char *samples = string_format("%s%ssamples", prefix, joint);
        OWNED_MEMORY char *cost = string_format("%s%scost", prefix, joint);
        add_value_type(pprof, FILE_SAMPLE_TYPE, samples, "count");
        add_value_type(pprof, FILE_SAMPLE_TYPE, cost, units[event->cost_unit]);
        if (is_first) {
            add_value_type(pprof, FILE_PERIOD_TYPE, cost, units[event->cost_unit]);
            protobuf_number(&pprof->file, FILE_DEFAULT_TYPE, string_id(pprof, cost));
        }
        is_first = false;
    }
}

static void describe_recordings(struct pprof *pprof)
{
    uint64_t duration_ns = 0;
    VEC_FOR(recording, &pprof->overview->recordings) {
        duration_ns = MAX(duration_ns, recording->duration_ns);
        if (recording->command)
            protobuf_number(&pprof->file, FILE_COMMENT, string_id(pprof, recording->command));
    }
    protobuf_number(&pprof->file, FILE_DURATION, duration_ns);
}

void pprof_write(struct output *out, const struct stack_profile *profile,
                 const struct overview *overview)
{
    SCOPED(pprof)
    pprof = {profile, overview, .strings = TABLE_OF(struct written),
             .entities = TABLE_OF(struct written), .frames = TABLE_OF(struct known_frame)};
    string_id(&pprof, ""); /* the format wants it first */
    add_sample_types(&pprof);
    describe_recordings(&pprof);
    OWNED(names) *leaves = names_new();
    SCOPED(buffer) leaf = {0};
    for (size_t i = 0; i < grouping_row_count(profile->rows); i++) {
        struct row row = grouping_row(profile->rows, i);
        add_samples(&pprof, row, names_intern(leaves, stack_profile_leaf(row, &leaf)));
    }
    protobuf_gzip(&out->text, &pprof.file);
}

/* The format has no magic number, but memprof starts with two strings: the empty one, and the name
 * of the first sample type. */
static bool is_profile(int fd)
{
    static const char name_end[] = "samples";
    SCOPED(buffer) expected = {0};
    SCOPED(buffer) start = {0};
    protobuf_move_bytes(&expected, FILE_STRING, &start);
    buffer_u8(&expected, expected.bytes[0]);
    protobuf_gunzip_start(&start, fd);
    return start.size > expected.size && memcmp(start.bytes, expected.bytes, expected.size) == 0 &&
           memmem(start.bytes, start.size, name_end, strlen(name_end));
}

const struct file_kind pprof_kind = {"a pprof profile that memprof exported", DEFFILEMODE,
                                     is_profile};
