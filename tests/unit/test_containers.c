#include "base/arena.h"
#include "base/names.h"
#include "base/radix_sort.h"
#include "base/table.h"
#include "base/vec.h"
#include "support.h"

#include <inttypes.h>

TEST(vec_keeps_order_through_insertions_and_removals)
{
    OWNED_VEC VEC(int) numbers = {0};
    for (int i = 0; i < 6; i++)
        vec_push(&numbers, i);
    vec_insert(&numbers, 0, 10);
    vec_insert(&numbers, 7, 11);
    vec_remove(&numbers, 2, 3);
    assert_int_equal(vec_pop(&numbers), 11);
    const int expected[] = {10, 0, 4, 5};
    assert_int_equal(numbers.count, COUNT_OF(expected));
    assert_memory_equal(numbers.items, expected, sizeof expected);
}

TEST(vec_copy_is_independent)
{
    OWNED_VEC VEC(int) original = {0}, copy = {0};
    vec_push(&original, 1);
    vec_copy(&copy, &original);
    original.items[0] = 2;
    vec_push(&copy, 3);
    assert_int_equal(copy.items[0], 1);
    assert_int_equal(*vec_last(&copy), 3);
    assert_int_equal(original.count, 1);
}

TEST(vec_search_counts_equal_keys)
{
    OWNED_VEC VEC(uint64_t) keys = {0};
    vec_sort_by_key(&keys);
    assert_int_equal(vec_count_up_to(&keys, 5), 0);
    const uint64_t unsorted[] = {UINT64_MAX, 5, 2, 5};
    for (size_t i = 0; i < COUNT_OF(unsorted); i++)
        vec_push(&keys, unsorted[i]);
    vec_sort_by_key(&keys);
    assert_int_equal(vec_count_up_to(&keys, 1), 0);
    assert_int_equal(vec_count_up_to(&keys, 4), 1);
    assert_int_equal(vec_count_up_to(&keys, 5), 3);
    assert_int_equal(vec_count_up_to(&keys, UINT64_MAX), 4);
}

struct pair {
    uint64_t key, value;
};

TEST(vec_range_holds_its_start_but_not_its_end)
{
    OWNED_VEC VEC(struct pair) ranges = {0};
    assert_null(vec_range_at(&ranges, 0));
    vec_push(&ranges, (struct pair){2, 4});
    vec_push(&ranges, (struct pair){6, 7});
    assert_null(vec_range_at(&ranges, 1));
    assert_ptr_equal(vec_range_at(&ranges, 2), &ranges.items[0]);
    assert_null(vec_range_at(&ranges, 4));
    assert_ptr_equal(vec_range_at(&ranges, 6), &ranges.items[1]);
    assert_null(vec_range_at(&ranges, UINT64_MAX));
}

TEST(table_keeps_entries_and_their_order_as_it_grows)
{
    const uint64_t count = 10000;
    SCOPED(table) table = TABLE_OF(struct pair);
    for (uint64_t i = 0; i < count; i++) {
        bool added = false;
        struct pair *pair = table_insert(&table, &(uint64_t){i << 40}, &added);
        assert_true(added);
        assert_int_equal(pair->value, 0);
        pair->value = i;
    }
    uint64_t next = 0;
    TABLE_FOR(struct pair, pair, &table) {
        assert_int_equal(pair->value, next++);
        assert_ptr_equal(table_find(&table, &pair->key), pair);
        assert_null(table_find(&table, &(uint64_t){pair->key + 1}));
    }
    assert_int_equal(next, count);
}

TEST(table_holds_a_key_once_until_it_is_cleared)
{
    SCOPED(table) table = TABLE_OF(struct pair);
    const uint64_t key = 0;
    bool added = false;
    ((struct pair *)table_insert(&table, &key, NULL))->value = 7;
    assert_int_equal(((struct pair *)table_insert(&table, &key, &added))->value, 7);
    assert_false(added);
    table_clear(&table);
    assert_null(table_find(&table, &key));
    assert_int_equal(((struct pair *)table_insert(&table, &key, &added))->value, 0);
    assert_true(added);
}

TEST(equal_names_share_an_address)
{
    OWNED(names) *names = names_new();
    const char *first = names_intern(names, "name7");
    for (int i = 0; i < 1000; i++)
        names_format(names, "other%d", i);
    assert_string_equal(first, "name7");
    assert_ptr_equal(names_format(names, "name%d", 7), first);
    assert_ptr_equal(names_intern_length(names, "name77", 5), first);
    assert_ptr_not_equal(names_intern(names, "name77"), first);
    assert_null(names_intern(names, NULL));
}

TEST(buffer_formats_extreme_numbers)
{
    SCOPED(buffer) text = {0};
    assert_string_equal(buffer_text(&text), "");
    buffer_decimal(&text, 0);
    buffer_printf(&text, "%c", ' ');
    buffer_decimal(&text, UINT64_MAX);
    buffer_puts(&text, " ");
    buffer_hex(&text, UINT64_MAX - 1);
    assert_string_equal(buffer_text(&text), "0 18446744073709551615 0xfffffffffffffffe");
    buffer_consume(&text, 23);
    assert_string_equal(buffer_text(&text), "0xfffffffffffffffe");
}

TEST(buffer_writes_numbers_of_every_length_as_printf_does)
{
    for (uint64_t value = 0; value < UINT64_MAX / 3; value += value / 2 + 1) {
        SCOPED(buffer) text = {0};
        buffer_decimal(&text, value);
        buffer_pad(&text, value % 40);
        buffer_hex(&text, value);
        OWNED_MEMORY char *expected =
            string_format("%" PRIu64 "%*s0x%" PRIx64, value, (int)(value % 40), "", value);
        assert_string_equal(buffer_text(&text), expected);
    }
}

TEST(buffer_aligns_from_a_start)
{
    SCOPED(buffer) bytes = {0};
    buffer_repeat(&bytes, 'x', 5);
    buffer_align(&bytes, 3);
    buffer_align(&bytes, 3);
    assert_int_equal(bytes.size, 11);
    assert_memory_equal(bytes.bytes, "xxxxx\0\0\0\0\0\0", 11);
}

TEST(radix_sort_keeps_the_order_of_equal_keys)
{
    for (uint64_t count = 0; count < 200; count++) {
        VEC(struct key_value) list = {0};
        uint64_t sum = 0;
        for (uint64_t i = 0; i < count; i++)
            vec_push(&list, (struct key_value){(i * i * 7919 % 23 - 5) << i % 3 * 29, i});
        radix_sort(list.items, list.count);
        VEC_FOR(item, &list) {
            sum += item->value + 1;
            assert_true(item == list.items || item[-1].key < item->key ||
                        (item[-1].key == item->key && item[-1].value < item->value));
        }
        assert_int_equal(sum, count * (count + 1) / 2);
        vec_clear(&list);
    }
}

TEST(table_prefetch_gives_the_entry_of_the_key_before_last_and_adds_none)
{
    SCOPED(table) table = TABLE_OF(struct key_value);
    const uint64_t count = 5000;
    assert_null(table_prefetch(&table, &count));
    for (uint64_t key = 0; key < count; key++)
        table_insert(&table, &key, NULL);
    const uint64_t keys[] = {7, count, 4999, 0, 0};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        const void *entry = table_prefetch(&table, &keys[i]);
        if (i >= 2)
            assert_ptr_equal(entry, table_find(&table, &keys[i - 2]));
    }
    assert_int_equal(table.count, count);
}

TEST(arena_objects_are_aligned_zeroed_and_apart)
{
    SCOPED(arena) arena = {0};
    uint64_t *words[20000];
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        size_t text_size = i % 5000 ? 3 : 100000;
        memset(arena_allocate(&arena, text_size, 1), 'x', text_size);
        words[i] = ARENA_NEW(&arena, uint64_t);
        assert_int_equal((uintptr_t)words[i] % _Alignof(uint64_t), 0);
        assert_int_equal(*words[i], 0);
        *words[i] = i;
    }
    for (size_t i = 0; i < COUNT_OF(words); i++)
        assert_int_equal(*words[i], i);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(vec_keeps_order_through_insertions_and_removals),
        cmocka_unit_test(vec_copy_is_independent),
        cmocka_unit_test(vec_search_counts_equal_keys),
        cmocka_unit_test(vec_range_holds_its_start_but_not_its_end),
        cmocka_unit_test(table_keeps_entries_and_their_order_as_it_grows),
        cmocka_unit_test(table_holds_a_key_once_until_it_is_cleared),
        cmocka_unit_test(radix_sort_keeps_the_order_of_equal_keys),
        cmocka_unit_test(table_prefetch_gives_the_entry_of_the_key_before_last_and_adds_none),
        cmocka_unit_test(arena_objects_are_aligned_zeroed_and_apart),
        cmocka_unit_test(equal_names_share_an_address),
        cmocka_unit_test(buffer_formats_extreme_numbers),
        cmocka_unit_test(buffer_writes_numbers_of_every_length_as_printf_does),
        cmocka_unit_test(buffer_aligns_from_a_start),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
