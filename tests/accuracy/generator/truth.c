/* Compiled apart, without debug information or LTO, so that it gives memprof no hints. */
#include "truth.h"

#include <stdio.h>
#include <sys/prctl.h>

#define STEPS 400000

/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
extern const char __executable_start[], edata[];

static int phase;

void truth_touches(int access, const void *first, size_t count, size_t stride, size_t size)
{
    printf("%d %d %zu %zu %zu %zu\n", phase, access, (size_t)first, count, stride, size);
}

void truth_touches_image(int access)
{
    truth_touches(access, __executable_start, 1, 0, (size_t)edata - (size_t)__executable_start);
}

long truth_start(void)
{
    char name[16];
    snprintf(name, sizeof name, "phase %d", phase++);
    prctl(PR_SET_NAME, name);
    return STEPS;
}

void truth_stop(unsigned long result)
{
    (void)result;
    prctl(PR_SET_NAME, "between");
}

long opaque(long value)
{
    return value;
}
