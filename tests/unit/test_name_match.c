#include "analyze/name_match.h"
#include "support.h"

static void scopes_arguments_and_suffixes_may_be_left_out(void **state)
{
    (void)state;
    const char *method = "ns::Tree<std::pair<int, long> >::find(int) const";
    assert_true(name_abbreviates("find", method));
    assert_true(name_abbreviates("Tree::find", method));
    assert_true(name_abbreviates("ns::Tree<std::pair<int, long> >::find(int) const", method));
    assert_true(name_abbreviates("sum", "long sum<int>(int*)"));
    assert_true(name_abbreviates("scan", "scan.constprop.0"));
    assert_true(name_abbreviates("unpack", "go/token.(*File).unpack"));
    assert_true(name_abbreviates("token.File", "go/token.File"));
    assert_true(name_abbreviates("operator<", "Key::operator<(Key const&)"));
}

static void parts_of_words_scopes_and_arguments_are_no_names(void **state)
{
    (void)state;
    const char *method = "ns::Tree<std::pair<int, long> >::find(Key) const";
    const char *const others[] = {"", "fin", "ind", "Tree", "pair", "Key", "const", "other::find"};
    for (size_t i = 0; i < COUNT_OF(others); i++)
        assert_false(name_abbreviates(others[i], method));
    assert_false(name_abbreviates("Item", "[]main.Item"));
    assert_false(name_abbreviates("cold", "parse.cold"));
    assert_false(name_abbreviates("File", "go/token.(*File).unpack"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(scopes_arguments_and_suffixes_may_be_left_out),
        cmocka_unit_test(parts_of_words_scopes_and_arguments_are_no_names),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
