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
    assert_shortens(name, 34, "std::vector<pair<int, long>>::at");
    assert_shortens(name, 28, "vector<pair<int, long>>::at");
    assert_shortens(name, 24, "vector<pair<int,…>>::at");
    assert_shortens(name, 20, "vector<pair<…>>::at");
    assert_shortens(name, 14, "vector<…>::at");
    assert_shortens("alloc::btree::node::Leaf<u64>", 16, "node::Leaf<u64>");
    assert_shortens("box<long long>::operator<<", 20, "box<…>::operator<<");
    assert_shortens("Mesh::refine(double const*, unsigned long)", 16, "Mesh::refine(…)");
}

#define STRING "std::__cxx11::basic_string<char, std::char_traits<char>, std::allocator<char> >"

static void default_arguments_go_first(void **state)
{
    (void)state;
    const char *map = "std::map<" STRING ", shop::Order, std::less<" STRING
                      " >, std::allocator<std::pair<" STRING " const, shop::Order> > >";
    assert_shortens(map, 60, "std::map<std::string, shop::Order>");
    assert_shortens(map, 20, "map<string, Order>");
    assert_shortens(STRING "::append", 28, "basic_string<char>::append");
    assert_shortens("std::set<int, std::greater<int>, std::allocator<int> >", 40,
                    "std::set<int, std::greater<int>>");
    assert_shortens("tree<int, std::less<int>, Policy>", 30, "tree<int, less<int>, Policy>");
    assert_shortens("alloc::vec::Vec<sat::lit::Lit, alloc::alloc::Global>", 10, "Vec<Lit>");
}

static void a_function_keeps_its_own_name(void **state)
{
    (void)state;
    const char *method = "<sat::assign::AssignStack as sat::assign::PropagateIF>::cancel_until";
    assert_shortens(method, 44, "<AssignStack as PropagateIF>::cancel_until");
    assert_shortens(method, 26, "AssignStack::cancel_until");
    assert_shortens(method, 20, "Assig…::cancel_until");
    assert_shortens(method, 13, "…cancel_until");
    assert_shortens("sat::pre::<impl sat::Eliminate for sat::Pass>::run", 12, "Pass::run");
    assert_shortens("sat::solver::analyse::{{closure}}", 20, "analyse::{{closure}}");
    assert_shortens("(anonymous namespace)::Heap::sift", 12, "Heap::sift");
    const char *go = "example.org/shop/store/index.(*Tree).Insert";
    assert_shortens(go, 30, "index.(*Tree).Insert");
    assert_shortens(go, 16, "(*Tree).Insert");
    assert_shortens("main.Sum[go.shape.*example.org/shop/store.Item]", 24, "main.Sum[*store.Item]");
    assert_shortens("advection_module::advect", 12, "advect");
    assert_shortens("Json::Value::resolveReference", 23, "Value::resolveReference");
    assert_shortens("Json::Value::CZString::operator<", 26, "Value::CZString::operator<");
    assert_shortens("Eigen::Matrix<double, 3, 3>::row", 16, "Matrix<…>::row");
}

static void a_path_keeps_its_last_names(void **state)
{
    (void)state;
    assert_shortens("_M_storage.second.price", 15, "…second.price");
    assert_shortens("lits.buf.inner.ptr.pointer", 17, "lits….ptr.pointer");
    assert_shortens("chunk%tiles(:)%field%density0", 21, "chunk…%field%density0");
    assert_shortens("stack_pointer[]->ma_keys", 16, "stack_…->ma_keys");
    assert_shortens("outgoing_contrib @ pvector.h:30", 20, "outgoing_contrib");
    assert_shortens("shop::tables::by_customer::orders_of_today @ db.rs:37", 36,
                    "orders_of_today @ db.rs:37");
    assert_shortens("shop::tables::prices+0x10", 12, "prices+0x10");
    assert_shortens("Json::Value.bits_.value_type_", 20, "Value….value_type_");
    assert_shortens("init.value_ @ value.cpp:411 from reader.cpp:1518", 40,
                    "init.value_ from reader.cpp:1518");
}

static void types_and_descriptions_keep_their_meaning(void **state)
{
    (void)state;
    assert_shortens("struct malloc_chunk *", 20, "malloc_chunk *");
    assert_shortens("(struct malloc_chunk)", 20, "(malloc_chunk)");
    assert_shortens("(Json::Reader::Char)", 16, "(Reader::Char)");
    assert_shortens("(no memory access)", 13, "(no memory…)");
    assert_shortens("    (base class)", 12, "    (base…)");
}

/* Work that grew with the square of these lengths would not end. */
static void any_text_fits_any_width(void **state)
{
    (void)state;
    const char *const pieces[] = {"a::", "a<b::c, ", ">",   "<",   "a.",  "a/",
                                  " @ ", "(",        "+0x", "一.", "A::", " @ a from "};
    for (size_t i = 0; i < COUNT_OF(pieces); i++) {
        for (size_t columns = 1; columns <= 30; columns++) {
            SCOPED(buffer) text = {0};
            for (size_t count = columns == 30 ? 50000 : 40; count; count--)
                buffer_puts(&text, pieces[i]);
            readable_shorten(&text, columns);
            assert_in_range(text_width(buffer_text(&text)), 0, columns);
        }
    }
}

static void an_allocation_site_keeps_its_line(void **state)
{
    (void)state;
    assert_shortens("book.c:41+0x10..0x38", 15, "book.c:41");
    assert_shortens("order_book.c:41+0x10", 12, "orde…ok.c:41");
}

static void other_names_keep_both_ends(void **state)
{
    (void)state;
    assert_shortens("vfmadd231pd %ymm10, %ymm11, %ymm12", 21, "vfmadd23…mm11, %ymm12");
    assert_shortens("a_long_array_name+0x10", 11, "a_…ame+0x10");
    assert_shortens("\u4e00\u4e8c\u4e09\u56db\u4e94\u516d", 6, "\u4e00…\u516d");
}

int main(void)
{
    setlocale(LC_CTYPE, "C.UTF-8");
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_round_to_their_unit),
        cmocka_unit_test(templates_are_shortened_from_the_inside),
        cmocka_unit_test(default_arguments_go_first),
        cmocka_unit_test(a_function_keeps_its_own_name),
        cmocka_unit_test(a_path_keeps_its_last_names),
        cmocka_unit_test(types_and_descriptions_keep_their_meaning),
        cmocka_unit_test(any_text_fits_any_width),
        cmocka_unit_test(an_allocation_site_keeps_its_line),
        cmocka_unit_test(other_names_keep_both_ends),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
