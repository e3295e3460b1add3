#include "base/job.h"
#include "support.h"

struct trace {
    unsigned runs;
    pthread_t thread;
};

static struct error *fail_every_other_time(void *context)
{
    struct trace *trace = context;
    trace->thread = pthread_self();
    return ++trace->runs % 2 ? NULL : error_new("run %u", trace->runs);
}

static void assert_runs(bool is_in_another_thread)
{
    SCOPED(job) job = {0};
    struct trace trace = {0};
    assert_succeeds(job_wait(&job));
    job_start(&job, fail_every_other_time, &trace);
    assert_succeeds(job_wait(&job));
    job_start(&job, fail_every_other_time, &trace);
    OWNED(error) *failure = job_wait(&job);
    assert_string_equal(message_of(failure), "run 2");
    assert_succeeds(job_wait(&job));
    assert_int_equal(!pthread_equal(trace.thread, pthread_self()), is_in_another_thread);

    job_start(&job, fail_every_other_time, &trace);
    job_clear(&job);
    assert_int_equal(trace.runs, 3);
}

TEST(work_is_done_in_another_thread_and_its_error_is_returned_once)
{
    assert_runs(true);
}

TEST(work_is_done_all_the_same_where_no_thread_can_start)
{
    pthread_attr_t huge_stack;
    pthread_attr_init(&huge_stack);
    assert_int_equal(pthread_attr_setstacksize(&huge_stack, (size_t)1 << 60), 0);
    assert_int_equal(pthread_setattr_default_np(&huge_stack), 0);
    pthread_attr_destroy(&huge_stack);
    assert_runs(false);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(work_is_done_in_another_thread_and_its_error_is_returned_once),
        cmocka_unit_test(work_is_done_all_the_same_where_no_thread_can_start),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
