/* For a host that has no folder of its own. It gets no allocation shim, so only the recorder's end
 * of the shim's clock is needed. */
#pragma once

#include <stdint.h>

#define HOST_CLOCK_SOURCE ""

static inline uint64_t host_ticks_ordered(void)
{
    return 0;
}
