#include "record/bursts/watch/caught_writes.h"

#include "perfdata/payload.h"
#include "sample/evsel.h"

void caught_writes_add(struct caught_writes *writes, const struct watch *watch)
{
    VEC_FOR(write, &watch->writes)
        vec_push(&writes->waiting, *write);
}

static void complete_write(const struct caught_write *caught, struct write_completion completion,
                           struct watched_writes *out)
{
    uint32_t pid = caught->writer.pid, tid = caught->writer.tid;
    struct record record = {
        RECORD_SAMPLE, caught->time, pid, tid,
        .sample = {.evsel = caught->evsel,
                   .time = caught->time,
                   .pid = pid,
                   .tid = tid,
                   .mode = MODE_USER,
                   .ip = caught->pc,
                   .access.address = word_address(&caught->writer, caught->word),
                   .stack = {caught->stack, caught->stack_size},
                   .registers = caught->registers}};
    struct sample *sample = &record.sample;
    heap_tracker_advance_to(completion.heap, completion.machine, &record);
    if (!completer_run_watched_write(completion.completer,
                                     machine_thread(completion.machine, pid, tid), sample))
        return;
    /* A wide store may start in the line before. */
    if (sample->access.address < caught->writer.line) {
        sample->access.width -= (uint16_t)(caught->writer.line - sample->access.address);
        sample->access.address = caught->writer.line;
    }
    heap_tracker_process_record(completion.heap, completion.machine, &record);
    scrubber_run(completion.scrubber, &machine_thread(completion.machine, pid, tid)->process->space,
                 sample);
    struct watched_write write = {caught->time,
                                  sample->ip,
                                  sample->access.address,
                                  pid,
                                  tid,
                                  caught->cpu,
                                  caught->count,
                                  caught->user_tid,
                                  .evsel_index = (uint32_t)caught->evsel->index};
    payload_encode(sample, &write.payload);
    vec_push(&out->all, write);
}

void caught_writes_complete(struct caught_writes *writes, uint64_t time,
                            struct write_completion completion, struct watched_writes *out)
{
    size_t count = 0;
    for (; count < writes->waiting.count && writes->waiting.items[count].time <= time; count++)
        complete_write(&writes->waiting.items[count], completion, out);
    if (count)
        vec_remove(&writes->waiting, 0, count);
}

void caught_writes_clear(struct caught_writes *writes)
{
    vec_clear(&writes->waiting);
}
