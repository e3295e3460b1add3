/* The bytes here are spelled out from doc/format.md: they pin the format, not only the code. */
#include "perfdata/payload.h"
#include "sample/call_stack.h"
#include "support.h"
#include "unwind/stack_dump.h"

#define MAGIC 'm', 'p', 'r', 'f'
#define WORD(low) low, 0, 0, 0, 0, 0, 0, 0
#define COMPUTED_LOAD 1, 0, 6, 0, 2, 1, 2, 1, 8, 0
#define DECODE(sample, ...)                                                                        \
    payload_decode(                                                                                \
        (struct span){(const uint8_t[]){__VA_ARGS__}, sizeof((const uint8_t[]){__VA_ARGS__})},     \
        sample)

static const struct sample full = {
    .access = {.status = ACCESS_MADE,
               .op = OP_LOAD,
               .method = ADDRESS_COMPUTED,
               .width = 8,
               .is_in_frame = true,
               .has_base_only = true,
               .base = {.start = 0x10, .displacement = -1, .stride = 0x18},
               .is_tls = true,
               .tls = {.module = 0x20, .offset = 0x28, .is_exact = true}},
    .registers = {.state = REGISTERS_AFTER, .valid = 0x81, .values = {[0] = 0x30, [7] = 0x38}},
};

// clang-format off
static const uint8_t full_bytes[] = {
    MAGIC,
    COMPUTED_LOAD,
    3, 0, 24, 0, WORD(0x10), 255, 255, 255, 255, 255, 255, 255, 255, WORD(0x18),
    4, 0, 17, 0, WORD(0x20), WORD(0x28), 1,
    2, 0, 26, 0, 2, 0, WORD(0x81), WORD(0x30), WORD(0x38),
    0, 0, 0, 0, 0, 0, 0,
};
// clang-format on

static void assert_encodes_as_full(const struct sample *sample)
{
    SCOPED(buffer) out = {0};
    payload_encode(sample, &out);
    assert_int_equal(out.size, sizeof full_bytes);
    assert_memory_equal(out.bytes, full_bytes, sizeof full_bytes);
}

TEST(every_field_is_written_as_documented)
{
    assert_encodes_as_full(&full);
    assert_int_equal(sizeof full_bytes % 8, 4);
}

TEST(every_field_is_read_back)
{
    struct sample sample = {0};
    assert_true(payload_decode((struct span){full_bytes, sizeof full_bytes}, &sample));
    assert_true(sample.is_complete);
    assert_encodes_as_full(&sample);
}

TEST(a_heap_block_is_as_documented)
{
    // clang-format off
    static const uint8_t bytes[] = {
        MAGIC,
        1, 0, 6, 0, 0, 0, 0, 0, 0, 0,
        8, 0, 28, 0, WORD(7), WORD(0x40), WORD(0x18), 1, 0x80, 0x04, 5,
        0, 0, 0, 0, 0, 0,
    };
    // clang-format on
    static const uint64_t callers[] = {0x100, 0xfd};
    struct sample written = {.block = {7, 0x40, 0x18, true, callers, .caller_count = 2}},
                  read = {0};
    SCOPED(buffer) out = {0};
    payload_encode(&written, &out);
    assert_int_equal(out.size, sizeof bytes);
    assert_memory_equal(out.bytes, bytes, sizeof bytes);

    uint64_t storage[3];
    assert_true(payload_decode((struct span){bytes, sizeof bytes}, &read));
    block_callers_unpack(&read.block, storage, COUNT_OF(storage));
    assert_int_equal(read.block.start, 0x40);
    assert_int_equal(read.block.caller_count, 2);
    assert_memory_equal(read.block.callers, callers, sizeof callers);
}

TEST(frame_words_are_written_and_the_dump_is_not)
{
    // clang-format off
    static const uint8_t bytes[] = {
        MAGIC,
        1, 0, 6, 0, 0, 0, 0, 2, 0, 0,
        5, 0, 6, 0, 0, 0, 2, 0x20, 0x40, 0,
        10, 0, 12, 0, 8, 0, 0, 0, WORD(0x77),
        0, 0, 0, 0,
    };
    // clang-format on
    static const uint8_t dump[32] = {1, 2, 3};
    struct sample written = {
        .access.is_failed_exchange = true,
        .calls = {&(struct frame){1, 0x10, .cfa = 0x30}, .count = 1},
        .stack = {dump, sizeof dump},
        .frame_words = {(const uint8_t *)&(struct frame_word){8, 0x77}, sizeof(struct frame_word)}};
    SCOPED(buffer) out = {0};
    payload_encode(&written, &out);
    assert_int_equal(out.size, sizeof bytes);
    assert_memory_equal(out.bytes, bytes, sizeof bytes);

    struct sample read = {.calls = written.calls};
    uint64_t value = 0;
    assert_true(payload_decode((struct span){bytes, sizeof bytes}, &read));
    assert_true(read.access.is_failed_exchange);
    assert_true(sample_read_stack(&read, 0x18, 8, &value));
    assert_int_equal(value, 0x77);
    assert_false(sample_read_stack(&read, 0x10, 8, &value));
    assert_false(sample_read_stack(&read, 0x1c, 8, &value));
}

TEST(the_frame_bytes_of_earlier_recordings_are_read)
{
    static const uint8_t bytes[] = {MAGIC, 6, 0, 16, 0, WORD(5), WORD(6)};
    struct sample read = {.calls = {&(struct frame){.sp = 0x10}, .count = 1}};
    uint64_t value = 0;
    assert_true(payload_decode((struct span){bytes, sizeof bytes}, &read));
    assert_true(sample_read_stack(&read, 0x18, 8, &value));
    assert_int_equal(value, 6);
}

TEST(unknown_tags_are_skipped)
{
    struct sample sample = {0};
    assert_true(DECODE(&sample, MAGIC, 0xfe, 0x7f, 3, 0, 1, 0, 6, 0xfd, 0x7f, 0, 0, COMPUTED_LOAD));
    assert_int_equal(sample.access.method, ADDRESS_COMPUTED);
    assert_int_equal(sample.access.width, 8);
}

TEST(a_field_may_grow_at_its_end)
{
    struct sample sample = {0};
    assert_true(DECODE(&sample, MAGIC, 4, 0, 19, 0, WORD(1), WORD(2), 1, 9, 9, COMPUTED_LOAD));
    assert_int_equal(sample.access.tls.offset, 2);
    assert_int_equal(sample.access.width, 8);
}

TEST(unknown_values_read_as_unknown)
{
    struct sample sample = {0};
    assert_true(DECODE(&sample, MAGIC, 1, 0, 6, 0, 2, 99, 99, 0xfe, 4, 0));
    assert_int_equal(sample.access.status, ACCESS_MADE);
    assert_int_equal(sample.access.op, OP_UNKNOWN);
    assert_int_equal(sample.access.method, ADDRESS_UNKNOWN);
    assert_false(sample.access.is_in_frame);
}

TEST(other_raw_data_is_left_alone)
{
    struct sample sample = {0};
    assert_true(DECODE(&sample, 'i', 'b', 's', '!', COMPUTED_LOAD));
    assert_true(payload_decode((struct span){0}, &sample));
    assert_false(sample.is_complete);
    assert_int_equal(sample.access.status, ACCESS_UNEXAMINED);
}

TEST(short_fields_are_malformed)
{
    struct sample sample = {0};
    assert_false(DECODE(&sample, MAGIC, 1, 0, 2, 0, 2, 1));
    assert_false(DECODE(&sample, MAGIC, 99, 0, 9, 0, 1));
    assert_false(DECODE(&sample, MAGIC, 2, 0, 18, 0, 2, 0, WORD(3), WORD(1)));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_field_is_written_as_documented),
        cmocka_unit_test(every_field_is_read_back),
        cmocka_unit_test(a_heap_block_is_as_documented),
        cmocka_unit_test(frame_words_are_written_and_the_dump_is_not),
        cmocka_unit_test(the_frame_bytes_of_earlier_recordings_are_read),
        cmocka_unit_test(unknown_tags_are_skipped),
        cmocka_unit_test(a_field_may_grow_at_its_end),
        cmocka_unit_test(unknown_values_read_as_unknown),
        cmocka_unit_test(other_raw_data_is_left_alone),
        cmocka_unit_test(short_fields_are_malformed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
