/* The structs that memprof carries, against those of the kernel's header. */
#include "sample/perf_abi.h"
#include "support.h"

/* Sets every bit of the member in both structs, which must then hold the same bytes. */
#define ASSERT_SAME(type, member)                                                                  \
    do {                                                                                           \
        struct type ours;                                                                          \
        struct system_##type theirs;                                                               \
        memset(&ours, 0, sizeof ours);                                                             \
        memset(&theirs, 0, sizeof theirs);                                                         \
        ours.member--;                                                                             \
        theirs.member--;                                                                           \
        assert_memory_equal(&ours, &theirs, MIN(sizeof ours, sizeof theirs));                      \
    } while (0)
#define ATTR(member) ASSERT_SAME(perf_event_attr, member)
#define PAGE(member) ASSERT_SAME(perf_event_mmap_page, member)

static void the_attr_is_the_kernel_s(void **state)
{
    (void)state;
    ATTR(size);
    ATTR(sample_freq);
    ATTR(read_format);
    ATTR(exclude_idle);
    ATTR(enable_on_exec);
    ATTR(precise_ip);
    ATTR(exclude_guest);
    ATTR(context_switch);
    ATTR(wakeup_watermark);
    ATTR(bp_type);
    ATTR(config1);
    ATTR(bp_len);
    ATTR(sample_regs_user);
    ATTR(clockid);
    ATTR(aux_watermark);
    ATTR(sample_max_stack);
#ifdef PERF_ATTR_SIZE_VER7
    ATTR(cgroup);
    ATTR(build_id);
    ATTR(sigtrap);
    ATTR(sig_data);
#endif
}

static void the_ring_s_first_page_is_the_kernel_s(void **state)
{
    (void)state;
    PAGE(lock);
    PAGE(cap_user_time_zero);
    PAGE(time_shift);
    PAGE(time_mult);
    PAGE(time_zero);
    PAGE(data_head);
    PAGE(data_tail);
    PAGE(aux_head);
    PAGE(aux_size);
#ifdef PERF_ATTR_SIZE_VER7
    PAGE(cap_user_time_short);
    PAGE(time_cycles);
    PAGE(time_mask);
#endif
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_attr_is_the_kernel_s),
        cmocka_unit_test(the_ring_s_first_page_is_the_kernel_s),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
