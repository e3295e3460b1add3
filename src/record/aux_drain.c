#include "record/aux_drain.h"

#include "auxtrace/auxtrace.h"
#include "base/clock.h"
#include "perfdata/decode.h"
#include "source/source.h"

#include <inttypes.h>

/* A time that misses its stretch by more than this is from another counter, or corrupt. */
#define TIME_SLACK_NS NS_PER_MS

/** What an AUX record announces. */
struct stretch {
    struct moment since, now;
    struct departure end;
    size_t limit;
    struct buffer *out; /* NULL if the samples' tasks are not known */
};

struct aux_drain aux_drain_make(struct ring *ring, const struct recording *recording)
{
    const struct source_aux *aux = ring->aux_evsel->source->aux;
    return (struct aux_drain){ring,
                              recording,
                              auxtrace_packet_reader(aux->type),
                              aux->cpu_id(ring->cpu),
                              .started_ns = clock_now_ns(),
                              .running = {0, NO_TASK, NO_TASK}};
}

void aux_drain_clear(struct aux_drain *drain)
{
    vec_clear(&drain->departures);
}

/* As the kernel would have written it for the event's attr. */
static void append_sample(const struct ring *ring, const struct sample *sample, struct buffer *out)
{
    struct {
        struct perf_event_header header;
        uint64_t id, ip;
        uint32_t pid, tid;
        uint64_t time, address;
        uint32_t cpu, reserved;
        uint64_t weight, data_source, physical_address;
    } record = {{PERF_RECORD_SAMPLE, PERF_RECORD_MISC_EXACT_IP, sizeof record},
                ring->aux_id,
                sample->ip,
                sample->pid,
                sample->tid,
                sample->time,
                sample->access.address,
                ring->cpu,
                0,
                sample->weight,
                sample->data_source,
                sample->physical_address};
    record.header.misc |=
        sample->mode == MODE_USER ? PERF_RECORD_MISC_USER : PERF_RECORD_MISC_KERNEL;
    if (!(ring->aux_evsel->attr.sample_type & PERF_SAMPLE_PHYS_ADDR))
        record.header.size -= sizeof record.physical_address;
    buffer_append(out, &record, record.header.size);
}

/* The thread that the packets name is not used: that id is from outside all pid namespaces. */
static void take_sample(struct aux_drain *drain, const struct stretch *stretch,
                        struct sample *sample)
{
    if (!stretch->out || stretch->out->size >= stretch->limit) {
        drain->losses.dropped++;
        return;
    }
    uint64_t time = moment_time_of(stretch->since, stretch->now, sample->time);
    if (time + TIME_SLACK_NS < drain->started_ns || time > stretch->end.time + TIME_SLACK_NS) {
        drain->losses.mistimed++;
        return;
    }
    sample->time = MIN(time, stretch->end.time);
    size_t gone = vec_count_below(&drain->departures, sample->time);
    const struct departure *task =
        gone < drain->departures.count ? &drain->departures.items[gone] : &stretch->end;
    sample->pid = task->pid;
    sample->tid = task->tid;
    append_sample(drain->ring, sample, stretch->out);
}

/* No record runs over the buffer's edge: the kernel pads up to it. */
static void take_packets_up_to(struct aux_drain *drain, uint64_t end, const struct stretch *stretch)
{
    struct ring *ring = drain->ring;
    while (drain->tail < end) {
        size_t offset = drain->tail & (ring->aux_size - 1);
        size_t size = MIN(end - drain->tail, ring->aux_size - offset);
        drain->tail += size;
        struct packets packets = {cursor_over((struct span){ring->aux + offset, size}, false),
                                  drain->tail, .cpu_id = drain->cpu_id};
        for (struct sample sample; drain->next_access(&packets, &sample);)
            take_sample(drain, stretch, &sample);
        drain->losses.bad_bytes += packets.bad_bytes + packets.in.left;
    }
    __atomic_store_n(&ring->control->aux_tail, drain->tail, __ATOMIC_RELEASE);
}

/* What no AUX record announces is padding, unless that record was lost. */
static void drop_packets_up_to(struct aux_drain *drain, uint64_t end)
{
    take_packets_up_to(drain, end, &(struct stretch){0});
}

/* A task has lost its ids by the time that it leaves the CPU for good. */
static struct departure task_of(struct aux_drain *drain, const struct record *record)
{
    if (record->tid != NO_TASK)
        drain->running = (struct departure){0, record->pid, record->tid};
    return (struct departure){record->time, drain->running.pid, drain->running.tid};
}

static void take_stretch(struct aux_drain *drain, const struct record *record,
                         struct stretch stretch)
{
    const struct aux_record *aux = &record->aux;
    drain->losses.truncations += (aux->flags & PERF_AUX_FLAG_TRUNCATED) != 0;
    drain->losses.collisions += (aux->flags & PERF_AUX_FLAG_COLLISION) != 0;
    stretch.now = moment_now();
    stretch.end = task_of(drain, record);
    if (drain->has_lost_records)
        stretch.out = NULL;
    drop_packets_up_to(drain, aux->offset);
    take_packets_up_to(drain, aux->offset + aux->size, &stretch);
    drain->departures.count = 0;
    drain->has_lost_records = false;
}

static void take_record(struct aux_drain *drain, const struct record *record,
                        struct stretch stretch)
{
    if (record->kind == RECORD_AUX) {
        take_stretch(drain, record, stretch);
    } else if (record->kind == RECORD_SWITCH) {
        struct departure task = task_of(drain, record);
        if (record->change.is_out)
            vec_push(&drain->departures, task);
    } else if (record->kind == RECORD_LOST) {
        drain->has_lost_records = true;
    }
}

void aux_drain_pass(struct aux_drain *drain, struct moment since, size_t limit, struct buffer *out)
{
    struct ring *ring = drain->ring;
    /* The kernel moves the head only after it has written the AUX record, or lost it. */
    uint64_t head = __atomic_load_n(&ring->control->aux_head, __ATOMIC_ACQUIRE);
    struct span bytes;
    for (ring_begin(ring); ring_next(ring, &bytes);) {
        struct record record;
        if (record_decode(drain->recording, bytes, &record))
            take_record(drain, &record, (struct stretch){since, .limit = limit, .out = out});
    }
    drop_packets_up_to(drain, head);
    /* Stretches with no packets are not announced, so their switches would pile up. */
    size_t old = vec_count_below(&drain->departures, since.ns);
    if (old)
        vec_remove(&drain->departures, 0, old);
}

void aux_losses_add(struct aux_losses *sum, const struct aux_losses *more)
{
    sum->dropped += more->dropped;
    sum->mistimed += more->mistimed;
    sum->bad_bytes += more->bad_bytes;
    sum->truncations += more->truncations;
    sum->collisions += more->collisions;
}

void aux_losses_tell(const struct aux_losses *losses, const char *source, struct notes *notes)
{
    if (losses->truncations)
        notes_warn(notes,
                   "%s filled its AUX buffer %" PRIu64
                   " time%s, and took no samples until that was "
                   "emptied; sample less often (-c), or give larger buffers (-m)",
                   source, losses->truncations, losses->truncations == 1 ? "" : "s");
    if (losses->collisions)
        notes_warn(notes, AUX_COLLISION_NOTE);
    if (losses->bad_bytes)
        notes_warn(notes, "%" PRIu64 " bytes from %s were in no whole record, and were skipped",
                   losses->bad_bytes, source);
    if (losses->mistimed)
        notes_warn(notes,
                   "%" PRIu64 " samples of %s were dropped, as their times are not those of the "
                   "CPU's counter; " PORTABLE_ADVICE,
                   losses->mistimed, source);
}
