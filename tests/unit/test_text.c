#include "base/text.h"
#include "support.h"

#include <locale.h>

static void assert_becomes(bool (*append)(struct buffer *, const char *), const char *text,
                           const char *expected)
{
    SCOPED(buffer) out = {0};
    assert_false(append(&out, text));
    assert_string_equal(buffer_text(&out), expected);
}

TEST(invalid_utf8_is_escaped_byte_by_byte)
{
    assert_becomes(text_append_utf8, "é漢😀\n", "é漢😀\n");
    assert_becomes(text_append_utf8, "x\xffy", "x\\xffy");
    assert_becomes(text_append_utf8, "cut \xe6\xbc", "cut \\xe6\\xbc");
    assert_becomes(text_append_utf8, "overlong \xc0\xaf", "overlong \\xc0\\xaf");
    assert_becomes(text_append_utf8, "surrogate \xed\xa0\x80", "surrogate \\xed\\xa0\\x80");
    assert_becomes(text_append_utf8, "beyond \xf4\x90\x80\x80", "beyond \\xf4\\x90\\x80\\x80");
}

TEST(only_printable_ascii_is_plain_wherever_it_stands)
{
    for (int byte = 1; byte <= UINT8_MAX; byte++) {
        for (size_t at = 0; at < 18; at++) {
            char text[] = "~ seventeen bytes ";
            text[at] = (char)byte;
            SCOPED(buffer) out = {0};
            bool is_plain = byte >= ' ' && byte <= '~';
            assert_int_equal(text_append_printable(&out, text), is_plain);
            assert_int_equal(strcmp(buffer_text(&out), text) == 0, is_plain);
        }
    }
}

TEST(what_a_terminal_would_obey_is_escaped)
{
    assert_becomes(text_append_printable, "é漢", "é漢");
    assert_becomes(text_append_printable, "\x1b[2J\r\n\x7f", "\\x1b[2J\\x0d\\x0a\\x7f");
    assert_becomes(text_append_printable, "\xc2\x9b", "\\xc2\\x9b");
    const char right_to_left[] = {'\xe2', '\x80', '\xae', 0};
    assert_becomes(text_append_printable, right_to_left, "\\xe2\\x80\\xae");
}

TEST(width_is_in_columns)
{
    assert_int_equal(text_width(""), 0);
    assert_int_equal(text_width("a漢é"), 4);
    assert_int_equal(text_width("e\u0301"), 1);
    assert_int_equal(text_prefix_fitting("abcdef", 4), 4);
    assert_int_equal(text_prefix_fitting("a漢é", 2), strlen("a"));
    assert_int_equal(text_prefix_fitting("a漢é", 3), strlen("a漢"));
}

TEST(numbers_are_whole_and_unsigned)
{
    uint64_t number = 0;
    assert_true(text_to_number("010", &number));
    assert_int_equal(number, 10);
    assert_true(text_to_number("0XfF", &number));
    assert_int_equal(number, 255);
    assert_true(text_to_number("18446744073709551615", &number));
    assert_int_equal(number, UINT64_MAX);
    const char *const bad[] = {"", "-1", "+1", " 1", "1 ", "1k", "0x", "18446744073709551616"};
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_false(text_to_number(bad[i], &number));
}

TEST(prefixes_suffixes_and_base_names)
{
    assert_true(text_starts_with("abc", "ab"));
    assert_false(text_starts_with("ab", "abc"));
    assert_true(text_ends_with("abc", "bc"));
    assert_false(text_ends_with("bc", "abc"));
    assert_string_equal(path_base_name("/lib/libc.so.6"), "libc.so.6");
    assert_string_equal(path_base_name("mcol"), "mcol");
}

TEST(an_error_names_its_cause)
{
    assert_int_equal(open("/dev/null/x", O_RDONLY), -1);
    OWNED(error) *error = error_errno("cannot open %s", "x");
    assert_string_equal(error->message, "cannot open x: Not a directory");
    assert_int_equal(error->kind, ERROR_FAILURE);
}

int main(void)
{
    setlocale(LC_CTYPE, "C.UTF-8");
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(invalid_utf8_is_escaped_byte_by_byte),
        cmocka_unit_test(only_printable_ascii_is_plain_wherever_it_stands),
        cmocka_unit_test(what_a_terminal_would_obey_is_escaped),
        cmocka_unit_test(width_is_in_columns),
        cmocka_unit_test(numbers_are_whole_and_unsigned),
        cmocka_unit_test(prefixes_suffixes_and_base_names),
        cmocka_unit_test(an_error_names_its_cause),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
