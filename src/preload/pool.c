/* What the macros of memprof/pool.h call. */
#include "preload/real.h"
#include "preload/report.h"

#include <memprof/pool.h>

EXPORTED void memprof_pool_event(void *block, size_t size, unsigned long event)
{
    report_prepare();
    if (block && event == MEMPROF_POOL_ALLOCATE_)
        report_pool_allocation(THIS_FRAME, block, size);
    else if (block && event == MEMPROF_POOL_FREE_)
        report_pool_free(block);
    /* Keeps this frame, which the walk starts from. */
    atomic_signal_fence(memory_order_seq_cst);
}
