/* A process to attach to, which counts in a thread-local until it is killed. */
#include <stdio.h>

static _Thread_local volatile unsigned long count;

int main(void)
{
    if (puts("ready") < 0 || fflush(stdout) != 0)
        return 1;
    for (;;)
        count++;
}
