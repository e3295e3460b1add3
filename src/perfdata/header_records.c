#include "perfdata/header_records.h"

#include "perfdata/decode.h"
#include "perfdata/features.h"
#include "perfdata/simpleperf.h"

#define UPDATE_OF_NAME 2

void header_records_clear(struct header_records *seen)
{
    buffer_clear(&seen->event_descriptions);
    buffer_clear(&seen->split);
}

static bool name_evsels(const struct header_records *seen, struct recording *recording)
{
    const struct buffer *section = &seen->event_descriptions;
    return feature_decode(recording, FEATURE_EVENT_DESCRIPTIONS,
                          (struct span){section->bytes, section->size});
}

static bool take_attr(const struct header_records *seen, struct recording *recording,
                      struct cursor *in)
{
    struct cursor ahead = *in;
    cursor_u32(&ahead);
    uint32_t size = cursor_u32(&ahead);
    struct perf_event_attr attr;
    attr_decode(in, MAX(size, PERF_ATTR_SIZE_VER0), &attr);
    if (in->overrun || recording->evsels.count >= MAX_EVSELS)
        return false;
    /* A pipe that perf has turned into a file has its attrs in both places. */
    ahead = *in;
    if (in->left >= 8 && recording_evsel_with_id(recording, cursor_u64(&ahead)))
        return true;
    struct evsel *evsel = recording_add_evsel(recording, &attr, NULL);
    while (in->left >= 8)
        recording_add_id(recording, evsel, cursor_u64(in));
    name_evsels(seen, recording);
    return true;
}

static bool take_feature(struct header_records *seen, struct recording *recording,
                         struct cursor *in)
{
    uint64_t feature = cursor_u64(in);
    struct span section = cursor_span(in, in->left);
    if (feature != FEATURE_EVENT_DESCRIPTIONS)
        return feature >= FEATURE_BITS || feature_decode(recording, feature, section);
    seen->event_descriptions.size = 0;
    buffer_append(&seen->event_descriptions, section.bytes, section.size);
    return name_evsels(seen, recording);
}

static void take_update(struct recording *recording, struct cursor *in)
{
    uint64_t kind = cursor_u64(in);
    struct evsel *evsel = recording_evsel_with_id(recording, cursor_u64(in));
    if (evsel && kind == UPDATE_OF_NAME)
        recording_name_evsel(evsel, cursor_string(in, in->left));
}

/* Early versions of perf name a tracepoint by its config. */
static void take_event_type(struct recording *recording, struct cursor *in)
{
    uint64_t config = cursor_u64(in);
    struct span name = cursor_span(in, in->left);
    OWNED_MEMORY char *text =
        string_format("%.*s", (int)name.size, name.size ? (const char *)name.bytes : "");
    VEC_FOR(evsel, &recording->evsels) {
        if ((*evsel)->attr.type == PERF_TYPE_TRACEPOINT && (*evsel)->attr.config == config)
            recording_name_evsel(*evsel, text);
    }
}

bool header_records_take(struct header_records *seen, struct recording *recording,
                         struct span record)
{
    struct cursor in = cursor_over(record, recording->swapped);
    struct record_header header = record_header_read(&in);
    if (record_is_of_simpleperf(header) || record_holds_tracing_data(header))
        return simpleperf_take_record(recording, &seen->split, record);
    switch (header.type) {
    case PERF_RECORD_HEADER_ATTR:
        return take_attr(seen, recording, &in);
    case PERF_RECORD_HEADER_FEATURE:
        return take_feature(seen, recording, &in);
    case PERF_RECORD_HEADER_BUILD_ID:
        return feature_decode(recording, FEATURE_BUILD_ID, record);
    case PERF_RECORD_EVENT_UPDATE:
        take_update(recording, &in);
        break;
    case PERF_RECORD_HEADER_EVENT_TYPE:
        take_event_type(recording, &in);
        break;
    default:
        break;
    }
    return !in.overrun;
}
