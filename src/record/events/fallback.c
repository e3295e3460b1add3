#include "record/events/fallback.h"

#include "record/refusal.h"

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

/* What can be given up, the least loss first. */
enum step {
    STEP_LOST_TOTAL,
    STEP_BUILD_IDS,
    STEP_PAGE_SIZE,
    STEP_CGROUPS,
    STEP_HIGHEST_PRECISION,
    STEP_WEIGHT_STRUCT,
    STEP_PHYSICAL_ADDRESSES,
    STEP_TRACEPOINT_FIELDS,
    STEP_KERNEL,
    STEP_ACCESS_REGISTERS,
    STEP_LBR,
    STEP_STACK_DUMP,
    STEP_EXACT_IP,
    STEP_PRECISION,
    STEP_PER_TASK,
    STEP_COUNT,
};

static const char *const losses[STEP_COUNT] = {
    [STEP_BUILD_IDS] = "the kernel gives no build ids, so binaries are told apart by inode",
    [STEP_CGROUPS] = "the kernel gives no cgroups; that takes Linux 5.7 with CONFIG_CGROUP_PERF",
    [STEP_WEIGHT_STRUCT] = "the kernel refuses WEIGHT_STRUCT, so samples have a load's latency but "
                           "not its instruction's",
    [STEP_PHYSICAL_ADDRESSES] =
        "the kernel refuses physical addresses; they need root or kernel.perf_event_paranoid=1",
    [STEP_TRACEPOINT_FIELDS] =
        "the kernel refuses a tracepoint's fields; they need root or kernel.perf_event_paranoid=-1",
    [STEP_KERNEL] =
        "sampling user code only; the kernel's needs root or kernel.perf_event_paranoid=1",
    [STEP_ACCESS_REGISTERS] = "the kernel refuses REGS_INTR, as it does under lockdown, so fewer "
                              "variables and types will be named",
    [STEP_LBR] = "the kernel refuses LBR call stacks, as in most virtual machines, so call stacks "
                 "need frame pointers; --call-graph dwarf does not",
    [STEP_STACK_DUMP] =
        "the kernel refuses a stack dump on this event, so call stacks need frame pointers",
    [STEP_EXACT_IP] = "the kernel allows only precision 1, at which a sample names the instruction "
                      "after the access",
    [STEP_PRECISION] = "the kernel refuses precise sampling, so samples have no addresses",
};

/* The losses that even -q does not hide. */
#define WARNED_STEPS                                                                               \
    (1U << STEP_PHYSICAL_ADDRESSES | 1U << STEP_ACCESS_REGISTERS | 1U << STEP_STACK_DUMP |         \
     1U << STEP_TRACEPOINT_FIELDS | 1U << STEP_LBR | 1U << STEP_EXACT_IP | 1U << STEP_PRECISION)

/* An event's attr with some features given up. */
struct trial {
    struct perf_event_attr attr;
    unsigned steps; /* a bit for each one that changed something */
};

struct attempt {
    event_opener open;
    const struct planned_event *event;
    int leader;
};

struct descriptors {
    VEC(int) all;
};

static void descriptors_clear(struct descriptors *descriptors)
{
    VEC_FOR(fd, &descriptors->all)
        descriptor_release(fd);
    vec_clear(&descriptors->all);
}

int event_open(const struct perf_event_attr *attr, int task, int cpu, int leader)
{
    /* The kernel writes to an attr that it finds too large. */
    struct perf_event_attr copy = *attr;
    for (;;) {
        long fd = syscall(SYS_perf_event_open, &copy, task, cpu, leader, PERF_FLAG_FD_CLOEXEC);
        if (fd >= 0 || errno != EOVERFLOW || !copy.sample_max_stack)
            return (int)fd;
        /* The kernel's limit binds its own chain, not the unwinding of the dump. */
        copy.sample_max_stack = 0;
    }
}

static bool drop_field(struct perf_event_attr *attr, uint64_t field)
{
    bool had_it = attr->sample_type & field;
    attr->sample_type &= ~field;
    return had_it;
}

static void take_step(enum step step, const struct planned_event *event,
                      struct perf_event_attr *attr)
{
    switch (step) {
    case STEP_LOST_TOTAL:
        attr->read_format &= ~(uint64_t)PERF_FORMAT_LOST;
        break;
    case STEP_BUILD_IDS:
        attr->build_id = 0;
        break;
    case STEP_PAGE_SIZE:
        drop_field(attr, PERF_SAMPLE_DATA_PAGE_SIZE);
        break;
    case STEP_CGROUPS:
        drop_field(attr, PERF_SAMPLE_CGROUP);
        attr->cgroup = 0;
        break;
    case STEP_HIGHEST_PRECISION:
        attr->precise_ip = MIN(attr->precise_ip, 2);
        break;
    case STEP_WEIGHT_STRUCT:
        if (drop_field(attr, PERF_SAMPLE_WEIGHT_STRUCT))
            attr->sample_type |= PERF_SAMPLE_WEIGHT;
        break;
    case STEP_PHYSICAL_ADDRESSES:
        drop_field(attr, PERF_SAMPLE_PHYS_ADDR);
        attr->config &= ~event->physical_config;
        break;
    case STEP_TRACEPOINT_FIELDS:
        drop_field(attr, PERF_SAMPLE_RAW);
        break;
    case STEP_KERNEL:
        if (event->can_leave_kernel)
            attr->exclude_kernel = attr->exclude_callchain_kernel = 1;
        break;
    case STEP_ACCESS_REGISTERS:
        drop_field(attr, PERF_SAMPLE_REGS_INTR);
        attr->sample_regs_intr = 0;
        break;
    case STEP_LBR:
        drop_field(attr, PERF_SAMPLE_BRANCH_STACK);
        attr->branch_sample_type = 0;
        break;
    case STEP_STACK_DUMP:
        if ((attr->precise_ip || event->source->is_hardware) &&
            drop_field(attr, PERF_SAMPLE_STACK_USER))
            attr->sample_stack_user = 0;
        break;
    case STEP_EXACT_IP:
        attr->precise_ip = MIN(attr->precise_ip, 1);
        break;
    case STEP_PRECISION:
        if (!event->needs_precision)
            attr->precise_ip = 0;
        break;
    case STEP_PER_TASK:
    case STEP_COUNT:
        break;
    }
}

static struct trial trial_with(const struct planned_event *event, unsigned steps)
{
    struct trial trial = {.attr = event->attr};
    for (enum step step = 0; step < STEP_COUNT; step++) {
        if (!(steps >> step & 1))
            continue;
        struct perf_event_attr before = trial.attr;
        take_step(step, event, &trial.attr);
        /* NOLINTNEXTLINE(bugprone-suspicious-memory-comparison,cert-*): an attr has no padding */
        bool has_changed = memcmp(&before, &trial.attr, sizeof before) != 0;
        if (has_changed || (step == STEP_PER_TASK && event->source->cpu_wide_note))
            trial.steps |= 1U << step;
    }
    return trial;
}

static int open_trial(const struct attempt *attempt, const struct trial *trial)
{
    return attempt->open(&trial->attr, trial->steps >> STEP_PER_TASK & 1 ? EVERY_TASK : THIS_TASK,
                         (int)attempt->event->cpus.numbers.items[0], attempt->leader);
}

static bool opens(const struct attempt *attempt, struct trial trial)
{
    OWNED_FD int fd = open_trial(attempt, &trial);
    return fd >= 0;
}

/* An errno does not say which feature was refused. So all are given up until the event opens, and
 * then each is tried again. Sets errno if no form opens. */
static bool step_down(const struct attempt *attempt, struct trial *trial)
{
    unsigned steps = 0;
    bool is_open = false;
    for (enum step step = 0; step < STEP_COUNT && !is_open; step++) {
        *trial = trial_with(attempt->event, steps | 1U << step);
        is_open = trial->steps != steps && opens(attempt, *trial);
        steps = trial->steps;
    }
    for (enum step step = 0; step < STEP_COUNT && is_open; step++) {
        struct trial better = trial_with(attempt->event, trial->steps & ~(1U << step));
        if (better.steps != trial->steps && opens(attempt, better))
            *trial = better;
    }
    return is_open;
}

static void adopt(struct plan *plan, struct planned_event *event, const struct trial *trial)
{
    if (MIN(event->modifiers.precision, event->attr.precise_ip) > trial->attr.precise_ip)
        plan_warn(plan, "the kernel allows %s a precision of %u at most", event->name,
                  (unsigned)trial->attr.precise_ip);
    event->attr = trial->attr;
    event->can_shrink_stack &= trial->attr.sample_stack_user != 0;
    plan->needs_cpu_wide |= trial->steps >> STEP_PER_TASK & 1;
    for (enum step step = 0; step < STEP_COUNT && !event->is_auxiliary; step++) {
        const char *loss = step == STEP_PER_TASK ? event->source->cpu_wide_note : losses[step];
        if (trial->steps >> step & 1 && loss)
            plan_add_note(plan, WARNED_STEPS >> step & 1, "%s", loss);
    }
}

/* Events stay open till the end, so that each meets the limits that the earlier ones leave. */
struct error *plan_fall_back(struct plan *plan, event_opener opener)
{
    SCOPED(descriptors) opened = {0};
    VEC_FOR(event, &plan->events) {
        struct attempt attempt = {opener, event, -1};
        if (event->leader < opened.all.count &&
            plan->events.items[event->leader].cpus.numbers.items[0] == event->cpus.numbers.items[0])
            attempt.leader = opened.all.items[event->leader];
        struct trial trial = {.attr = event->attr};
        int fd = open_trial(&attempt, &trial);
        if (fd < 0 && step_down(&attempt, &trial))
            fd = open_trial(&attempt, &trial);
        if (fd < 0) {
            int cause = errno;
            struct permissions permissions = permissions_of_self();
            return refusal_of_event(event, cause, &permissions);
        }
        vec_push(&opened.all, fd);
        adopt(plan, event, &trial);
    }
    return NULL;
}
