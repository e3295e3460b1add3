#include "present/readable.h"

#include "base/text.h"

#include <locale.h>
#include <setjmp.h>

#include <cmocka.h>

static void assert_reads(enum cell_format format, struct cell cell, const char *expected)
{
    SCOPED(buffer) text = {0};
    readable_append(&text, format, cell);
    assert_string_equal(buffer_text(&text), expected);
}

static void assert_shortens(const char *name, size_t columns, const char *expected)
{
    SCOPED(buffer) text = {0};
    buffer_puts(&text, name);
    readable_shorten(&text, columns);
    assert_string_equal(buffer_text(&text), expected);
    assert_true(text_width(expected) <= columns);
}

static void numbers_round_to_their_unit(void **state)
{
    (void)state;
    assert_reads(FORMAT_DURATION, cell_number(999), "999 ns");
    assert_reads(FORMAT_DURATION, cell_number(999600), "1.00 ms");
    assert_reads(FORMAT_DURATION, cell_number(UINT64_C(12345000000000)), "12345 s");
    assert_reads(FORMAT_AMOUNT, cell_number(12345678), "12.3 M");
    assert_reads(FORMAT_MOMENT, cell_number(1002003004), "1.002003");
    assert_reads(FORMAT_SHARE, cell_ratio(9996, 10000), "100.0%");
    assert_string_equal(phrase_count(1000005).text, "1,000,005");
}

static void templates_are_shortened_from_the_inside(void **state)
{
    (void)state;
    const char *name = "std::vector<std::pair<int, long> >::at";
    assert_shortens(name, 40, name);
    assert_shortens(name, 34, "std::vector<pair<int, long> >::at");
    assert_shortens(name, 28, "vector<pair<int, long> >::at");
    assert_shortens(name, 20, "vector<pair<\u2026> >::at");
    assert_shortens(name, 14, "vector<\u2026>::at");
    assert_shortens("alloc::btree::node::Leaf<u64>", 16, "node::Leaf<u64>");
    assert_shortens("box<long long>::operator<<", 20, "box<\u2026>::operator<<");
}

static void an_allocation_site_keeps_its_line(void **state)
{
    (void)state;
    assert_shortens("book.c:41+0x10..0x38", 15, "book.c:41");
    assert_shortens("order_book.c:41+0x10", 12, "orde\u2026ok.c:41");
}

static void other_names_keep_both_ends(void **state)
{
    (void)state;
    assert_shortens("a_long_array_name+0x10", 11, "a_lo\u2026e+0x10");
    assert_shortens("\u4e00\u4e8c\u4e09\u56db\u4e94\u516d", 6, "\u4e00\u2026\u516d");
}

int main(void)
{
    setlocale(LC_CTYPE, "C.UTF-8");
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_round_to_their_unit),
        cmocka_unit_test(templates_are_shortened_from_the_inside),
        cmocka_unit_test(an_allocation_site_keeps_its_line),
        cmocka_unit_test(other_names_keep_both_ends),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
