#include "sample/contention.h"

#include "base/clock.h"
#include "sample/data_source.h"

#define MEETING_NS (5 * NS_PER_MS)

bool contention_includes(struct contention *contention, const struct sample *sample)
{
    if (sample->access.method == ADDRESS_UNKNOWN)
        return false;
    if (data_source_is_hitm(sample->data_source))
        return true;
    /* One thread alone has no one to meet. */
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
    bool meets = latest->tid != now.tid && latest->line == now.line && latest->pid == now.pid &&
                 (latest->cpu != now.cpu || now.cpu == NO_CPU) && (latest->writes || now.writes) &&
                 now.time_ns - latest->time_ns < MEETING_NS;
    *latest = now;
    return meets;
}
