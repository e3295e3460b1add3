#include "binary/symbols.h"
#include "support.h"

#include <elf.h>

static void add(struct symbol_list *list, const char *name, uint64_t start, uint64_t size,
                uint8_t binding)
{
    vec_push(&list->all, (struct symbol){start, size, name, binding, .is_data = true});
}

static const char *name_at(const struct symbol_list *list, uint64_t address)
{
    const struct symbol *symbol = symbol_list_find(list, address);
    return symbol ? symbol->raw_name : "";
}

TEST(a_symbol_covers_only_its_own_bytes)
{
    SCOPED(symbol_list) list = {0};
    add(&list, "second", 0x200, 8, STB_GLOBAL);
    add(&list, "first", 0x100, 0x10, STB_GLOBAL);
    add(&list, "marker", 0x180, 0, STB_GLOBAL);
    symbol_list_finish(&list);
    assert_string_equal(name_at(&list, 0xff), "");
    assert_string_equal(name_at(&list, 0x100), "first");
    assert_string_equal(name_at(&list, 0x10f), "first");
    assert_string_equal(name_at(&list, 0x110), "");
    assert_string_equal(name_at(&list, 0x180), "");
    assert_string_equal(name_at(&list, 0x207), "second");
    assert_string_equal(name_at(&list, 0x208), "");
}

TEST(the_innermost_of_nested_symbols_is_found)
{
    SCOPED(symbol_list) list = {0};
    add(&list, "head", 0x100, 8, STB_GLOBAL);
    add(&list, "outer", 0x100, 0x100, STB_GLOBAL);
    add(&list, "inner", 0x140, 0x10, STB_GLOBAL);
    add(&list, "marker", 0x160, 0, STB_GLOBAL);
    symbol_list_finish(&list);
    assert_string_equal(name_at(&list, 0x100), "head");
    assert_string_equal(name_at(&list, 0x108), "outer");
    assert_string_equal(name_at(&list, 0x148), "inner");
    assert_string_equal(name_at(&list, 0x160), "outer");
}

TEST(of_aliases_the_programmers_name_is_kept)
{
    SCOPED(symbol_list) list = {0};
    add(&list, "__environ", 0x100, 8, STB_GLOBAL);
    add(&list, "environ", 0x100, 8, STB_WEAK);
    add(&list, "_environ", 0x100, 8, STB_WEAK);
    add(&list, "a", 0x200, 8, STB_LOCAL);
    add(&list, "b", 0x200, 8, STB_WEAK);
    add(&list, "strong", 0x200, 8, STB_GLOBAL);
    add(&list, "c", 0x200, 0, STB_GLOBAL);
    symbol_list_finish(&list);
    assert_int_equal(list.all.count, 2);
    assert_string_equal(name_at(&list, 0x100), "environ");
    assert_string_equal(name_at(&list, 0x200), "strong");
}

TEST(names_are_shown_as_they_were_written)
{
    static const struct {
        const char *raw, *name, *function;
        bool is_data;
    } cases[] = {
        {"count.0", "count", NULL, true},
        {"table.lto_priv.1", "table", NULL, true},
        {"pool.llvm.8812", "pool", NULL, true},
        {"tally.seen", "seen", "tally", true},
        {"tally.seen.2", "seen", "tally", true},
        {"stdout@GLIBC_2.2.5", "stdout", NULL, true},
        {"_ZN4shop6ordersE", "shop::orders", NULL, true},
        {"_ZL5cache", "cache", NULL, true},
        {"_ZN4shop5TABLE17h0123456789abcdefE", "shop::TABLE", NULL, true},
        {"_RNvCs1234_4shop5TABLE", "shop::TABLE", NULL, true},
        {"_Zebra", "_Zebra", NULL, true},
        {"_ZN4shop3addEi", "shop::add", NULL, false},
        {"_ZN4shop3addEi@plt", "shop::add@plt", NULL, false},
        {"sum.cold", "sum.cold", NULL, false},
        {"sum.__part.12", "sum", NULL, false},
        {"_Z3sumv.eh", "sum", NULL, false},
        {"main.ehlo", "main.ehlo", NULL, false},
        {"__fields_MOD_halo", "halo", NULL, true},
        {"__fields.more_MOD_solve._omp_fn.0", "solve._omp_fn.0", NULL, false},
        {"__Fields_MOD_halo", "__Fields_MOD_halo", NULL, true},
        {"_QMfieldsEhalo", "halo", NULL, true},
        {"_QMfieldsFsolveB1ECtable", "table", NULL, true},
        {"_QFPinner", "inner", NULL, false},
        {"_QMfieldsE.dt.cell", "_QMfieldsE.dt.cell", NULL, true},
    };
    OWNED(names) *names = names_new();
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct symbol symbol = {.raw_name = cases[i].raw, .is_data = cases[i].is_data};
        assert_string_equal(symbol_name(&symbol, names), cases[i].name);
        assert_ptr_equal(symbol.function, names_intern(names, cases[i].function));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_symbol_covers_only_its_own_bytes),
        cmocka_unit_test(the_innermost_of_nested_symbols_is_found),
        cmocka_unit_test(of_aliases_the_programmers_name_is_kept),
        cmocka_unit_test(names_are_shown_as_they_were_written),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
