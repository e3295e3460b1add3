/* Which allocation site of one build is which in another, and when a cost has changed. */
#include "analyze/diff/renames.h"
#include "binary/symbols.h"
#include "support.h"

#include <inttypes.h>

struct site {
    enum side side;
    uint64_t line, function, type, size, samples;
};

/* Gives the later line of each earlier site, as in "10>11 12>gone ". */
static void assert_pairs(const struct site *sites, bool is_rebuilt, const char *expected)
{
    OWNED(names) *names = names_new();
    SCOPED(renames) renames = renames_make();
    for (const struct site *site = sites; site->line; site++) {
        struct entity *entity = renames_add_sample(&renames, site->side, ENTITY_SITE,
                                                   names_format(names, "%" PRIu64, site->line));
        entity->samples = site->samples;
        entity_vote(entity, BY_TEXT, site->line);
        entity_vote(entity, BY_POSITION, site->line);
        entity_vote(entity, BY_BUILD, is_rebuilt ? 1 + site->side : 1);
        entity_vote(entity, BY_FUNCTION, site->function);
        entity_vote(entity, BY_TYPE, site->type);
        entity_vote(entity, BY_SIZE, site->size);
    }
    renames_pair(&renames);
    SCOPED(buffer) pairs = {0};
    TABLE_FOR(struct entity, entity, &renames.entities[BEFORE]) {
        const char *later = renames_later_name(&renames, names, ENTITY_SITE, entity->key.name);
        bool exists =
            table_find(&renames.entities[AFTER], &(struct entity_key){later, .kind = ENTITY_SITE});
        buffer_printf(&pairs, "%s>%s ", entity->key.name, exists ? later : "gone");
    }
    assert_string_equal(buffer_text(&pairs), expected);
}

TEST(twins_keep_their_order_in_a_new_build_and_their_lines_in_the_same)
{
    const struct site sites[] = {{BEFORE, 11, 1, 1, 8, 50},
                                 {BEFORE, 10, 1, 1, 8, 50},
                                 {AFTER, 11, 1, 1, 8, 50},
                                 {AFTER, 12, 1, 1, 8, 50},
                                 {0}};
    assert_pairs(sites, true, "11>12 10>11 ");
    assert_pairs(sites, false, "11>11 10>gone ");
}

TEST(sites_that_swap_lines_and_sizes_go_by_type)
{
    const struct site sites[] = {{BEFORE, 10, 1, 1, 8, 50},
                                 {BEFORE, 11, 1, 2, 16, 50},
                                 {AFTER, 10, 1, 2, 8, 50},
                                 {AFTER, 11, 1, 1, 16, 50},
                                 {0}};
    assert_pairs(sites, true, "10>11 11>10 ");
}

TEST(a_twin_with_a_stray_sample_upsets_nothing)
{
    const struct site sites[] = {
        {BEFORE, 9, 1, 1, 8, 1}, {BEFORE, 10, 1, 1, 8, 50}, {AFTER, 20, 1, 1, 8, 50}, {0}};
    assert_pairs(sites, true, "9>gone 10>20 ");
}

TEST(another_functions_site_on_the_same_line_is_no_match)
{
    const struct site sites[] = {{BEFORE, 10, 1, 1, 8, 50}, {AFTER, 10, 2, 2, 8, 50}, {0}};
    assert_pairs(sites, true, "10>gone ");
}

TEST(clones_go_by_their_functions_name)
{
    assert_int_equal(symbol_length_without_clone("sum.constprop.0.isra.0"), 3);
    assert_int_equal(symbol_length_without_clone("sum.cold"), 3);
    assert_int_equal(symbol_length_without_clone("main.main"), 9);
}

static struct change change_of_counts(uint64_t before, uint64_t after)
{
    const struct observation runs[] = {{before, before, (double)before},
                                       {after, after, (double)after}};
    return change_between((struct series[]){{runs, 1, 1}, {runs + 1, 1, 1}});
}

TEST(noise_is_three_standard_errors)
{
    assert_int_equal(change_of_counts(5000, 5000).margin, 300);
    assert_int_equal(change_of_counts(5150, 4850).verdict, CHANGE_NOISE);
    assert_int_equal(change_of_counts(5151, 4849).verdict, CHANGE_BETTER);
    assert_int_equal(change_of_counts(0, 12).verdict, CHANGE_NOISE);
    assert_int_equal(change_of_counts(0, 16).verdict, CHANGE_WORSE);
}

TEST(the_value_that_most_samples_have_wins_the_vote)
{
    SCOPED(renames) renames = renames_make();
    const uint64_t types[] = {7, 7, 8, 8, 8, 8, 8, 7, 0, 9};
    struct entity *entity = NULL;
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        entity = renames_add_sample(&renames, 0, ENTITY_SITE, "site");
        assert_int_equal(entity_is_new(entity), i == 0);
        entity_vote(entity, BY_TYPE, types[i]);
    }
    assert_int_equal(entity->features[BY_TYPE], 8);
    assert_int_equal(entity->samples, COUNT_OF(types));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_value_that_most_samples_have_wins_the_vote),
        cmocka_unit_test(twins_keep_their_order_in_a_new_build_and_their_lines_in_the_same),
        cmocka_unit_test(sites_that_swap_lines_and_sizes_go_by_type),
        cmocka_unit_test(a_twin_with_a_stray_sample_upsets_nothing),
        cmocka_unit_test(another_functions_site_on_the_same_line_is_no_match),
        cmocka_unit_test(clones_go_by_their_functions_name),
        cmocka_unit_test(noise_is_three_standard_errors),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
