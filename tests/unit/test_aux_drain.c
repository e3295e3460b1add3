/* Drains a ring and an AUX buffer that are written out as the kernel's SPE driver would. */
#include "base/clock.h"
#include "perfdata/decode.h"
#include "record/aux_drain.h"
#include "source/source.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include <cmocka.h>

#define BYTES 4096
#define RECORD_BYTES 32
#define PID 100
#define ID 7

struct rig {
    struct recording *recording;
    struct {
        struct perf_event_mmap_page control;
        uint8_t data[BYTES];
    } mapped;
    uint8_t aux[BYTES];
    struct ring ring;
    struct aux_drain drain;
    struct moment since;
    uint64_t written;
    char seen[256]; /* "ADDRESS:TID " for each sample of the last pass */
    uint64_t last_time;
};

static int set_up(void **state)
{
    struct rig *rig = *state = NEW(struct rig);
    const struct source *source = source_named("spe");
    struct perf_event_attr attr = {.type = 9, .sample_period = 4096, .sample_id_all = 1};
    attr.sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID |
                       PERF_SAMPLE_TIME | PERF_SAMPLE_CPU | source->sample_type;
    rig->recording = recording_new();
    rig->mapped.control.data_offset = sizeof rig->mapped.control;
    rig->ring =
        (struct ring){.control = &rig->mapped.control,
                      .size = BYTES,
                      .aux = rig->aux,
                      .aux_size = BYTES,
                      .aux_evsel = recording_add_evsel(rig->recording, &attr, "arm_spe_0//"),
                      .aux_id = ID};
    rig->drain = aux_drain_make(&rig->ring, rig->recording);
    rig->since = moment_now();
    return 0;
}

static int tear_down(void **state)
{
    struct rig *rig = *state;
    aux_drain_clear(&rig->drain);
    buffer_clear(&rig->ring.joined);
    recording_free(rig->recording);
    free(rig);
    return 0;
}

/* Far enough from the last for any error of the clocks. */
static struct moment later(void)
{
    usleep(500);
    return moment_now();
}

static void add_record(struct rig *rig, struct perf_event_header header, uint32_t tid,
                       const uint64_t *words, size_t count)
{
    SCOPED(buffer) bytes = {0};
    header.size = (uint16_t)(sizeof header + 8 * (count + 4));
    buffer_append(&bytes, &header, sizeof header);
    buffer_append(&bytes, words, 8 * count);
    buffer_u32(&bytes, tid == NO_TASK ? NO_TASK : PID);
    buffer_u32(&bytes, tid);
    buffer_append(&bytes, (uint64_t[]){later().ns, 0, ID}, 24);
    for (size_t i = 0; i < bytes.size; i++)
        rig->mapped.data[rig->mapped.control.data_head++ % BYTES] = bytes.bytes[i];
}

static void add_switch(struct rig *rig, uint32_t tid, uint16_t misc)
{
    add_record(rig, (struct perf_event_header){PERF_RECORD_SWITCH, misc, 0}, tid, NULL, 0);
}

static void add_load_at(struct rig *rig, uint8_t address, uint64_t ticks)
{
    uint8_t packets[RECORD_BYTES] = {0xb0, 4, [9] = 0x49, 0, 0xb2, address, [23] = 0x71};
    for (int i = 0; i < 8; i++)
        packets[24 + i] = (uint8_t)(ticks >> 8 * i);
    memcpy(rig->aux + rig->written % BYTES, packets, sizeof packets);
    rig->written += sizeof packets;
}

static uint64_t add_load(struct rig *rig, uint8_t address)
{
    struct moment now = later();
    add_load_at(rig, address, now.ticks);
    return now.ns;
}

static void end_stretch(struct rig *rig, uint32_t tid, uint64_t flags)
{
    uint64_t head = rig->mapped.control.aux_head, words[] = {head, rig->written - head, flags};
    add_record(rig, (struct perf_event_header){PERF_RECORD_AUX, 0, 0}, tid, words, 3);
    rig->mapped.control.aux_head = rig->written;
}

static const char *pass(struct rig *rig, size_t limit)
{
    SCOPED(buffer) out = {0};
    aux_drain_pass(&rig->drain, rig->since, limit, &out);
    assert_int_equal(rig->mapped.control.aux_tail, rig->mapped.control.aux_head);
    assert_int_equal(rig->mapped.control.data_tail, rig->mapped.control.data_head);
    char *at = rig->seen;
    *at = 0;
    for (struct cursor in = cursor_over((struct span){out.bytes, out.size}, false); in.left;) {
        struct cursor ahead = in;
        struct record record;
        assert_true(record_decode(rig->recording, cursor_span(&in, record_header_read(&ahead).size),
                                  &record));
        assert_int_equal(record.pid, PID);
        at += snprintf(at, 16, "%u:%u ", (uint8_t)record.sample.access.address, record.tid);
        rig->last_time = record.time;
    }
    return rig->seen;
}

static void a_sample_is_of_the_next_task_to_leave(void **state)
{
    struct rig *rig = *state;
    add_load(rig, 1);
    add_switch(rig, 11, PERF_RECORD_MISC_SWITCH_OUT);
    assert_string_equal(pass(rig, SIZE_MAX), "");
    add_switch(rig, 12, 0);
    add_load(rig, 2);
    add_switch(rig, NO_TASK, PERF_RECORD_MISC_SWITCH_OUT); /* it has ended */
    uint64_t time = add_load(rig, 3);
    end_stretch(rig, 13, 0);
    assert_string_equal(pass(rig, SIZE_MAX), "1:11 2:12 3:13 ");
    assert_in_range(rig->last_time, time - NS_PER_MS / 4, time + NS_PER_MS / 4);
}

static void the_buffer_is_used_round_and_round(void **state)
{
    struct rig *rig = *state;
    for (int round = 0; round < 3; round++) {
        memset(rig->aux, 0, BYTES);
        /* Padding, which no record announces. */
        rig->mapped.control.aux_head = rig->written += BYTES - 2 * RECORD_BYTES;
        add_load(rig, 1);
        add_load(rig, 2);
        end_stretch(rig, 11, 0);
        assert_string_equal(pass(rig, SIZE_MAX), "1:11 2:11 ");
    }
    assert_memory_equal(&rig->drain.losses, &(struct aux_losses){0}, sizeof rig->drain.losses);
}

static void samples_of_unknown_tasks_are_counted_as_lost(void **state)
{
    struct rig *rig = *state;
    add_load(rig, 1);
    rig->mapped.control.aux_head = rig->written; /* its AUX record found no room */
    assert_string_equal(pass(rig, SIZE_MAX), "");
    add_load(rig, 2);
    add_record(rig, (struct perf_event_header){PERF_RECORD_LOST, 0, 0}, 12, (uint64_t[]){ID, 2}, 2);
    end_stretch(rig, 12, 0);
    add_load(rig, 3);
    add_load(rig, 4);
    end_stretch(rig, 12, 0);
    assert_string_equal(pass(rig, 1), "3:12 ");
    assert_int_equal(rig->drain.losses.dropped, 3);
}

static void other_losses_are_told(void **state)
{
    struct rig *rig = *state;
    add_load_at(rig, 1, 0);
    add_load_at(rig, 2, rig->since.ticks + (UINT64_C(1) << 50));
    add_load(rig, 3);
    add_load(rig, 4);
    rig->written -= 10;
    end_stretch(rig, 11, PERF_AUX_FLAG_TRUNCATED | PERF_AUX_FLAG_PARTIAL | PERF_AUX_FLAG_COLLISION);
    assert_string_equal(pass(rig, SIZE_MAX), "3:11 ");
    struct aux_losses wanted = {.mistimed = 2, .bad_bytes = 22, .truncations = 1, .collisions = 1};
    assert_memory_equal(&rig->drain.losses, &wanted, sizeof wanted);
    SCOPED(notes) notes = {0};
    aux_losses_tell(&rig->drain.losses, "spe", &notes);
    assert_int_equal(notes.all.count, 4);
}

#define RIGGED(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        RIGGED(a_sample_is_of_the_next_task_to_leave),
        RIGGED(the_buffer_is_used_round_and_round),
        RIGGED(samples_of_unknown_tasks_are_counted_as_lost),
        RIGGED(other_losses_are_told),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
