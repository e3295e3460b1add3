/* Recurses deeply from several starting points, so that pages of the stack are first touched by
 * each of a frame's pushes and by its call. */
#include <alloca.h>
#include <sys/wait.h>
#include <unistd.h>

static volatile long sink;

__attribute__((noinline)) long descend(long depth, long a, long b)
{
    if (!depth)
        return 0;
    long below = descend(depth - 1, b + 1, a);
    sink = a;
    sink = b;
    sink = depth;
    return below;
}

int main(void)
{
    for (long shift = 1; shift <= 8; shift++) {
        if (fork() == 0) {
            *(volatile char *)alloca(16 * shift) = 0;
            _exit((int)descend(5000, sink, sink));
        }
        wait(NULL);
    }
    return 0;
}
