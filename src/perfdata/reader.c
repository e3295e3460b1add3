#include "perfdata/reader.h"

#include "perfdata/decode.h"
#include "perfdata/features.h"
#include "perfdata/header.h"
#include "perfdata/order.h"

#include <inttypes.h>

struct reader {
    struct input *input;
    struct recording *recording;
    struct data_extent extent;
    struct order *order;
};

struct error *reader_open(const char *path, struct reader **out)
{
    OWNED(reader) *reader = NEW(struct reader);
    reader->recording = recording_new();
    TRY(input_open(path, &reader->input));
    TRY(header_read(reader->input, reader->recording, &reader->extent));
    *out = TAKE(reader);
    return NULL;
}

void reader_free(struct reader *reader)
{
    if (!reader)
        return;
    order_free(reader->order);
    recording_free(reader->recording);
    input_free(reader->input);
    free(reader);
}

const struct recording *reader_recording(const struct reader *reader)
{
    return reader->recording;
}

struct timespec reader_modified(const struct reader *reader)
{
    return reader->input->modified;
}

static struct error *take_record(struct reader *reader, uint32_t type, struct span record)
{
    if (type < RECORD_FIRST_USER_TYPE)
        return order_add(reader->order, record);
    return type == RECORD_FINISHED_ROUND ? order_end_round(reader->order) : NULL;
}

static struct error *read_records(struct reader *reader)
{
    struct input *input = reader->input;
    while (input->position < reader->extent.end) {
        struct span bytes;
        TRY(input_peek(input, UINT16_MAX, &bytes));
        if (!bytes.size && reader->extent.end == UINT64_MAX)
            break;
        struct cursor in = cursor_over(bytes, reader->recording->swapped);
        struct record_header header = record_header_read(&in);
        if (in.overrun || header.size > bytes.size) {
            warning("%s is cut short at byte %" PRIu64 "; the samples before that are shown",
                    input->name, input->position + bytes.size);
            return NULL;
        }
        if (header.size < RECORD_HEADER_BYTES) {
            warning("%s is corrupt at byte %" PRIu64 "; the samples before that are shown",
                    input->name, input->position);
            return NULL;
        }
        input_consume(input, header.size);
        TRY(take_record(reader, header.type, (struct span){bytes.bytes, header.size}));
    }
    if (reader->extent.is_unfinished)
        warning("%s is unfinished: its recorder was stopped, or is still running", input->name);
    return NULL;
}

struct error *reader_run(struct reader *reader, struct event_sink sink)
{
    reader->order = order_new(reader->recording, sink);
    TRY(read_records(reader));
    TRY(order_finish(reader->order));
    uint64_t malformed = order_malformed_count(reader->order);
    if (malformed)
        warning("%s: %" PRIu64 " corrupt records were skipped", reader->input->name, malformed);
    return NULL;
}
