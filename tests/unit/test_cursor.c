#include "base/cursor.h"
#include "support.h"

static const uint8_t counting[] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
static const struct span all = {counting, sizeof counting};

TEST(integers_are_read_unaligned_in_either_byte_order)
{
    struct cursor little = cursor_over(all, false), big = cursor_over(all, true);
    assert_int_equal(cursor_u8(&little), 1);
    assert_int_equal(cursor_u16(&little), 0x0302);
    assert_int_equal(cursor_u32(&little), 0x07060504);
    assert_int_equal(cursor_u64(&little), 0x0f0e0d0c0b0a0908);
    assert_int_equal(cursor_u8(&big), 1);
    assert_int_equal(cursor_u16(&big), 0x0203);
    assert_int_equal(cursor_u32(&big), 0x04050607);
    assert_int_equal(cursor_u64(&big), 0x08090a0b0c0d0e0f);
    assert_false(little.overrun || big.overrun);
}

TEST(nothing_is_read_after_an_overrun)
{
    struct cursor in = cursor_over(all, false);
    cursor_u64(&in);
    assert_int_equal(cursor_u64(&in), 0);
    assert_true(in.overrun);
    assert_int_equal(cursor_u8(&in), 0);
}

TEST(an_array_size_cannot_wrap_round)
{
    struct cursor in = cursor_over(all, false);
    assert_int_equal(cursor_array(&in, 3, 2).size, 6);
    assert_false(in.overrun);
    assert_int_equal(cursor_array(&in, (UINT64_C(1) << 61) + 1, 8).size, 0);
    assert_true(in.overrun);
}

TEST(a_string_must_end_inside_its_field)
{
    struct cursor in = cursor_over((struct span){(const uint8_t *)"ab\0\0cdef", 9}, false);
    assert_string_equal(cursor_string(&in, 4), "ab");
    assert_string_equal(cursor_string(&in, 0), "");
    assert_false(in.overrun);
    assert_string_equal(cursor_string(&in, 4), "");
    assert_true(in.overrun);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(integers_are_read_unaligned_in_either_byte_order),
        cmocka_unit_test(nothing_is_read_after_an_overrun),
        cmocka_unit_test(an_array_size_cannot_wrap_round),
        cmocka_unit_test(a_string_must_end_inside_its_field),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
