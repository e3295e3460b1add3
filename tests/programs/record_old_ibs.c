/* Preloaded into memprof, makes the kernel's timer act as IBS did before Linux 6.2: it opens on a
 * whole CPU, but not on a task. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <sys/syscall.h>
#include <unistd.h>

long syscall(long number, ...) /* NOLINT(readability-inconsistent-declaration-parameter-name) */
{
    va_list list;
    va_start(list, number);
    const struct perf_event_attr *attr = va_arg(list, void *);
    long rest[5];
    for (int i = 0; i < 5; i++)
        rest[i] = va_arg(list, long);
    va_end(list);
    if (number == SYS_perf_event_open && attr->config == PERF_COUNT_SW_CPU_CLOCK &&
        (int)rest[0] != -1) {
        errno = EINVAL;
        return -1;
    }
    long (*real)(long, ...) = NULL;
    *(void **)&real = dlsym(RTLD_NEXT, "syscall");
    return real(number, attr, rest[0], rest[1], rest[2], rest[3], rest[4]);
}
