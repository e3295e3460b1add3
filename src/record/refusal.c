#include "record/refusal.h"

#include "base/file.h"
#include "record/host.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/capability.h>
#include <linux/hw_breakpoint.h>
#include <linux/seccomp.h>
#include <sys/resource.h>
#include <unistd.h>

#define HIGHEST_USABLE_PARANOID 2

static uint64_t status_number(const char *key, int base)
{
    OWNED_MEMORY char *text = host_proc_field("/proc/self/status", key);
    return text ? strtoull(text, NULL, base) : 0;
}

struct permissions permissions_of_self(void)
{
    struct rlimit lockable = {0};
    getrlimit(RLIMIT_MEMLOCK, &lockable);
    return (struct permissions){
        .paranoid = file_number("/proc/sys/kernel/perf_event_paranoid", PARANOID_UNKNOWN),
        .has_capability = status_number("CapEff", 16) >> CAP_SYS_ADMIN & 1,
        .has_seccomp_filter = status_number("Seccomp", 10) == SECCOMP_MODE_FILTER,
        .is_in_container =
            access("/.dockerenv", F_OK) == 0 || access("/run/.containerenv", F_OK) == 0,
        .lockable_kb = lockable.rlim_cur >> 10,
    };
}

const char *permissions_sysctl_place(const struct permissions *permissions)
{
    return permissions->is_in_container ? " on the container's host" : "";
}

const char *permissions_memlock_command(const struct permissions *permissions)
{
    return permissions->is_in_container ? "docker run --ulimit memlock="
                                        : "sudo prlimit --pid $$ --memlock=";
}

static struct error *refusal_by_paranoid(const struct permissions *permissions)
{
    return error_new("kernel.perf_event_paranoid is %ld, which lets only root sample; "
                     "run `sudo sysctl kernel.perf_event_paranoid=%d`%s",
                     permissions->paranoid, HIGHEST_USABLE_PARANOID,
                     permissions_sysctl_place(permissions));
}

static struct error *refusal_by_seccomp(const struct permissions *permissions, bool is_paranoid)
{
    return error_new(
        "a seccomp filter forbids perf_event_open; %s `docker run --cap-add PERFMON`%s%s",
        permissions->is_in_container ? "start the container with" : "in Docker, use",
        permissions->is_in_container ? "" : ", and in a systemd unit `SystemCallFilter=@debug`",
        is_paranoid ? "; the host also needs `sudo sysctl kernel.perf_event_paranoid=2`" : "");
}

struct error *refusal_for_descriptors(void)
{
    return error_new("too few file descriptors to sample on every CPU; raise the limit with "
                     "`ulimit -n 4096`");
}

struct error *refusal_to_open(const char *event, int cause, const struct permissions *permissions)
{
    bool is_paranoid =
        permissions->paranoid > HIGHEST_USABLE_PARANOID && !permissions->has_capability;
    bool is_denied = cause == EACCES || cause == EPERM;
    /* The paranoid level answers EACCES. Filters mostly answer EPERM or ENOSYS. */
    if (is_paranoid && is_denied && (cause == EACCES || !permissions->has_seccomp_filter))
        return refusal_by_paranoid(permissions);
    if (permissions->has_seccomp_filter && (is_denied || cause == ENOSYS))
        return refusal_by_seccomp(permissions, is_paranoid);
    if (is_denied)
        return error_new("the kernel denies sampling %s, probably by an SELinux or AppArmor "
                         "policy; `sudo dmesg` shows such denials",
                         event);
    if (cause == ENOSYS)
        return error_new("this kernel has no perf_event_open: it was built without "
                         "CONFIG_PERF_EVENTS, or is a sandbox or an emulator");
    if (cause == EBUSY)
        return error_new("the PMU of %s serves one event at a time, and another has it; end the "
                         "other profiler, or give only one such event",
                         event);
    if (cause == EMFILE)
        return refusal_for_descriptors();
    errno = cause;
    return error_errno("the kernel cannot sample %s", event);
}

static struct error *refusal_of_watchpoint(const struct planned_event *event, int cause)
{
    const struct perf_event_attr *attr = &event->attr;
    if (cause == ENOSPC)
        return error_new("no debug register is left for %s; x86 has four", event->name);
    if (attr->bp_type != HW_BREAKPOINT_X && attr->bp_addr % attr->bp_len)
        return error_new("the address of %s must be a multiple of its length", event->name);
    if (attr->bp_type == HW_BREAKPOINT_R)
        return error_new("this CPU cannot watch for loads alone (%s); use :rw with -t load",
                         event->name);
    errno = cause;
    return error_errno("this machine cannot watch %s", event->name);
}

struct error *refusal_of_event(const struct planned_event *event, int cause,
                               const struct permissions *permissions)
{
    const struct perf_event_attr *attr = &event->attr;
    bool is_unsupported = cause == EINVAL || cause == ENOENT || cause == EOPNOTSUPP ||
                          cause == ENODEV || cause == ENOSPC || cause == ENODATA;
    bool needs_kernel = !attr->exclude_kernel && !event->can_leave_kernel;
    bool tried_whole_cpus = event->source->cpu_wide_note != NULL;
    int level = tried_whole_cpus ? 0 : 1;
    if (cause == EACCES && !permissions->has_capability && permissions->paranoid > level &&
        (needs_kernel || tried_whole_cpus))
        return error_new("%s samples the kernel, which needs root or `sudo sysctl "
                         "kernel.perf_event_paranoid=%d`",
                         event->name, level);
    if (is_unsupported && attr->type == PERF_TYPE_BREAKPOINT)
        return refusal_of_watchpoint(event, cause);
    if (!is_unsupported || attr->type == PERF_TYPE_TRACEPOINT || !strcmp(event->pmu, "software"))
        return refusal_to_open(event->name, cause, permissions);
    if (cause == ENOENT)
        return error_new(
            "no PMU of this machine has %s, and virtual machines often have none; " PORTABLE_ADVICE,
            event->name);
    return error_new("the kernel cannot sample %s%s (%s); " PORTABLE_ADVICE, event->name,
                     event->leader == NO_LEADER ? "" : " in its group", strerror(cause));
}

struct error *refusal_of_whole_cpus(int cause, const struct permissions *permissions)
{
    if (cause != EACCES || permissions->paranoid <= 0)
        return NULL;
    return error_new("kernel.perf_event_paranoid is %ld, which lets only root sample whole CPUs; "
                     "run `sudo sysctl kernel.perf_event_paranoid=0`%s",
                     permissions->paranoid, permissions_sysctl_place(permissions));
}

struct error *refusal_to_attach(pid_t task, int cause, const struct permissions *permissions)
{
    if (cause == EMFILE)
        return error_new("each thread takes three or more file descriptors on every CPU, and there "
                         "are too few; run `sudo prlimit --pid $$ --nofile=1048576`");
    if (cause != EACCES && cause != EPERM)
        return NULL;
    /* The kernel guards a task's maps by the same rule as its events. */
    OWNED_MEMORY char *path = string_format("/proc/%d/maps", (int)task);
    OWNED_FD int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd >= 0 || errno != EACCES)
        return NULL;
    return error_new("process %d belongs to another user, or forbids inspection; %s", (int)task,
                     permissions->is_in_container
                         ? "run memprof as root, with `docker run --cap-add SYS_PTRACE`"
                         : "run memprof with sudo");
}

struct error *refusal_to_map(uint64_t bytes, int cause, const struct permissions *permissions)
{
    uint64_t kb = bytes >> 10;
    errno = cause;
    if (cause != EPERM)
        return error_errno("cannot map %" PRIu64 " KB of sample buffers (-m sets their size)", kb);
    return error_new("the sample buffers need %" PRIu64 " KB of locked memory, and the limit is "
                     "%" PRIu64 " KB; give a smaller -m, or run `%s%" PRIu64 "`",
                     kb, permissions->lockable_kb, permissions_memlock_command(permissions), bytes);
}
