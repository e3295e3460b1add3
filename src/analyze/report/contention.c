#include "analyze/report/contention.h"

#include "base/clock.h"
#include "sample/data_source.h"

#define INTERLEAVING_NS (5 * NS_PER_MS)

bool contention_watch(struct contention *contention, const struct sample *sample)
{
    if (sample->access.method == ADDRESS_UNKNOWN)
        return false;
    if (data_source_is_hitm(sample->data_source))
        return true;
    /* Most programs have one thread, and need not pay for the table. */
    if (contention->threads < 2) {
        contention->threads += !contention->threads || contention->first_tid != sample->tid;
        contention->first_tid = sample->tid;
        return false;
    }
    struct recent_line now = {sample->access.address / CACHE_LINE_BYTES,
                              sample->time,
                              sample->pid,
                              sample->tid,
                              sample->cpu,
                              sample->access.op & OP_STORE};
    struct recent_line *latest = &contention->recent[now.line % RECENT_LINES];
    /* The test that is easiest to predict comes first. */
    bool interleaves = latest->tid != now.tid && latest->line == now.line &&
                       latest->pid == now.pid && (latest->cpu != now.cpu || now.cpu == NO_CPU) &&
                       now.time_ns - latest->time_ns < INTERLEAVING_NS;
    bool has_writer = latest->writes || now.writes;
    *latest = now;
    return interleaves && has_writer;
}
