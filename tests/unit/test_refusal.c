#include "record/refusal.h"

#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

static void refusals_name_the_cause_and_the_remedy(void **state)
{
    (void)state;
    static const struct {
        int cause;
        struct permissions permissions;
        const char *said, *not_said;
    } cases[] = {
        {EACCES, {.paranoid = 3}, "`sudo sysctl kernel.perf_event_paranoid=2`", "container"},
        {EACCES, {.paranoid = 4}, "perf_event_paranoid is 4", "seccomp"},
        {EACCES,
         {.paranoid = 4, .has_seccomp_filter = true, .is_in_container = true},
         "on the container's host",
         "seccomp"},
        {EPERM, {.paranoid = 2, .has_seccomp_filter = true}, "--cap-add PERFMON", "sysctl"},
        {EPERM, {.paranoid = 3, .has_seccomp_filter = true}, "also needs `sudo sysctl", "SELinux"},
        {EACCES, {.paranoid = 3, .has_capability = true}, "SELinux", "paranoid"},
        {ENOSYS, {.paranoid = PARANOID_UNKNOWN}, "CONFIG_PERF_EVENTS", "paranoid"},
        {EMFILE, {.paranoid = 3}, "ulimit -n", "paranoid"},
        {ENOENT, {.paranoid = 2, .has_seccomp_filter = true}, "sample cpu-clock", "seccomp"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        OWNED(error) *error = refusal_to_open("cpu-clock", cases[i].cause, &cases[i].permissions);
        if (!strstr(error->message, cases[i].said) || strstr(error->message, cases[i].not_said))
            fail_msg("case %zu: %s", i, error->message);
    }
}

static void the_lock_limit_is_raised_to_what_is_needed(void **state)
{
    (void)state;
    struct permissions permissions = {.lockable_kb = 64, .is_in_container = true};
    OWNED(error) *error = refusal_to_map(1 << 20, EPERM, &permissions);
    assert_non_null(strstr(error->message, "need 1024 KB of locked memory, and the limit is 64"));
    assert_non_null(strstr(error->message, "`docker run --ulimit memlock=1048576`"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(refusals_name_the_cause_and_the_remedy),
        cmocka_unit_test(the_lock_limit_is_raised_to_what_is_needed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
