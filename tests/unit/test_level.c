#include "perfdata/trailer.h"
#include "record/calibration/kept.h"
#include "record/calibration/ladder.h"
#include "support.h"

#include <glob.h>
#include <time.h>

#define KB (UINT64_C(1) << 10)
#define MB (UINT64_C(1) << 20)

/* As measured in a virtual machine on Zen 3, with a fraction of the L3 that it states. */
static const struct ladder shared = {{32 * KB, 512 * KB, 32 * MB},
                                     {{8 * KB, 1.2, 0.2},
                                      {32 * KB, 1.3, 0.2},
                                      {64 * KB, 3.7, 0.6},
                                      {256 * KB, 4.2, 0.6},
                                      {512 * KB, 8, 0.7},
                                      {MB, 14, 1.2},
                                      {4 * MB, 20, 1.3},
                                      {8 * MB, 110, 2.9},
                                      {16 * MB, 135, 3.2}},
                                     9};

/* An invented machine whose L3 holds the whole ladder. */
static const struct ladder roomy = {
    {48 * KB, MB, 96 * MB},
    {{8 * KB, 1, 0.1}, {32 * KB, 1, 0.1}, {128 * KB, 3, 0.3}, {2 * MB, 9, 0.5}, {64 * MB, 14, 0.6}},
    5};

static const char *level_on(const struct ladder *ladder, enum access_pattern pattern,
                            int64_t stride, uint64_t footprint, double latency_ns)
{
    struct estimate estimate = {.latency_ns = latency_ns,
                                .method = latency_ns > 0 ? LATENCY_PROGRESS : LATENCY_UNKNOWN,
                                .pattern = pattern,
                                .stride = stride,
                                .footprint = footprint};
    const char *name = estimated_level_name(level_estimate(&estimate, ladder));
    return name ? name : "";
}

#define assert_level(expected, ...) assert_string_equal(level_on(&shared, __VA_ARGS__), expected)

TEST(a_chase_is_placed_by_its_size_and_its_latency)
{
    assert_level("L1 hit", PATTERN_CHASE, 0, 16 * KB, 1.4);
    assert_level("L2 hit", PATTERN_CHASE, 0, 256 * KB, 11);
    assert_level("L3 hit", PATTERN_CHASE, 0, MB, 20);
    assert_level("L3 or RAM hit", PATTERN_CHASE, 0, 4 * MB, 60);
    assert_level("RAM hit", PATTERN_CHASE, 0, 4 * MB, 140);
    assert_level("RAM hit", PATTERN_CHASE, 0, 256 * MB, 160);
    assert_string_equal(level_on(&roomy, PATTERN_CHASE, 0, 8 * MB, 11), "L3 hit");
    assert_string_equal(level_on(&roomy, PATTERN_CHASE, 0, 1024 * MB, 90), "RAM hit");
}

TEST(misses_that_overlap_are_still_misses)
{
    assert_level("RAM hit", PATTERN_RANDOM, 0, 256 * MB, 18);
    assert_level("RAM hit", PATTERN_STRIDED, 256, 64 * MB, 5);
    assert_level("RAM hit", PATTERN_SEQUENTIAL, -64, 256 * MB, 3.3);
    assert_level("L3 or RAM hit", PATTERN_RANDOM, 0, 256 * MB, 0);
}

TEST(a_large_footprint_that_is_quick_may_be_used_in_blocks)
{
    assert_level("L3 or RAM hit", PATTERN_SEQUENTIAL, 8, 256 * MB, 0.5);
    assert_level("", PATTERN_SEQUENTIAL, 8, 256 * MB, 0.1);
    assert_level("", PATTERN_STRIDED, 8000, 256 * MB, 1);
    assert_level("", PATTERN_RANDOM, 0, 256 * MB, 2);
    assert_level("", PATTERN_CHASE, 0, 256 * MB, 4);
    assert_level("", PATTERN_SEQUENTIAL, 8, 256 * MB, 0);
}

TEST(a_small_footprint_that_is_slow_may_be_evicted_or_contended)
{
    assert_level("L1 hit", PATTERN_FIXED, 0, 0, 1);
    assert_level("L1 or L2 hit", PATTERN_FIXED, 0, 64, 6);
    assert_level("", PATTERN_FIXED, 0, 64, 60);
    assert_level("", PATTERN_FIXED, 0, 64, 0);
    /* These lines all fall in the same few sets. */
    assert_level("", PATTERN_STRIDED, 4096, 512 * KB, 5);
}

TEST(no_latency_puts_small_data_far_or_large_data_near)
{
    const int64_t strides[] = {0, 8, -64, 200, 4096, INT64_MIN};
    for (unsigned i = 0; i < 2 * COUNT_OF(strides) * PATTERN_COUNT * 20; i++) {
        const struct ladder *ladder = i % 2 ? &shared : &roomy;
        unsigned rest = i / 2 / COUNT_OF(strides), doublings = rest / PATTERN_COUNT;
        int64_t stride = strides[i / 2 % COUNT_OF(strides)];
        double latency = doublings ? 0.005 * (1 << doublings) : 0;
        const char *small = level_on(ladder, rest % PATTERN_COUNT, stride, 64 * KB, latency);
        const char *large = level_on(ladder, rest % PATTERN_COUNT, stride, 200 * MB, latency);
        assert_false(strstr(small, "L3") || strstr(small, "RAM"));
        assert_false(strstr(large, "L1") || strstr(large, "L2"));
    }
    assert_level("", PATTERN_CHASE, 0, 0, 150);
    assert_string_equal(level_on(&(struct ladder){0}, PATTERN_CHASE, 0, 256 * MB, 150), "");
}

static struct ladder ladder_of_a_recording(bool has_estimates)
{
    OWNED(recording) *recording = recording_new();
    if (has_estimates)
        vec_push(&recording->estimates.all, (struct scoped_estimate){0});
    ladder_add(recording, true);
    return recording->ladder;
}

TEST(the_ladder_is_measured_only_for_estimates_and_then_kept)
{
    assert_int_equal(ladder_of_a_recording(false).rung_count, 0);
    assert_int_equal(access("memprof", F_OK), -1);
    struct ladder first = ladder_of_a_recording(true), second = ladder_of_a_recording(true);
    assert_in_range(first.rung_count, 10, MAX_RUNGS);
    assert_true(first.rungs[first.rung_count - 1].latency_ns > 3 * first.rungs[0].latency_ns);
    assert_int_equal(first.rung_count, second.rung_count);
    for (unsigned i = 0; i < first.rung_count; i++)
        assert_float_equal(first.rungs[i].latency_ns, second.rungs[i].latency_ns, 0.001);
}

TEST(what_is_kept_is_used_only_if_it_is_whole_and_fresh)
{
    SCOPED(buffer) written = {0};
    SCOPED(buffer) read = {0};
    buffer_puts(&written, "figures");
    kept_write("test", &written, KEPT_BRIEFLY_SECONDS);
    assert_true(kept_read("test", &read));
    assert_string_equal(buffer_text(&read), "figures");

    glob_t found;
    assert_int_equal(glob("memprof/machine/*", 0, NULL, &found), 0);
    assert_int_equal(found.gl_pathc, 1);
    assert_int_equal(truncate(found.gl_pathv[0], 20), 0);
    assert_false(kept_read("test", &read));
    kept_write("test", &written, KEPT_BRIEFLY_SECONDS);
    OWNED_FD int fd = open(found.gl_pathv[0], O_WRONLY | O_CLOEXEC);
    globfree(&found);
    uint64_t expired = (uint64_t)time(NULL) - 1;
    assert_true(file_write_all(fd, &expired, sizeof expired));
    assert_false(kept_read("test", &read));

    setenv("XDG_CACHE_HOME", "/dev/null", 1);
    kept_write("test", &written, KEPT_BRIEFLY_SECONDS);
    assert_false(kept_read("test", &read));
}

TEST(a_ladder_that_is_cut_short_or_out_of_order_is_not_used)
{
    OWNED(recording) *written = recording_new();
    written->ladder = shared;
    for (unsigned damage = 0; damage < 3; damage++) {
        SCOPED(buffer) entry = {0};
        written->ladder.rungs[1].bytes = damage == 2 ? KB : 32 * KB;
        assert_true(trailer_encode_ladder(written, &entry));
        OWNED(recording) *read = recording_new();
        struct cursor in =
            cursor_over((struct span){entry.bytes, entry.size - (damage == 1)}, false);
        trailer_decode_ladder(read, &in);
        assert_int_equal(in.overrun, damage != 0);
        assert_int_equal(read->ladder.rung_count, damage ? 0 : shared.rung_count);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_chase_is_placed_by_its_size_and_its_latency),
        cmocka_unit_test(misses_that_overlap_are_still_misses),
        cmocka_unit_test(a_large_footprint_that_is_quick_may_be_used_in_blocks),
        cmocka_unit_test(a_small_footprint_that_is_slow_may_be_evicted_or_contended),
        cmocka_unit_test(no_latency_puts_small_data_far_or_large_data_near),
        SCRATCH_TEST(the_ladder_is_measured_only_for_estimates_and_then_kept),
        SCRATCH_TEST(what_is_kept_is_used_only_if_it_is_whole_and_fresh),
        cmocka_unit_test(a_ladder_that_is_cut_short_or_out_of_order_is_not_used),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
