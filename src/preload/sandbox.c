#include "preload/sandbox.h"

#include "preload/channel.h"
#include "preload/real.h"
#include "preload/report.h"
#include "preload/stack.h"

#include <linux/prctl.h>
#include <linux/seccomp.h>
#include <sys/syscall.h>

static atomic_bool is_entered;
/* A child of vfork shares this with its parent, which is not restricted. */
static atomic_bool is_entered_by_child;

bool sandbox_is_entered(void)
{
    return is_entered || atomic_exchange(&is_entered_by_child, false);
}

static void enter(void)
{
    report_prepare();
    if (channel_is_parents()) {
        is_entered_by_child = true;
    } else {
        channel_close(HEAP_STOP_SANDBOX);
        is_entered = true;
    }
}

/* With no filter, the call only asks whether the kernel has them. */
static bool restricts_by_prctl(int option, long mode, long filter)
{
    return host_prctl_denies_ticks(option, (int)mode) ||
           (option == PR_SET_SECCOMP &&
            ((int)mode == SECCOMP_MODE_STRICT || ((int)mode == SECCOMP_MODE_FILTER && filter)));
}

static bool restricts_by_seccomp(unsigned operation, unsigned flags, long filter)
{
    return operation == SECCOMP_SET_MODE_STRICT ? !flags
                                                : operation == SECCOMP_SET_MODE_FILTER && filter;
}

EXPORTED int prctl(int option, long a, long b, long c, long d)
{
    if (restricts_by_prctl(option, a, b))
        enter();
    return REAL(prctl)(option, a, b, c, d);
}

static __attribute__((noinline)) void follow_call(long number, long a, long b, long c)
{
    if (number == SYS_prctl ? restricts_by_prctl((int)a, b, c)
                            : number == SYS_seccomp && restricts_by_seccomp(a, b, c))
        enter();
    if (number == SYS_munmap || number == SYS_mremap ||
        (number == SYS_mprotect && !(c & PROT_READ)))
        stack_note_unmapping((void *)a, (uint64_t)b);
    if (number == SYS_munmap || number == SYS_mremap)
        report_unmapping((void *)a, (size_t)b);
}

/* A tail call, since clone may return on another stack. */
static long pass_call(long number, long a, long b, long c, long d, long e, long f)
{
    if (number == SYS_execve)
        return execve((const char *)a, (char *const *)b, (char *const *)c);
    follow_call(number, a, b, c);
    TAIL_CALL return ((__typeof__(pass_call) *)(void *)REAL(syscall))(number, a, b, c, d, e, f);
}

EXPORTED long syscall(long number, ...) __attribute__((alias("pass_call")));
