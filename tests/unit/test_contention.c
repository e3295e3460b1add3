/* The rules of `sharing` that need heap blocks, widths or inferred addresses. */
#include "analyze/sharing/line_traffic.h"
#include "analyze/sharing/line_verdict.h"
#include "support.h"

#define TICK_NS UINT64_C(1000000)

struct block_part {
    uint64_t id;
    uint8_t start, end;
};

/* Two threads, each on its own CPU, take their samples alternately. Returns the last meeting. */
static enum interleaving_kind alternate(const struct block_part blocks[3])
{
    OWNED(interleavings) *interleavings = interleavings_new();
    uint32_t line = interleavings_line_number(interleavings, (struct line_id){1, 64});
    struct interleaving last = {0};
    for (uint32_t i = 0; i < 3; i++) {
        struct visit visit = {{.thread = 1 + i % 2},          .time_ns = i * TICK_NS / 2,
                              .block = blocks[i].id,          .cpu = i % 2,
                              .block_start = blocks[i].start, .block_end = blocks[i].end};
        interleavings_add_tick(interleavings, visit.visitor, NULL, TICK_NS);
        last = interleavings_add_visit(interleavings, line, &visit);
    }
    return last.kind;
}

TEST(threads_meet_in_one_block_or_in_neighbours)
{
    assert_int_equal(alternate((struct block_part[]){{1, 0, 64}, {1, 0, 64}, {1, 0, 64}}),
                     INTERLEAVING_AT_ONCE);
    assert_int_equal(alternate((struct block_part[]){{1, 0, 16}, {2, 16, 64}, {3, 0, 16}}),
                     INTERLEAVING_AT_ONCE);
}

TEST(threads_do_not_meet_in_blocks_that_replace_each_other)
{
    assert_int_equal(alternate((struct block_part[]){{1, 0, 32}, {2, 16, 64}, {3, 0, 32}}),
                     INTERLEAVING_NONE);
    assert_int_equal(alternate((struct block_part[]){{1, 0, 32}, {2, 0, 32}, {2, 0, 32}}),
                     INTERLEAVING_IN_TURN);
}

TEST(a_wide_access_shares_the_bytes_that_it_covers)
{
    struct byte_use uses[] = {{1, 0, 16, false, .weight = 10}, {2, 12, 4, true, .weight = 10}};
    assert_int_equal(line_verdict(uses, 2), TRUE_SHARING);
    uses[0].width = 12;
    assert_int_equal(line_verdict(uses, 2), FALSE_SHARING);
    assert_int_equal(uses[0].role, ROLE_VICTIM);
    assert_int_equal(uses[1].role, ROLE_OWN_BYTES);
}

TEST(a_thread_is_no_victim_of_its_own_rare_writes)
{
    struct byte_use uses[] = {{1, 0, 8, false, .weight = 100},
                              {1, 0, 8, true, .weight = 0},
                              {2, 56, 8, true, .weight = 100}};
    assert_int_equal(line_verdict(uses, 3), FALSE_SHARING);
    assert_int_equal(uses[0].role, ROLE_OWN_BYTES);
}

TEST(an_inferred_access_proves_no_write)
{
    assert_true(accessor_surely_writes(&(struct accessor){.op = OP_MODIFY}));
    assert_false(accessor_surely_writes(&(struct accessor){.op = OP_MODIFY, .is_inferred = true}));
    assert_false(accessor_surely_writes(
        &(struct accessor){.op = OP_LOAD, .is_written_back = true, .is_inferred = true}));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(threads_meet_in_one_block_or_in_neighbours),
        cmocka_unit_test(threads_do_not_meet_in_blocks_that_replace_each_other),
        cmocka_unit_test(a_wide_access_shares_the_bytes_that_it_covers),
        cmocka_unit_test(a_thread_is_no_victim_of_its_own_rare_writes),
        cmocka_unit_test(an_inferred_access_proves_no_write),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
