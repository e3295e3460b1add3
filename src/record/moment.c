#include "record/moment.h"

#include "base/clock.h"
#include "host_arch.h"

#include <math.h>

#define READINGS 3

/* The quickest reading is the one that nothing interrupted. */
struct moment moment_now(void)
{
    struct moment best = {0};
    uint64_t least = UINT64_MAX;
    for (int i = 0; i < READINGS; i++) {
        uint64_t before = host_ticks_ordered(), ns = clock_now_ns(),
                 taken = host_ticks_ordered() - before;
        if (taken < least)
            best = (struct moment){ns, before + taken / 2};
        least = MIN(least, taken);
    }
    return best;
}

uint64_t moment_time_of(struct moment earlier, struct moment later, uint64_t ticks)
{
    if (later.ticks <= earlier.ticks)
        return 0;
    double since = (double)(int64_t)(ticks - earlier.ticks) * (double)(later.ns - earlier.ns) /
                   (double)(later.ticks - earlier.ticks);
    return fabs(since) < (double)earlier.ns ? earlier.ns + (uint64_t)(int64_t)since : 0;
}
