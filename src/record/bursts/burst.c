#include "record/bursts/burst.h"

#include "base/clock.h"
#include "perfdata/decode.h"
#include "record/events/fallback.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/hw_breakpoint.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/uio.h>
#include <unistd.h>

#define RING_BYTES ((size_t)64 << 10)
/* A wake-up by the kernel would add to the cost of a trap, so the ring is looked at after a time
 * that starts at this and grows. */
#define FIRST_WAIT_NS 30000
#define PAGE_IS_IN_MEMORY (UINT64_C(1) << 63)
#define LONG_ABSENCE_NS NS_PER_MS
#define WARMING_NS NS_PER_MS
#define WORST_SLOWDOWN 12
#define LONGEST_SLOWDOWN_NS (6 * NS_PER_MS)

static struct perf_event_attr common_attr(uint32_t type)
{
    return (struct perf_event_attr){.type = type,
                                    .size = sizeof(struct perf_event_attr),
                                    .sample_type = PERF_SAMPLE_TIME,
                                    .exclude_kernel = 1,
                                    .exclude_hv = 1,
                                    .use_clockid = 1,
                                    .clockid = RECORDING_CLOCK};
}

bool burst_target_open(struct burst_target *target, const struct arch *arch, uint32_t pid,
                       uint32_t tid, uint64_t patience_ns)
{
    struct perf_event_attr attr = common_attr(PERF_TYPE_SOFTWARE);
    attr.config = PERF_COUNT_SW_DUMMY;
    attr.context_switch = attr.sample_id_all = 1;
    uint64_t now = clock_now_ns();
    *target = (struct burst_target){
        arch, pid, tid, .page_map = -1, .switched_out_at = now, .deadline = now + patience_ns};
    OWNED_FD int fd = target->ring.fd = event_open(&attr, (int)tid, -1, -1);
    if (fd < 0 || !ring_map(&target->ring, RING_BYTES))
        return false;
    descriptor_take(&fd);
    target->events++;
    return true;
}

void burst_target_clear(struct burst_target *target)
{
    if (target->ring.control) {
        close(target->ring.fd);
        descriptor_release(&target->page_map);
    }
    ring_unmap(&target->ring);
    vec_clear(&target->hits);
    arena_clear(&target->stacks);
}

struct armed {
    const struct breakpoint *breakpoints;
    enum breakpoint_kind kind;
    size_t count;
    int fds[MAX_BREAKPOINTS];
    uint64_t ids[MAX_BREAKPOINTS];
    uint32_t hit_counts[MAX_BREAKPOINTS];
    bool has_ended;
};

static void armed_clear(struct armed *armed)
{
    for (size_t i = 0; i < armed->count; i++)
        close(armed->fds[i]);
    armed->count = 0;
}

static void read_state(struct burst_target *target, enum hit_contents contents, struct cursor *in,
                       struct hit *hit)
{
    if (contents == HIT_TIME || cursor_u64(in) != PERF_SAMPLE_REGS_ABI_64)
        return;
    for (uint64_t mask = target->arch->sampled_registers; mask; mask &= mask - 1)
        registers_set(&hit->registers, (unsigned)__builtin_ctzll(mask), cursor_u64(in));
    struct span dump = cursor_span(in, contents == HIT_STACK ? cursor_u64(in) : 0);
    uint64_t valid = cursor_u64(in), size = MIN(dump.size, valid);
    if (size)
        hit->stack =
            (struct span){memcpy(arena_allocate(&target->stacks, size, 1), dump.bytes, size), size};
}

static void add_hit(struct burst_target *target, struct armed *armed, struct cursor *in)
{
    uint64_t id = cursor_u64(in);
    uint64_t time = cursor_u64(in);
    struct hit hit = {time - target->off_cpu_ns, time, .cpu = cursor_u32(in)};
    cursor_u32(in);
    target->traps++;
    while (hit.breakpoint < armed->count && armed->ids[hit.breakpoint] != id)
        hit.breakpoint++;
    if (hit.breakpoint == armed->count)
        return;
    const struct breakpoint *breakpoint = &armed->breakpoints[hit.breakpoint];
    read_state(target, breakpoint->contents, in, &hit);
    hit.is_last = ++armed->hit_counts[hit.breakpoint] >= breakpoint->limit;
    target->disarmed += hit.is_last;
    armed->has_ended |= hit.is_last && (breakpoint->ends_burst || !hit.breakpoint);
    vec_push(&target->hits, hit);
}

/* If the thread was off its CPU from the start, its clock has stood still since then. */
static void switch_in(struct burst_target *target, uint64_t time)
{
    uint64_t stopped_at = target->switched_out_at - target->off_cpu_ns;
    target->armed_at = MIN(target->armed_at, stopped_at);
    if (time > target->switched_out_at + LONG_ABSENCE_NS)
        target->returned_at = stopped_at;
    target->off_cpu_ns += time - target->switched_out_at;
}

static void read_ring(struct burst_target *target, struct armed *armed)
{
    ring_begin(&target->ring);
    for (struct span record; ring_next(&target->ring, &record);) {
        struct cursor in = cursor_over(record, false);
        struct record_header header = record_header_read(&in);
        if (header.type == PERF_RECORD_SAMPLE) {
            add_hit(target, armed, &in);
        } else if (header.type != PERF_RECORD_SWITCH) {
            target->has_failed = true; /* records were lost, or the event was throttled */
        } else if ((target->is_off_cpu = header.misc & PERF_RECORD_MISC_SWITCH_OUT)) {
            target->switched_out_at = cursor_u64(&in);
        } else {
            switch_in(target, cursor_u64(&in));
        }
    }
}

static uint64_t thread_clock(const struct burst_target *target)
{
    return (target->is_off_cpu ? target->switched_out_at : clock_now_ns()) - target->off_cpu_ns;
}

uint64_t burst_now(struct burst_target *target)
{
    read_ring(target, &(struct armed){0});
    return thread_clock(target);
}

void burst_pause(struct burst_target *target, uint64_t ns)
{
    struct pollfd polled = {.fd = target->ring.fd};
    struct timespec time = {(time_t)(ns / NS_PER_SECOND), (long)(ns % NS_PER_SECOND)};
    /* It hangs up when the thread exits. */
    target->has_failed |= ppoll(&polled, 1, &time, NULL) > 0;
}

bool burst_await_warmth(struct burst_target *target)
{
    for (uint64_t now = 0; !target->has_failed && clock_now_ns() < target->deadline;) {
        now = burst_now(target);
        bool is_absent =
            target->is_off_cpu && clock_now_ns() > target->switched_out_at + LONG_ABSENCE_NS / 2;
        if (!is_absent && now >= target->returned_at + WARMING_NS)
            return true;
        burst_pause(target, WARMING_NS);
    }
    return false;
}

/* An event whose limit has been reached cannot be given a new one: it then traps without end. */
static bool add_breakpoint(struct burst_target *target, struct armed *armed)
{
    static const uint32_t types[] = {[BREAK_ON_EXECUTE] = HW_BREAKPOINT_X,
                                     [BREAK_ON_WRITE] = HW_BREAKPOINT_W,
                                     [BREAK_ON_ACCESS] = HW_BREAKPOINT_RW};
    const struct breakpoint *breakpoint = &armed->breakpoints[armed->count];
    struct perf_event_attr attr = common_attr(PERF_TYPE_BREAKPOINT);
    attr.bp_type = types[armed->kind];
    attr.bp_addr = breakpoint->address;
    attr.bp_len = sizeof(long);
    attr.sample_period = attr.disabled = 1;
    attr.sample_type |= PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_CPU;
    if (breakpoint->contents >= HIT_REGISTERS) {
        attr.sample_type |= PERF_SAMPLE_REGS_USER;
        attr.sample_regs_user = target->arch->sampled_registers;
    }
    if (breakpoint->contents >= HIT_STACK) {
        attr.sample_type |= PERF_SAMPLE_STACK_USER;
        attr.sample_stack_user = HIT_STACK_BYTES;
    }
    int fd = event_open(&attr, (int)target->tid, -1, armed->count ? armed->fds[0] : -1);
    if (fd < 0) {
        target->refusal = errno;
        return false;
    }
    target->events++;
    armed->fds[armed->count] = fd;
    return ioctl(fd, PERF_EVENT_IOC_ID, &armed->ids[armed->count++]) == 0 &&
           ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, target->ring.fd) == 0;
}

/* A limit of 0 would be none. */
static bool enable(const struct armed *armed, size_t index)
{
    return ioctl(armed->fds[index], PERF_EVENT_IOC_REFRESH,
                 MAX(armed->breakpoints[index].limit, 1)) >= 0;
}

/* None counts until the leader is enabled too. */
static bool prepare(struct burst_target *target, struct armed *armed, size_t count)
{
    read_ring(target, armed);
    target->hits.count = 0;
    if (target->has_failed || clock_now_ns() >= target->deadline)
        return false;
    while (armed->count < count) {
        if (!add_breakpoint(target, armed))
            return false;
    }
    for (size_t i = 1; i < count; i++) {
        if (!enable(armed, i))
            return false;
    }
    return true;
}

double burst_slowed_share(const struct burst_target *target, uint64_t address)
{
    double share = 0;
    for (const struct hot_loop *loop = target->hot_loops; loop < target->hot_loops + MAX_HOT_LOOPS;
         loop++) {
        if ((address < loop->start && CACHE_LINE_OF(address) == CACHE_LINE_OF(loop->start)) ||
            (address >= loop->end && CACHE_LINE_OF(address) == CACHE_LINE_OF(loop->end - 1)))
            share += loop->share;
    }
    return share;
}

/* The part of the time for which they are armed that the breakpoints may take. */
static double loss_while_armed(const struct burst_target *target,
                               const struct breakpoint *breakpoints, size_t count)
{
    double share = 0;
    for (size_t i = 0; i < count; i++)
        share = MAX(share, burst_slowed_share(target, breakpoints[i].address));
    return 1 - 1 / (1 + (WORST_SLOWDOWN - 1) * share);
}

static void add_slowdown(struct burst_target *target, double loss)
{
    const struct hit *last = target->hits.count ? vec_last(&target->hits) : NULL;
    uint64_t end = last && last->is_last && !last->breakpoint ? last->time : target->ended_at;
    double ns =
        (double)end - (double)target->armed_at - (double)target->hits.count * target->trap_ns;
    target->slowed_ns += loss * MAX(ns, 0);
}

double burst_delay_ns(const struct burst_target *target)
{
    return target->trap_ns * (target->traps + TRAPS_PER_EVENT * target->events +
                              TRAPS_TO_DISARM * target->disarmed) +
           target->slowed_ns;
}

bool burst_run(struct burst_target *target, const struct breakpoint *breakpoints, size_t count,
               uint64_t timeout_ns)
{
    SCOPED(armed) armed = {.breakpoints = breakpoints};
    if (!prepare(target, &armed, count) || !enable(&armed, 0))
        return false;
    read_ring(target, &armed);
    target->armed_at = target->ended_at = thread_clock(target);
    uint64_t start = clock_now_ns();
    double loss = loss_while_armed(target, breakpoints, count);
    if (loss * (double)timeout_ns > LONGEST_SLOWDOWN_NS)
        timeout_ns = (uint64_t)(LONGEST_SLOWDOWN_NS / loss);
    while (!armed.has_ended && !target->has_failed && clock_now_ns() < target->deadline &&
           target->ended_at < target->armed_at + timeout_ns) {
        burst_pause(target, FIRST_WAIT_NS + (clock_now_ns() - start) / 2);
        read_ring(target, &armed);
        target->ended_at = thread_clock(target);
    }
    add_slowdown(target, loss);
    return target->hits.count && !target->has_failed;
}

/* The rings are read only at the end: to wake earlier might push one of the threads off its CPU. */
bool burst_run_pair(struct burst first, struct burst second, uint64_t ns)
{
    SCOPED(armed) one = {.breakpoints = first.breakpoints, .kind = first.kind};
    SCOPED(armed) other = {.breakpoints = second.breakpoints, .kind = second.kind};
    if (!prepare(first.target, &one, first.count) ||
        !prepare(second.target, &other, second.count) || !enable(&one, 0) || !enable(&other, 0))
        return false;
    burst_pause(first.target, ns);
    read_ring(first.target, &one);
    read_ring(second.target, &other);
    return first.target->hits.count && !first.target->has_failed && second.target->hits.count &&
           !second.target->has_failed;
}

/* To read a page that is not there would fault it in, which might keep a huge page from forming or
 * start the program's own fault handler. */
static bool is_present(struct burst_target *target, uint64_t address)
{
    if (target->page_map < 0) {
        OWNED_MEMORY char *path =
            string_format("/proc/%u/task/%u/pagemap", target->pid, target->tid);
        target->page_map = open(path, O_RDONLY | O_CLOEXEC);
    }
    uint64_t entry = 0, page = address / (uint64_t)sysconf(_SC_PAGESIZE);
    return pread(target->page_map, &entry, sizeof entry, (off_t)(page * sizeof entry)) ==
               sizeof entry &&
           entry & PAGE_IS_IN_MEMORY;
}

bool burst_read(struct burst_target *target, uint64_t address, void *out, size_t size)
{
    address = arch_untagged(target->arch, address);
    if (!is_present(target, address) ||
        (address / LEAST_PAGE_BYTES != (address + size - 1) / LEAST_PAGE_BYTES &&
         !is_present(target, address + size - 1)))
        return false;
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): an address in another process */
    struct iovec local = {out, size}, remote = {(void *)address, size};
    return process_vm_readv((pid_t)target->tid, &local, 1, &remote, 1, 0) == (ssize_t)size;
}

bool hit_address(const struct hit *hit, const struct address_form *form, uint64_t bias,
                 uint64_t *address)
{
    const uint64_t *values = hit->registers.values;
    uint64_t sum = (uint64_t)form->displacement + (form->is_in_image ? bias : 0);
    if (form->base != NO_REGISTER)
        sum += values[form->base];
    if (form->index != NO_REGISTER)
        sum += extend_bytes(values[form->index], form->index_extension ? 4 : WORD_BYTES,
                            form->index_extension == INDEX_SIGNED_32) *
               MAX(form->scale, 1);
    *address = form->is_32_bit ? (uint32_t)sum : sum;
    return hit->registers.valid && !form->has_hidden_part;
}
