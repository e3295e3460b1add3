/* Falling back, against kernels that each refuse some features. */
#include "fake_sysfs.h"
#include "record/events/fallback.h"
#include "support.h"

#include <errno.h>

#define LOAD_LATENCY 0x1cd
#define IBS_TYPE 11

/* What the kernel at hand refuses. */
static struct kernel {
    uint64_t fields, read_formats;
    unsigned precisions; /* a bit for each */
    bool kernel_samples, build_ids, following_ibs;
} refuses;

static int fake_open(const struct perf_event_attr *attr, int task, int cpu, int leader)
{
    (void)cpu;
    if (attr->config == LOAD_LATENCY && leader < 0)
        errno = ENODATA;
    else if (attr->sample_type & refuses.fields || attr->read_format & refuses.read_formats ||
             (attr->build_id && refuses.build_ids) ||
             (attr->type == IBS_TYPE && task >= 0 && refuses.following_ibs))
        errno = EINVAL;
    else if (refuses.kernel_samples && !attr->exclude_kernel)
        errno = EACCES;
    else if (refuses.precisions >> attr->precise_ip & 1)
        errno = EOPNOTSUPP;
    else
        return open("/dev/null", O_RDONLY | O_CLOEXEC);
    return -1;
}

static struct error *fall_back(const char *event, struct kernel kernel, struct plan *plan)
{
    struct record_options options = {.events = {.items = &event, .count = 1},
                                     .wants_physical_addresses = true};
    assert_true(fake_sysfs_install("sys"));
    assert_succeeds(plan_draft(&options, plan));
    refuses = kernel;
    return plan_fall_back(plan, fake_open);
}

static const struct perf_event_attr *last_sampling_attr(const struct plan *plan)
{
    return &plan->events.items[plan->events.count - 2].attr;
}

static size_t notes_with(const struct plan *plan, const char *part)
{
    size_t count = 0;
    VEC_FOR(note, &plan->notes)
        count += strstr(note->text, part) != NULL;
    return count;
}

TEST(a_willing_kernel_takes_nothing_away)
{
    SCOPED(plan) plan = {0};
    assert_succeeds(fall_back("mem-loads,mem-stores", (struct kernel){0}, &plan));
    assert_int_equal(plan.notes.count, 0);
    assert_int_equal(last_sampling_attr(&plan)->precise_ip, 2);
    assert_false(plan.needs_cpu_wide);
}

TEST(a_refused_field_alone_is_given_up_and_named_once)
{
    static const struct {
        uint64_t field, substitute;
        const char *said;
    } cases[] = {
        {PERF_SAMPLE_WEIGHT_STRUCT, PERF_SAMPLE_WEIGHT, "WEIGHT_STRUCT"},
        {PERF_SAMPLE_STACK_USER, 0, "stack dump"},
        {PERF_SAMPLE_REGS_INTR, 0, "REGS_INTR"},
        {PERF_SAMPLE_PHYS_ADDR, 0, "physical addresses"},
    };
    SCOPED(plan) whole = {0};
    assert_succeeds(fall_back("mem-loads", (struct kernel){0}, &whole));
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        SCOPED(plan) plan = {0};
        assert_succeeds(fall_back("mem-loads", (struct kernel){.fields = cases[i].field}, &plan));
        const struct perf_event_attr *attr = last_sampling_attr(&plan);
        assert_int_equal(attr->sample_type ^ last_sampling_attr(&whole)->sample_type,
                         cases[i].field | cases[i].substitute);
        assert_true(attr->precise_ip == 2 && !attr->exclude_kernel &&
                    attr->read_format & PERF_FORMAT_LOST);
        assert_int_equal(plan.notes.count, 1);
        assert_int_equal(notes_with(&plan, cases[i].said), 1);
    }
}

TEST(an_ordinary_user_on_an_old_kernel_keeps_the_rest)
{
    SCOPED(plan) plan = {0};
    struct kernel kernel = {.fields = PERF_SAMPLE_WEIGHT_STRUCT | PERF_SAMPLE_PHYS_ADDR,
                            .read_formats = PERF_FORMAT_LOST,
                            .precisions = 1U << 3,
                            .kernel_samples = true,
                            .build_ids = true};
    assert_succeeds(fall_back("mem-loads", kernel, &plan));
    const struct perf_event_attr *attr = last_sampling_attr(&plan);
    assert_int_equal(attr->precise_ip, 2);
    assert_true(attr->exclude_kernel && attr->exclude_callchain_kernel);
    assert_true(attr->sample_stack_user && attr->sample_regs_intr);
    assert_false(vec_last(&plan.events)->attr.build_id);
    assert_int_equal(notes_with(&plan, "user code only") + notes_with(&plan, "build ids"), 2);
}

TEST(a_hidden_lbr_leaves_the_frame_pointers)
{
    SCOPED(plan) plan = {0};
    struct kernel kernel = {.fields = PERF_SAMPLE_BRANCH_STACK};
    assert_succeeds(fall_back("mem-loads/call-graph=lbr/", kernel, &plan));
    const struct perf_event_attr *attr = last_sampling_attr(&plan);
    assert_true(attr->precise_ip == 2 && attr->sample_type & PERF_SAMPLE_CALLCHAIN);
    assert_int_equal(attr->branch_sample_type, 0);
    assert_int_equal(notes_with(&plan, "refuses LBR"), 1);
}

TEST(a_tracepoint_whose_fields_are_refused_is_sampled_without_them)
{
    SCOPED(plan) plan = {0};
    assert_succeeds(
        fall_back("sched:sched_switch", (struct kernel){.fields = PERF_SAMPLE_RAW}, &plan));
    assert_false(last_sampling_attr(&plan)->sample_type & PERF_SAMPLE_RAW);
    assert_int_equal(notes_with(&plan, "perf_event_paranoid=-1"), 1);
}

TEST(a_precision_that_was_asked_for_is_not_lowered_silently)
{
    SCOPED(plan) plan = {0};
    assert_succeeds(fall_back("l3-miss:ppp", (struct kernel){.precisions = 1U << 3}, &plan));
    assert_int_equal(notes_with(&plan, "a precision of 2"), 1);
}

TEST(what_an_event_is_for_is_never_given_up)
{
    SCOPED(plan) imprecise = {0};
    OWNED(error) *error = fall_back("l3-miss", (struct kernel){.precisions = ~1U}, &imprecise);
    assert_contains(message_of(error), "--source timer");

    SCOPED(plan) unprivileged = {0};
    OWNED(error) *denial =
        fall_back("mem-stores:k", (struct kernel){.kernel_samples = true}, &unprivileged);
    assert_contains(message_of(denial), "mem-stores");
}

TEST(an_ibs_that_cannot_follow_a_task_takes_whole_cpus)
{
    SCOPED(plan) plan = {0};
    assert_succeeds(fall_back("ibs_op//", (struct kernel){.following_ibs = true}, &plan));
    assert_true(plan.needs_cpu_wide && last_sampling_attr(&plan)->sample_stack_user);
    assert_int_equal(notes_with(&plan, "whole CPUs"), 1);
}

TEST(a_system_call_needs_no_kernel_samples_whatever_it_is_called)
{
    struct kernel kernel = {.kernel_samples = true};
    SCOPED(plan) call = {0};
    assert_succeeds(fall_back("syscalls:sys_enter_brk/name=brk/", kernel, &call));
    assert_true(last_sampling_attr(&call)->exclude_kernel);

    SCOPED(plan) other = {0};
    OWNED(error) *error = fall_back("sched:sched_switch/name=syscalls:no/", kernel, &other);
    assert_contains(message_of(error), "syscalls:no");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(a_willing_kernel_takes_nothing_away),
        SCRATCH_TEST(a_refused_field_alone_is_given_up_and_named_once),
        SCRATCH_TEST(an_ordinary_user_on_an_old_kernel_keeps_the_rest),
        SCRATCH_TEST(a_hidden_lbr_leaves_the_frame_pointers),
        SCRATCH_TEST(a_tracepoint_whose_fields_are_refused_is_sampled_without_them),
        SCRATCH_TEST(a_precision_that_was_asked_for_is_not_lowered_silently),
        SCRATCH_TEST(what_an_event_is_for_is_never_given_up),
        SCRATCH_TEST(an_ibs_that_cannot_follow_a_task_takes_whole_cpus),
        SCRATCH_TEST(a_system_call_needs_no_kernel_samples_whatever_it_is_called),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
