/* Footprints from synthetic draws. The generator is seeded, so every run sees the same ones. */
#include "record/bursts/estimates/footprint.h"
#include "support.h"

#define KB (UINT64_C(1) << 10)
#define MB (UINT64_C(1) << 20)
#define BASE UINT64_C(0x7f0000000000)
#define TRIALS 20

static uint64_t scramble(uint64_t value)
{
    value = (value ^ value >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    value = (value ^ value >> 27) * UINT64_C(0x94d049bb133111eb);
    return value ^ value >> 31;
}

/** Makes a sample's offset in data of this size from two random numbers. */
typedef uint64_t draw(uint64_t size, uint64_t a, uint64_t b);

static uint64_t estimate(draw *offset, uint64_t size, int64_t stride, size_t count, uint64_t seed)
{
    OWNED_MEMORY uint64_t *addresses = allocate(count, sizeof *addresses);
    for (size_t i = 0; i < count; i++) {
        uint64_t random = scramble((seed << 32) + i + 1);
        addresses[i] = BASE + offset(size, random, scramble(random));
    }
    return footprint_estimate(addresses, count, stride);
}

/* Nine trials in ten must be within the factor. */
static void check(draw *offset, uint64_t size, int64_t stride, size_t count, uint64_t truth,
                  double factor)
{
    unsigned wrong = 0, trials = count > 10000 ? 1 : TRIALS;
    for (unsigned seed = 0; seed < trials; seed++) {
        double ratio = (double)estimate(offset, size, stride, count, seed) / (double)truth;
        if ((ratio > factor || ratio < 1 / factor) && ++wrong > trials / 10)
            fail_msg("%zu samples of %zu bytes: %.3f times the truth", count, (size_t)size, ratio);
    }
}

static uint64_t anywhere(uint64_t size, uint64_t a, uint64_t b)
{
    (void)b;
    return a % size & ~UINT64_C(7);
}

TEST(an_array_of_any_size_is_measured_from_few_samples_or_many)
{
    for (uint64_t size = 4 * KB; size <= 1024 * MB; size *= 8) {
        check(anywhere, size, 8, 8, size, 2);
        check(anywhere, size, 0, 50, size, 1.5);
        check(anywhere, size, 0, 1000, size, 1.2);
        check(anywhere, size, 0, 50000, size, 1.1);
    }
    check(anywhere, 8, 0, 5, 64, 1);
}

static uint64_t every_256th_byte(uint64_t size, uint64_t a, uint64_t b)
{
    (void)b;
    return a % size & ~UINT64_C(255);
}

static uint64_t first_columns(uint64_t width, uint64_t a, uint64_t b)
{
    return a % 6000 * 48000 + anywhere(width, b, 0);
}

TEST(skipped_lines_count_only_if_the_walk_comes_back_for_them)
{
    for (size_t count = 20; count <= 200000; count *= 10) {
        check(every_256th_byte, 64 * MB, -256, count, 16 * MB, 1.4);
        check(first_columns, 8, 48000, count, UINT64_C(6000) * 64, 1.4);
        check(first_columns, 4800, 48000, count, UINT64_C(6000) * 4800, 1.8);
        check(first_columns, 48000, 48000, count, UINT64_C(6000) * 48000, 1.4);
    }
    check(every_256th_byte, 64 * MB, 0, 200, 16 * MB, 1.2);
}

static uint64_t four_blocks(uint64_t size, uint64_t a, uint64_t b)
{
    return b % 4 * (4096 * MB + 80) + every_256th_byte(size, a, 0);
}

TEST(the_space_between_blocks_is_left_out)
{
    check(four_blocks, 8 * MB, 256, 60, 8 * MB, 1.5);
    check(four_blocks, 8 * MB, 0, 1000, 8 * MB, 1.2);
}

static uint64_t scattered_nodes(uint64_t nodes, uint64_t a, uint64_t b)
{
    (void)b;
    return scramble(a % nodes + 1) % (256 * MB) & ~UINT64_C(15);
}

TEST(nodes_that_lie_far_apart_are_counted_by_their_repeats)
{
    check(scattered_nodes, 20, 0, 40, UINT64_C(20) * 64, 1.6);
    check(scattered_nodes, 256, 0, 150, 16 * KB, 1.6);
    check(scattered_nodes, 16384, 0, 8000, MB, 1.6);
    check(scattered_nodes, 16384, 0, 100000, MB, 1.1);
}

/* Every depth has the same cost, which is the worst case. */
static uint64_t binary_search(uint64_t size, uint64_t a, uint64_t b)
{
    uint64_t part = size >> b % (unsigned)__builtin_ctzll(size / 8);
    return a % size / part * part + part / 2;
}

static uint64_t stalls_at_each_page(uint64_t size, uint64_t a, uint64_t b)
{
    return a % size & ~(b % 2 ? 4 * KB - 1 : 7);
}

TEST(lines_that_are_hit_more_often_do_not_hide_the_others)
{
    for (size_t count = 200; count <= 20000; count *= 10) {
        check(binary_search, 256 * MB, 0, count, 256 * MB, 1.5);
        check(stalls_at_each_page, 64 * MB, 8, count, 64 * MB, 1.2);
    }
}

/* Depths that are in the cache have hardly any cost. */
static uint64_t search_below_the_cache(uint64_t size, uint64_t a, uint64_t b)
{
    uint64_t part = size >> (8 + b % 15);
    return a % size / part * part + part / 2;
}

TEST(a_few_repeats_never_make_a_large_tree_small)
{
    for (unsigned seed = 0; seed < 100; seed++) {
        uint64_t bytes = estimate(search_below_the_cache, 256 * MB, 0, 100 + 20 * seed, seed);
        assert_true(!bytes || bytes > 128 * MB);
    }
}

/* Bursts see executions in a row, so the top of the tree is in each of them. */
TEST(nor_do_a_few_descents_from_its_root)
{
    for (unsigned trial = 0; trial < 200; trial++) {
        uint64_t addresses[12 * 21], count = 0;
        for (unsigned descent = 0; descent < 2 + trial % 20; descent++) {
            uint64_t path = scramble(trial * 100 + descent + 1) | UINT64_C(1) << 63;
            for (unsigned depth = 0; depth < 12; depth++)
                addresses[count++] = BASE + scramble(path >> (63 - depth)) % (256 * MB);
        }
        uint64_t bytes = footprint_estimate(addresses, count, 0);
        assert_true(!bytes || bytes > 128 * MB);
    }
}

static uint64_t far_apart(uint64_t size, uint64_t a, uint64_t b)
{
    (void)b;
    return a % size << 32;
}

TEST(thin_evidence_gives_no_figure)
{
    assert_int_equal(footprint_estimate(NULL, 0, 0), 0);
    assert_int_equal(estimate(anywhere, MB, 8, 4, 0), 0);
    assert_int_equal(estimate(scattered_nodes, 256, 0, 10, 0), 0);
    assert_int_equal(estimate(scattered_nodes, 256, 0, 40, 0), 0);
    assert_int_equal(estimate(scattered_nodes, 16384, 0, 1000, 0), 0);
    assert_int_equal(estimate(far_apart, 10000, 8, 6, 0), 0);
    uint64_t extremes[] = {0, 64, 128, UINT64_MAX - 64, UINT64_MAX};
    assert_in_range(footprint_estimate(extremes, COUNT_OF(extremes), INT64_MIN), 0, KB);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_array_of_any_size_is_measured_from_few_samples_or_many),
        cmocka_unit_test(skipped_lines_count_only_if_the_walk_comes_back_for_them),
        cmocka_unit_test(the_space_between_blocks_is_left_out),
        cmocka_unit_test(nodes_that_lie_far_apart_are_counted_by_their_repeats),
        cmocka_unit_test(lines_that_are_hit_more_often_do_not_hide_the_others),
        cmocka_unit_test(a_few_repeats_never_make_a_large_tree_small),
        cmocka_unit_test(nor_do_a_few_descents_from_its_root),
        cmocka_unit_test(thin_evidence_gives_no_figure),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
