/* The kernel's perf ABI, alike under the headers of Linux 4.18 and of any later release. Include
 * this in place of <linux/perf_event.h>. What the running kernel can do is found out by asking it.
 */
#pragma once

/* Members cannot be added to the header's structs, so these two are replaced. */
#define perf_event_attr system_perf_event_attr
#define perf_event_mmap_page system_perf_event_mmap_page
#include <linux/perf_event.h>
#undef perf_event_attr
#undef perf_event_mmap_page

/** As of Linux 5.13. An older kernel takes it if the members that it does not know are 0. */
struct perf_event_attr {
    __u32 type, size;
    __u64 config;
    union {
        __u64 sample_period, sample_freq;
    };
    __u64 sample_type, read_format;
    __u64 disabled : 1, inherit : 1, pinned : 1, exclusive : 1;
    __u64 exclude_user : 1, exclude_kernel : 1, exclude_hv : 1, exclude_idle : 1;
    __u64 mmap : 1, comm : 1, freq : 1, inherit_stat : 1, enable_on_exec : 1, task : 1;
    __u64 watermark : 1, precise_ip : 2, mmap_data : 1, sample_id_all : 1;
    __u64 exclude_host : 1, exclude_guest : 1;
    __u64 exclude_callchain_kernel : 1, exclude_callchain_user : 1;
    __u64 mmap2 : 1, comm_exec : 1, use_clockid : 1, context_switch : 1, write_backward : 1;
    __u64 namespaces : 1, ksymbol : 1, bpf_event : 1, aux_output : 1, cgroup : 1, text_poke : 1;
    __u64 build_id : 1, inherit_thread : 1, remove_on_exec : 1, sigtrap : 1, later_flags : 26;
    union {
        __u32 wakeup_events, wakeup_watermark;
    };
    __u32 bp_type;
    union {
        __u64 bp_addr, config1;
    };
    union {
        __u64 bp_len, config2;
    };
    __u64 branch_sample_type, sample_regs_user;
    __u32 sample_stack_user;
    __s32 clockid;
    __u64 sample_regs_intr;
    __u32 aux_watermark;
    __u16 sample_max_stack, reserved;
    __u32 aux_sample_size, aux_action;
    __u64 sig_data;
};
_Static_assert(sizeof(struct perf_event_attr) == 128, "PERF_ATTR_SIZE_VER7");

/** The first page of a ring, as of Linux 5.9. */
struct perf_event_mmap_page {
    __u32 version, compat_version, lock, index;
    __s64 offset;
    __u64 time_enabled, time_running;
    __u64 cap_bit0 : 1, cap_bit0_is_deprecated : 1, cap_user_rdpmc : 1, cap_user_time : 1;
    __u64 cap_user_time_zero : 1, cap_user_time_short : 1, later_capabilities : 58;
    __u16 pmc_width, time_shift;
    __u32 time_mult;
    __u64 time_offset, time_zero;
    __u32 size, padding;
    __u64 time_cycles, time_mask;
    __u8 reserved[928];
    __u64 data_head, data_tail, data_offset, data_size;
    __u64 aux_head, aux_tail, aux_offset, aux_size;
};
_Static_assert(sizeof(struct perf_event_mmap_page) == 1024 + 64, "the heads start at 1 KB");

/* Where the header has these, they are enumerators, which no #ifndef sees. */
#define PERF_COUNT_SW_CGROUP_SWITCHES 11
#define PERF_FORMAT_LOST (1U << 4)
#define PERF_RECORD_CGROUP 19
#define PERF_SAMPLE_AUX (1U << 20)
#define PERF_SAMPLE_CGROUP (1U << 21)
#define PERF_SAMPLE_DATA_PAGE_SIZE (1U << 22)
#define PERF_SAMPLE_CODE_PAGE_SIZE (1U << 23)
#define PERF_SAMPLE_WEIGHT_STRUCT (1U << 24)
#define PERF_SAMPLE_BRANCH_HW_INDEX (1U << 17)

#ifndef PERF_SAMPLE_WEIGHT_TYPE
#define PERF_SAMPLE_WEIGHT_TYPE (PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT)
#endif
#ifndef PERF_PMU_TYPE_SHIFT
#define PERF_PMU_TYPE_SHIFT 32
#endif
#ifndef PERF_RECORD_MISC_FORK_EXEC
#define PERF_RECORD_MISC_FORK_EXEC (1 << 13)
#endif
#ifndef PERF_RECORD_MISC_MMAP_BUILD_ID
#define PERF_RECORD_MISC_MMAP_BUILD_ID (1 << 14)
#endif
