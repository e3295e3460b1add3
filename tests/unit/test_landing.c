#include "record/calibration/landing.h"
#include "support.h"

#define NOT_KNOWN (-2)
#define JUDGED(...) skid_of(landing_judge((const unsigned[LANDING_PLACES]){__VA_ARGS__}))

static int skid_of(struct landing landing)
{
    assert_true(landing.is_known || !landing.skid);
    return landing.is_known ? landing.skid : NOT_KNOWN;
}

TEST(the_skid_covers_all_but_the_stray_samples)
{
    assert_int_equal(JUDGED(120), 0);
    assert_int_equal(JUDGED(95, 2, 3, 4, 2, 3, 2, 3, 6), 0);
    assert_int_equal(JUDGED(3, 1, 0, 110, 1, 0, 0, 2, 3), 3);
    assert_int_equal(JUDGED(30, 28, 29, 27, 1, 0, 0, 2, 3), 3);
    assert_int_equal(JUDGED(10, 2, [LANDED_ON_LOAD] = 100), -1);
}

TEST(few_or_scattered_samples_decide_nothing)
{
    assert_int_equal(JUDGED(0), NOT_KNOWN);
    assert_int_equal(JUDGED(0, 0, 0, 20), NOT_KNOWN);
    assert_int_equal(JUDGED(40, 0, 0, 20, 0, 0, 0, 0, 60), NOT_KNOWN);
    assert_int_equal(JUDGED(50, [LANDED_ON_LOAD] = 50), NOT_KNOWN);
}

TEST(a_kept_result_saves_the_test)
{
    landing_keep(landing_judge((const unsigned[LANDING_PLACES]){[5] = 100}));
    assert_int_equal(skid_of(landing_find()), 5);
    assert_false(landing_find().is_new);
    landing_keep(landing_judge((const unsigned[LANDING_PLACES]){[LANDED_ON_LOAD] = 100}));
    assert_int_equal(skid_of(landing_find()), -1);
    landing_keep(landing_judge((const unsigned[LANDING_PLACES]){0}));
    assert_int_equal(skid_of(landing_find()), NOT_KNOWN);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_skid_covers_all_but_the_stray_samples),
        cmocka_unit_test(few_or_scattered_samples_decide_nothing),
        SCRATCH_TEST(a_kept_result_saves_the_test),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
