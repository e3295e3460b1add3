#include "base/clock.h"
#include "record/children.h"
#include "support.h"

#include <unistd.h>

/* No process has these pids. The test's own process plays the child. */
enum {
    COMMAND = 0x7ffffff0,
    MIDDLE,
    STRANGER,
};

static void add_fork(struct children *children, uint64_t time, pid_t parent, pid_t child)
{
    children_add_fork(children,
                      &(struct record){RECORD_FORK, time, (uint32_t)child, (uint32_t)child,
                                       .task.parent_pid = (uint32_t)parent});
}

TEST(forks_may_come_in_any_order)
{
    SCOPED(children) children = {0};
    vec_push(&children.ancestors, COMMAND);
    add_fork(&children, clock_now_ns(), MIDDLE, getpid());
    assert_false(children_any_running(&children));
    add_fork(&children, 1, COMMAND, MIDDLE);
    assert_true(children_any_running(&children));
}

TEST(a_pid_that_was_used_again_is_no_child)
{
    SCOPED(children) children = {0};
    vec_push(&children.ancestors, COMMAND);
    add_fork(&children, 1, COMMAND, getpid());
    assert_false(children_any_running(&children));
    add_fork(&children, clock_now_ns(), COMMAND, getpid());
    assert_true(children_any_running(&children));
    add_fork(&children, clock_now_ns() + 1, STRANGER, getpid());
    assert_false(children_any_running(&children));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(forks_may_come_in_any_order),
        cmocka_unit_test(a_pid_that_was_used_again_is_no_child),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
