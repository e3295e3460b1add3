#include "sample/data_source.h"
#include "sample/identity.h"
#include "source/classify.h"
#include "support.h"

static void assert_part(uint64_t word, enum data_source_part part, const char *expected)
{
    SCOPED(buffer) text = {0};
    data_source_describe(word, part, &text);
    assert_string_equal(buffer_text(&text), expected);
}

TEST(a_data_source_is_read_as_the_kernel_builds_it)
{
    uint64_t word = PERF_MEM_S(OP, LOAD) | PERF_MEM_S(LVL, L3) | PERF_MEM_S(LVL, HIT) |
                    PERF_MEM_S(SNOOP, HITM) | PERF_MEM_S(LOCK, LOCKED) | PERF_MEM_S(TLB, L1) |
                    PERF_MEM_S(TLB, L2) | PERF_MEM_S(TLB, HIT) | PERF_MEM_S(BLK, ADDR);
    assert_int_equal(data_source_op(word), OP_LOAD);
    assert_part(word, PART_LEVEL, "L3 hit");
    assert_part(word, PART_SNOOP, "HitM");
    assert_part(word, PART_TLB, "L1 or L2 hit");
    assert_part(word, PART_LOCKED, "Yes");
    assert_part(word, PART_BLOCKED, "Addr");
    word |= PERF_MEM_S(LVLNUM, RAM) | PERF_MEM_S(REMOTE, REMOTE);
    assert_part(word, PART_LEVEL, "Remote RAM hit");
}

TEST(an_operation_alone_claims_nothing_else)
{
    for (enum access_op op = OP_UNKNOWN; op <= OP_MODIFY; op++) {
        uint64_t word = data_source_with_op(0, op);
        assert_int_equal(data_source_op(word), op);
        for (enum data_source_part part = 0; part < PART_COUNT; part++)
            assert_part(word, part, "");
    }
}

TEST(identities_compare_by_kind_and_bytes)
{
    const uint8_t bytes[32] = {0xab, 0x01};
    struct file_identity brief = identity_from(IDENTITY_BUILD_ID, (struct span){bytes, 2});
    struct file_identity padded = identity_from(IDENTITY_BUILD_ID, (struct span){bytes, 32});
    struct file_identity shorter = identity_from(IDENTITY_BUILD_ID, (struct span){bytes, 1});
    struct file_identity hash = identity_from(IDENTITY_CONTENT_HASH, (struct span){bytes, 2});
    assert_int_equal(padded.size, MAX_IDENTITY_BYTES);
    assert_true(identity_equal(&brief, &padded));
    assert_false(identity_equal(&brief, &shorter));
    assert_false(identity_equal(&brief, &hash));
    struct identity_text text = identity_to_text(&brief);
    assert_string_equal(text.hex, "ab01");
    assert_int_equal(identity_from(IDENTITY_BUILD_ID, (struct span){0}).kind, IDENTITY_NONE);
}

TEST(a_timer_costs_time_and_measures_no_latency)
{
    struct evsel timer = {.attr = {.type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_CPU_CLOCK}};
    evsel_classify(&timer);
    OWNED_MEMORY char *name = timer.name;
    assert_string_equal(name, "cpu-clock");
    assert_string_equal(timer.source->name, "timer");
    assert_string_equal(cost_unit_name(timer.cost_unit), "ns");
    struct sample sample = {.evsel = &timer, .period = 1000, .weight = 7};
    assert_int_equal(sample_latency(&sample), 0);
    assert_int_equal(sample_cost(&sample), 1000);
}

TEST(cost_is_latency_times_period)
{
    struct evsel loads = {.measures_latency = true};
    struct sample sample = {.evsel = &loads, .period = 1 << 30, .weight = 0x500000100};
    assert_int_equal(sample_latency(&sample), 0x100);
    assert_int_equal(sample_cost(&sample), UINT64_C(1) << 38);
}

TEST(a_latency_is_in_the_unit_of_its_source)
{
    const struct source in_ns = {.latency_unit = COST_NS,
                                 .interpret = source_named("ibs")->interpret};
    struct evsel evsel = {.attr.sample_type = PERF_SAMPLE_WEIGHT, .stored.source = &in_ns};
    evsel_classify(&evsel);
    free(evsel.name);
    assert_true(evsel.measures_latency);
    assert_int_equal(evsel.cost_unit, COST_NS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_data_source_is_read_as_the_kernel_builds_it),
        cmocka_unit_test(an_operation_alone_claims_nothing_else),
        cmocka_unit_test(identities_compare_by_kind_and_bytes),
        cmocka_unit_test(a_timer_costs_time_and_measures_no_latency),
        cmocka_unit_test(cost_is_latency_times_period),
        cmocka_unit_test(a_latency_is_in_the_unit_of_its_source),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
