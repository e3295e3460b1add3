#include "sample/contention.h"

#include "base/clock.h"
#include "sample/data_source.h"

#define INTERLEAVING_NS (5 * NS_PER_MS)

enum encounter encounter_by_hardware(const struct sample *sample)
{
    return data_source_is_hitm(sample->data_source) ? ENCOUNTER_WRITER : ENCOUNTER_NONE;
}

enum encounter contention_watch(struct contention *contention, const struct sample *sample)
{
    if (sample->access.method == ADDRESS_UNKNOWN)
        return ENCOUNTER_NONE;
    if (encounter_by_hardware(sample))
        return ENCOUNTER_WRITER;
    /* One thread alone has no one to meet. */
    if (contention->threads < 2) {
        contention->threads += !contention->threads || contention->first_tid != sample->tid;
        contention->first_tid = sample->tid;
        return ENCOUNTER_NONE;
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
                 (latest->cpu != now.cpu || now.cpu == NO_CPU) &&
                 now.time_ns - latest->time_ns < INTERLEAVING_NS;
    enum encounter encounter = latest->writes ? ENCOUNTER_WRITER : ENCOUNTER_READER;
    *latest = now;
    return meets ? encounter : ENCOUNTER_NONE;
}
