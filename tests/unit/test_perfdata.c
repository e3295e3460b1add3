/* Writes recordings and reads them back. Records are compared as lines of text. */
#include "base/text.h"
#include "perfdata/encode.h"
#include "perfdata/format.h"
#include "perfdata/order.h"
#include "perfdata/reader.h"
#include "perfdata/writer.h"
#include "source/source.h"
#include "support.h"

#include <inttypes.h>
#include <sys/mman.h>

#define PATH "test.data"
#define RECORD_COUNT 11

static void describe_sample(const struct sample *sample, struct buffer *out)
{
    const struct access *access = &sample->access;
    buffer_printf(out, "%s cpu %u mode %d ip %" PRIx64 " period %" PRIu64 " weight %" PRIx64,
                  sample->evsel->name, sample->cpu, sample->mode, sample->ip, sample->period,
                  sample->weight);
    buffer_printf(out, " access %d %d %d %d %" PRIx64 " %" PRIx64, access->status, access->op,
                  access->method, access->width, access->address, sample->physical_address);
    for (unsigned number = 0; number < MAX_REGISTERS; number++) {
        if (registers_have(&sample->registers, number))
            buffer_printf(out, " r%u=%" PRIx64, number, sample->registers.values[number]);
    }
    buffer_append(out, sample->stack.bytes, sample->stack.size);
}

static void describe_mapping(const struct mmap_record *mapping, struct buffer *out)
{
    struct identity_text identity = identity_to_text(&mapping->identity);
    buffer_printf(out, "%s %" PRIx64 "+%" PRIx64 "@%" PRIx64 " %x %x", mapping->path,
                  mapping->start, mapping->size, mapping->file_offset, mapping->protection,
                  mapping->flags);
    buffer_printf(out, " %d:%s %u:%u %" PRIu64 " %" PRIu64, mapping->identity.kind, identity.hex,
                  mapping->inode.major, mapping->inode.minor, mapping->inode.number,
                  mapping->inode.generation);
}

static struct error *describe(void *out, struct record *record)
{
    buffer_printf(out, "%d at %" PRIu64 " in %u/%u: ", record->kind, record->time, record->pid,
                  record->tid);
    if (record->kind == RECORD_SAMPLE)
        describe_sample(&record->sample, out);
    else if (record->kind == RECORD_MMAP)
        describe_mapping(&record->mapping, out);
    else if (record->kind == RECORD_COMM)
        buffer_printf(out, "%s %d", record->comm.name, record->comm.is_exec);
    else if (record->kind == RECORD_FORK || record->kind == RECORD_EXIT)
        buffer_printf(out, "%u/%u", record->task.parent_pid, record->task.parent_tid);
    else
        buffer_printf(out, "%s %" PRIu64, record->loss.evsel->name, record->loss.count);
    buffer_puts(out, "\n");
    return NULL;
}

static struct recording *example_recording(void)
{
    struct recording *recording = recording_new();
    recording->format_version = FORMAT_VERSION;
    recording->arch = string_copy("x86_64");
    vec_push(&recording->command, string_copy("./app"));
    vec_push(&recording->command, string_copy("8 letters"));
    struct perf_event_attr opened = {.type = PERF_TYPE_SOFTWARE,
                                     .sample_type = PERF_SAMPLE_STACK_USER,
                                     .sample_regs_user = 0x180,
                                     .sample_stack_user = 64};
    struct perf_event_attr attr = attr_for_file(&opened, true);
    recording_add_evsel(recording, &attr, "timer");
    opened.config = PERF_COUNT_SW_PAGE_FAULTS;
    opened.sample_type |= PERF_SAMPLE_PHYS_ADDR;
    attr = attr_for_file(&opened, false);
    recording_add_evsel(recording, &attr, "faults");
    return recording;
}

static struct record example_record(const struct recording *recording, size_t index)
{
    const struct evsel *timer = recording->evsels.items[0];
    const struct evsel *faults = recording->evsels.items[1];
    const struct record records[RECORD_COUNT] = {
        {RECORD_COMM, .comm = {"app", true}},
        {RECORD_MMAP,
         .mapping = {0x1000, 0x2000, 0x3000, PROT_READ | PROT_EXEC, MAP_PRIVATE,
                     .identity = {IDENTITY_BUILD_ID, 8, "build id", 0xc0de}, .path = "/a"}},
        {RECORD_MMAP,
         .mapping = {0x4000, 0x1000, 0, PROT_READ | PROT_EXEC, MAP_PRIVATE,
                     .identity = {IDENTITY_CONTENT_HASH, 16, "a content's hash", 0}, .path = "/b"}},
        {RECORD_MMAP, .mapping = {0x5000, 0x1000, 0, PROT_NONE, MAP_SHARED, .inode = {8, 1, 77, 5},
                                  .path = "/8 bytes"}},
        {RECORD_FORK, .task = {.parent_pid = 3, .parent_tid = 4}},
        {RECORD_SAMPLE,
         .sample = {timer, .cpu = 1, .mode = MODE_USER, .ip = 0x1010, .period = 1000,
                    .access = {ACCESS_MADE, OP_MODIFY, ADDRESS_INFERRED, 4, .address = 0x5008},
                    .stack = {(const uint8_t *)"the stack's top.", 16},
                    .registers = {0x180, .values = {[7] = 0x7ff0, [8] = 0x1014}}}},
        {RECORD_SAMPLE, .sample = {timer, .mode = MODE_USER, .access = {.status = ACCESS_NONE}}},
        {RECORD_SAMPLE,
         .sample = {faults, .mode = MODE_KERNEL, .ip = 0xffffffff81000123, .period = 1,
                    .weight = 0x100000020, .physical_address = 0x9000,
                    .access = {ACCESS_MADE, OP_STORE, ADDRESS_EXACT, .address = UINT64_MAX}}},
        {RECORD_LOST, .loss = {faults, .count = 12}},
        {RECORD_THROTTLE, .loss = {faults, .count = 1}},
        {RECORD_EXIT, .task = {.parent_pid = 3, .parent_tid = 4}},
    };
    struct record record = records[index];
    bool has_task = record.kind != RECORD_LOST && record.kind != RECORD_THROTTLE;
    record.time = 100 + index;
    record.pid = has_task ? 10 : NO_TASK;
    record.tid = has_task ? 11 : NO_TASK;
    if (record.kind == RECORD_SAMPLE) {
        record.sample.time = record.time;
        record.sample.pid = record.pid;
        record.sample.tid = record.tid;
    }
    return record;
}

struct example {
    struct buffer file, lines;
    size_t data_start;
    size_t file_ends[RECORD_COUNT], line_ends[RECORD_COUNT];
};

static void example_clear(struct example *example)
{
    buffer_clear(&example->file);
    buffer_clear(&example->lines);
}

static struct example example_write(bool finishes, uint32_t version)
{
    struct example example = {0};
    OWNED(recording) *recording = example_recording();
    recording->format_version = version;
    OWNED_FD int fd = open(PATH, O_WRONLY | O_CREAT | O_TRUNC, 0600);
    OWNED(writer) *writer = NULL;
    assert_succeeds(writer_open(fd, PATH, recording, &writer));
    example.data_start = writer_size(writer);
    for (size_t i = 0; i < RECORD_COUNT; i++) {
        struct record record = example_record(recording, i);
        assert_succeeds(writer_add(writer, &record));
        assert_succeeds(writer_flush(writer));
        describe(&example.lines, &record);
        example.file_ends[i] = writer_size(writer) - RECORD_HEADER_BYTES; /* the round's end */
        example.line_ends[i] = example.lines.size;
    }
    if (finishes)
        assert_succeeds(writer_finish(writer));
    assert_true(file_read_all(PATH, &example.file));
    return example;
}

struct reading {
    struct reader *reader;
    struct error *error;
    struct buffer lines;
    char *warnings;
};

static void reading_clear(struct reading *reading)
{
    reader_free(reading->reader);
    error_free(reading->error);
    buffer_clear(&reading->lines);
    free(reading->warnings);
}

static struct reading read_back(void)
{
    struct reading reading = {0};
    int saved = stderr_divert();
    reading.error = reader_open(PATH, NULL, &reading.reader);
    if (!reading.error)
        reading.error =
            reader_run(reading.reader, (struct record_sink){describe, &reading.lines, NULL});
    reading.warnings = stderr_collect(saved);
    return reading;
}

static void assert_reads_whole(struct reading *reading, struct example *example)
{
    assert_succeeds(reading->error);
    assert_string_equal(buffer_text(&reading->lines), buffer_text(&example->lines));
    const struct recording *recording = reader_recording(reading->reader);
    assert_string_equal(recording->arch, "x86_64");
    assert_int_equal(recording->command.count, 2);
    assert_string_equal(recording->command.items[1], "8 letters");
}

TEST(what_is_written_reads_back_the_same)
{
    SCOPED(example) example = example_write(true, FORMAT_VERSION);
    SCOPED(reading) reading = read_back();
    assert_reads_whole(&reading, &example);
    assert_string_equal(reading.warnings, "");
}

TEST(a_stored_source_beats_what_the_attr_suggests)
{
    OWNED(recording) *written = example_recording();
    struct perf_event_attr opened = {.type = PERF_TYPE_RAW, .config = 0x80d1, .precise_ip = 2};
    struct perf_event_attr attr = attr_for_file(&opened, false);
    struct evsel *renamed = recording_add_evsel(written, &attr, "slow");
    assert_false(renamed->is_l3_miss);
    recording_store_source(renamed, (struct stored_source){source_named("pebs"), true});
    recording_store_source(written->evsels.items[1],
                           (struct stored_source){.source = source_named("ibs")});
    OWNED_FD int fd = open(PATH, O_WRONLY | O_CREAT | O_TRUNC, 0600);
    OWNED(writer) *writer = NULL;
    assert_succeeds(writer_open(fd, PATH, written, &writer));
    assert_succeeds(writer_finish(writer));

    SCOPED(reading) reading = read_back();
    assert_succeeds(reading.error);
    struct evsel *const *evsels = reader_recording(reading.reader)->evsels.items;
    assert_null(evsels[0]->stored.source);
    assert_string_equal(evsels[0]->source->name, "timer");
    assert_string_equal(evsels[1]->source->name, "ibs");
    assert_string_equal(evsels[2]->source->name, "pebs");
    assert_true(evsels[2]->is_l3_miss);
}

/* Words of every length. */
static uint64_t random_word(unsigned short *seed)
{
    uint64_t word = (uint64_t)jrand48(seed) << 32 ^ (uint64_t)jrand48(seed);
    return word >> nrand48(seed) % 64;
}

static void vary_sample(struct sample *sample, unsigned short *seed)
{
    sample->ip = random_word(seed);
    sample->period = random_word(seed);
    sample->weight = random_word(seed);
    sample->cpu = (uint32_t)random_word(seed);
    sample->access = (struct access){ACCESS_MADE, random_word(seed) % 4, 1 + random_word(seed) % 3,
                                     (uint16_t)random_word(seed), .address = random_word(seed)};
    for (uint64_t count = random_word(seed) % 8; count; count--)
        registers_set(&sample->registers, random_word(seed) % MAX_REGISTERS, random_word(seed));
}

static void write_random(uint32_t compression_level, struct example *example)
{
    unsigned short seed[3] = {1, 2, compression_level};
    OWNED(recording) *recording = example_recording();
    recording->compression_level = compression_level;
    OWNED_FD int fd = open(PATH, O_WRONLY | O_CREAT | O_TRUNC, 0600);
    OWNED(writer) *writer = NULL;
    assert_succeeds(writer_open(fd, PATH, recording, &writer));
    for (uint64_t time = 1; time <= 20000; time++) {
        struct record record = example_record(recording, (size_t)nrand48(seed) % RECORD_COUNT);
        record.time = time;
        if (record.kind == RECORD_SAMPLE) {
            record.sample.time = time;
            vary_sample(&record.sample, seed);
        }
        assert_succeeds(writer_add(writer, &record));
        describe(&example->lines, &record);
        if (nrand48(seed) % 2000 == 0)
            assert_succeeds(writer_flush(writer));
    }
    assert_succeeds(writer_finish(writer));
}

TEST(random_records_read_back_the_same_plain_or_compressed)
{
    for (uint32_t level = 0; level <= 3; level++) {
        SCOPED(example) example = {0};
        write_random(level, &example);
        SCOPED(reading) reading = read_back();
        assert_reads_whole(&reading, &example);
        assert_string_equal(reading.warnings, "");
    }
}

TEST(an_unfinished_file_has_everything_and_a_warning)
{
    SCOPED(example) example = example_write(false, FORMAT_VERSION);
    SCOPED(reading) reading = read_back();
    assert_reads_whole(&reading, &example);
    assert_contains(reading.warnings, "unfinished");
}

TEST(a_file_cut_at_any_byte_reads_up_to_the_cut)
{
    SCOPED(example) example = example_write(true, FORMAT_VERSION);
    for (size_t cut = example.file.size; cut-- > 0;) {
        assert_int_equal(truncate(PATH, (off_t)cut), 0);
        SCOPED(reading) reading = read_back();
        if (cut < example.data_start) {
            assert_true(text_starts_with(message_of(reading.error), PATH " is "));
            continue;
        }
        size_t expected = 0;
        for (size_t i = 0; i < RECORD_COUNT && example.file_ends[i] <= cut; i++)
            expected = example.line_ends[i];
        assert_succeeds(reading.error);
        assert_int_equal(reading.lines.size, expected);
        assert_memory_equal(buffer_text(&reading.lines), example.lines.bytes, expected);
        assert_contains(reading.warnings, "cut short");
    }
}

TEST(a_damaged_byte_loses_nothing_before_it)
{
    SCOPED(example) example = example_write(true, FORMAT_VERSION);
    OWNED_FD int fd = open(PATH, O_WRONLY);
    for (size_t at = 0; at < example.file.size; at++) {
        assert_int_equal(pwrite(fd, &(uint8_t){example.file.bytes[at] ^ 0xff}, 1, (off_t)at), 1);
        SCOPED(reading) reading = read_back();
        assert_int_equal(pwrite(fd, &example.file.bytes[at], 1, (off_t)at), 1);
        /* Damage to the header may do anything but crash. */
        for (size_t i = 0; i < RECORD_COUNT && example.file_ends[i] <= at; i++) {
            size_t start = i ? example.line_ends[i - 1] : 0;
            assert_non_null(memmem(buffer_text(&reading.lines), reading.lines.size,
                                   example.lines.bytes + start, example.line_ends[i] - start));
        }
    }
}

TEST(a_later_format_is_refused)
{
    SCOPED(example) example __attribute__((unused)) = example_write(true, FORMAT_VERSION + 1);
    SCOPED(reading) reading = read_back();
    assert_contains(message_of(reading.error), "needs a newer memprof");
}

static struct error *note_name(void *out, struct record *record)
{
    buffer_puts(out, record->comm.name);
    return NULL;
}

static void add_named(struct order *order, const struct recording *recording, uint64_t time,
                      const char *name)
{
    SCOPED(buffer) record = {0};
    record_encode(recording, &(struct record){RECORD_COMM, time, .comm = {.name = name}}, &record);
    assert_succeeds(order_add(order, (struct span){record.bytes, record.size}));
}

TEST(a_record_may_be_older_than_the_round_before_it)
{
    OWNED(recording) *recording = example_recording();
    SCOPED(buffer) seen = {0};
    OWNED(order) *order = order_new(recording, (struct record_sink){note_name, &seen, NULL});
    add_named(order, recording, 30, "d");
    add_named(order, recording, 10, "b");
    assert_succeeds(order_end_round(order));
    assert_string_equal(buffer_text(&seen), "");

    add_named(order, recording, 50, "g");
    add_named(order, recording, 20, "c");
    add_named(order, recording, 30, "e");
    add_named(order, recording, 0, "a");
    assert_succeeds(order_end_round(order));
    assert_string_equal(buffer_text(&seen), "abcde");

    add_named(order, recording, 50, "h");
    add_named(order, recording, 40, "f");
    assert_succeeds(order_finish(order));
    assert_string_equal(buffer_text(&seen), "abcdefgh");
    assert_int_equal(order_malformed_count(order), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(what_is_written_reads_back_the_same),
        SCRATCH_TEST(a_stored_source_beats_what_the_attr_suggests),
        SCRATCH_TEST(random_records_read_back_the_same_plain_or_compressed),
        SCRATCH_TEST(an_unfinished_file_has_everything_and_a_warning),
        SCRATCH_TEST(a_file_cut_at_any_byte_reads_up_to_the_cut),
        SCRATCH_TEST(a_damaged_byte_loses_nothing_before_it),
        SCRATCH_TEST(a_later_format_is_refused),
        cmocka_unit_test(a_record_may_be_older_than_the_round_before_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
