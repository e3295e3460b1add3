#include "resolve/holders/holder_path.h"
#include "support.h"

/** A path of two loads, `root->first->second`. */
struct sketch {
    struct holder_path path;
    struct load_step first, second;
};

static const struct dwarfvars_variable some_variable;
static const struct dwarfvars_type some_type;

static XXH128_hash_t hash_of(struct sketch sketch)
{
    sketch.first.next = &sketch.second;
    sketch.path.loads = &sketch.first;
    return holder_path_hash(&sketch.path);
}

TEST(paths_that_may_have_different_names_have_different_hashes)
{
    const struct sketch sketches[] = {
        {.path.origin = RANK_NONE},
        {.path.origin = RANK_OWNER},
        {.path.root.variable = &some_variable},
        {.path.distance.offset = 8},
        {.first.distance.offset = 8},
        {.second.distance.offset = 8},
        {.second.distance = {.scales = {8}, 1}},
        {.second.distance = {.scales = {8, 16}, 2}},
        {.second.distance = {.scales = {8, 24}, 2}},
        {.second.place.type = &some_type},
        {.second.place.offset = 8},
        {.second.place.stride = 8},
        {.second.place.is_array = true},
        {.second.place.is_alone = true},
        {.second.is_advanced = true},
        {.second.is_in_container = true},
    };
    for (size_t i = 0; i < COUNT_OF(sketches); i++) {
        for (size_t j = 0; j < COUNT_OF(sketches); j++)
            assert_int_equal(XXH128_isEqual(hash_of(sketches[i]), hash_of(sketches[j])), i == j);
    }
}

TEST(the_code_that_makes_the_loads_does_not_count)
{
    assert_true(XXH128_isEqual(hash_of((struct sketch){.first.instruction = 3}),
                               hash_of((struct sketch){.first.instruction = 7})));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(paths_that_may_have_different_names_have_different_hashes),
        cmocka_unit_test(the_code_that_makes_the_loads_does_not_count),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
