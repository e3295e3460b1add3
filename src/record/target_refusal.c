#include "record/target_refusal.h"

#include <errno.h>
#include <fcntl.h>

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
