/* Makes page faults in and under functions that the compiler may split into parts. */
#include "heap_touch.h"

static volatile int turns = 3, count;
static char block[LARGE];

static KEPT __attribute__((cold)) void rarely(const char *label)
{
    touch_middle(label, block);
    count++;
}

static KEPT void branching(void)
{
    for (int i = 0; i < turns; i++) {
        if (i == 1)
            touch_middle("hot", block);
        else if (__builtin_expect(i == 2, 0))
            rarely("cold");
    }
    count++;
}

static KEPT void last(void)
{
    if (turns)
        touch_middle("tail", block);
    count++;
}

static KEPT void jumping(void)
{
    for (int i = 0; i < turns; i++)
        count++;
    if (count)
        last();
}

int main(void)
{
    branching();
    jumping();
    return !count;
}
