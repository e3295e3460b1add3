/* What is concluded from a burst's addresses, and from a site's observations. */
#include "record/bursts/estimates/phases.h"
#include "record/bursts/pattern.h"
#include "support.h"

#include <math.h>

#define START UINT64_C(0x7f0000100000)
#define POINTS 40

/* The steps repeat. */
static struct seen_pattern pattern_of_steps(const int64_t *steps, size_t count)
{
    uint64_t addresses[PATTERN_HITS] = {START};
    for (size_t i = 1; i < PATTERN_HITS; i++)
        addresses[i] = addresses[i - 1] + (uint64_t)steps[(i - 1) % count];
    return pattern_of_addresses(addresses, PATTERN_HITS);
}

#define ASSERT_PATTERN(expected, expected_stride, ...)                                             \
    do {                                                                                           \
        const int64_t steps[] = {__VA_ARGS__};                                                     \
        assert_int_equal(pattern_of_steps(steps, COUNT_OF(steps)).pattern, expected);              \
        assert_int_equal(pattern_of_steps(steps, COUNT_OF(steps)).stride, expected_stride);        \
    } while (0)

TEST(steps_give_the_pattern)
{
    ASSERT_PATTERN(PATTERN_FIXED, 0, 0);
    ASSERT_PATTERN(PATTERN_SEQUENTIAL, 64, 64);
    ASSERT_PATTERN(PATTERN_SEQUENTIAL, -8, -8);
    ASSERT_PATTERN(PATTERN_SEQUENTIAL, 4, 0, 4);
    ASSERT_PATTERN(PATTERN_SEQUENTIAL, 8, 8, 24, 8, 16);
    ASSERT_PATTERN(PATTERN_STRIDED, 65, 65);
    ASSERT_PATTERN(PATTERN_STRIDED, 4096, 4096, 4096, 4096, -12280);
    ASSERT_PATTERN(PATTERN_RANDOM, 0, 9000, -704, 320, 88000, -5120, 640, -99008, 1280, 7040, -192,
                   448);
}

TEST(unclear_steps_give_none)
{
    ASSERT_PATTERN(PATTERN_UNKNOWN, 0, 8, 90000, 8, -4096, 8, 7000, 8, 640);
    ASSERT_PATTERN(PATTERN_UNKNOWN, 0, 4096, -4096);
    assert_int_equal(pattern_of_addresses((uint64_t[]){8, 16, 24}, 3).pattern, PATTERN_UNKNOWN);
}

/* Point i is at time 100 + i, and its speed has noise of up to 20%. */
static struct phases phases_of(bool (*is_slow)(size_t), enum scope_axis told_by)
{
    struct phase_point points[POINTS];
    for (size_t i = 0; i < POINTS; i++) {
        points[i] =
            (struct phase_point){{100 + i, 7, START + i * 37 % POINTS},
                                 {0.04 * (double)(i * 7 % 11) - 3.0 * is_slow(i), NAN, NAN}};
        if (told_by != AXIS_TIME)
            points[i].place[told_by] += UINT64_C(1000) * is_slow(i);
    }
    struct phase whole = {{WHOLE_INTERVAL, WHOLE_INTERVAL, WHOLE_INTERVAL}};
    return phases_find(whole, points, POINTS, 3);
}

static bool never(size_t index)
{
    return index >= POINTS;
}

static bool in_the_middle(size_t index)
{
    return index >= 12 && index < 30;
}

static bool by_turns(size_t index)
{
    return index % 2;
}

TEST(noise_makes_no_phases)
{
    SCOPED(phases) phases = phases_of(never, AXIS_TIME);
    assert_int_equal(phases.all.count, 1);
}

TEST(a_slow_stretch_is_a_phase)
{
    SCOPED(phases) phases = phases_of(in_the_middle, AXIS_TIME);
    assert_int_equal(phases.all.count, 3);
    assert_int_equal(phases.all.items[1].scope[AXIS_TIME].first, 112);
    assert_int_equal(phases.all.items[1].scope[AXIS_TIME].last, 129);
}

TEST(behaviours_that_take_turns_are_told_apart_by_thread_or_address)
{
    for (enum scope_axis axis = AXIS_THREAD; axis <= AXIS_ADDRESS; axis++) {
        SCOPED(phases) phases = phases_of(by_turns, axis);
        assert_int_equal(phases.all.count, 2);
        assert_true(phases.all.items[0].scope[axis].last + 900 <
                    phases.all.items[1].scope[axis].first);
        assert_int_equal(phases.all.items[0].scope[AXIS_TIME].last, UINT64_MAX);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(steps_give_the_pattern),
        cmocka_unit_test(unclear_steps_give_none),
        cmocka_unit_test(noise_makes_no_phases),
        cmocka_unit_test(a_slow_stretch_is_a_phase),
        cmocka_unit_test(behaviours_that_take_turns_are_told_apart_by_thread_or_address),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
