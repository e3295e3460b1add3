/* For a host that has no folder of its own. Its interrupts are taken to land just after a stall. */
#pragma once

#include "arch/stall_loop.h"

static inline bool host_run_stall_loop(void **link, uint64_t loads, struct stall_loop *loop)
{
    (void)link, (void)loads, (void)loop;
    return false;
}
