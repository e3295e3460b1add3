#include "perfdata/trailer.h"

#include "base/clock.h"

#include "perfdata/payload.h"

#define ESTIMATE_BYTES 88
#define MILLION 1000000U
#define RUNG_BYTES 24
#define WATCHED_WRITE_BYTES 48
#define JIT_LEFT_RUNNING 1U
#define SIGHTING_BYTES 72
#define SIGHTING_IS_BLOCKED 1U

static uint64_t picoseconds(double ns)
{
    return (uint64_t)(ns * PS_PER_NS + 0.5);
}

static void set_levels(struct recording *recording)
{
    VEC_FOR(scoped, &recording->estimates.all)
        scoped->estimate.level = level_estimate(&scoped->estimate, &recording->ladder);
}

static struct scoped_estimate read_estimate(struct cursor *in)
{
    struct scoped_estimate scoped = {0};
    struct estimate *estimate = &scoped.estimate;
    scoped.ip = cursor_u64(in);
    scoped.pid = cursor_u32(in);
    unsigned method = cursor_u8(in), pattern = cursor_u8(in);
    cursor_u16(in);
    for (unsigned axis = 0; axis < AXIS_COUNT; axis++) {
        scoped.scope[axis].first = cursor_u64(in);
        scoped.scope[axis].last = cursor_u64(in);
    }
    uint64_t latency_ps = cursor_u64(in);
    estimate->stride = (int64_t)cursor_u64(in);
    estimate->footprint = cursor_u64(in);
    estimate->pattern = pattern < PATTERN_COUNT ? pattern : PATTERN_UNKNOWN;
    estimate->method = method < LATENCY_METHOD_COUNT && latency_ps ? method : LATENCY_UNKNOWN;
    estimate->latency_ns = estimate->method ? (double)latency_ps / PS_PER_NS : 0;
    return scoped;
}

void trailer_decode_estimates(struct recording *recording, struct cursor *in)
{
    uint32_t count = cursor_u32(in), size = cursor_u32(in);
    in->overrun |= size < ESTIMATE_BYTES;
    if (in->overrun)
        return;
    struct cursor all = cursor_over(cursor_array(in, count, size), in->swap);
    while (all.left) {
        struct cursor one = cursor_over(cursor_span(&all, size), in->swap);
        vec_push(&recording->estimates.all, read_estimate(&one));
    }
    estimates_sort(&recording->estimates);
    set_levels(recording);
}

bool trailer_encode_estimates(const struct recording *recording, struct buffer *out)
{
    buffer_u32(out, (uint32_t)recording->estimates.all.count);
    buffer_u32(out, ESTIMATE_BYTES);
    VEC_FOR(scoped, &recording->estimates.all) {
        const struct estimate *estimate = &scoped->estimate;
        buffer_u64(out, scoped->ip);
        buffer_u32(out, scoped->pid);
        buffer_u8(out, estimate->method);
        buffer_u8(out, estimate->pattern);
        buffer_u16(out, 0);
        for (unsigned axis = 0; axis < AXIS_COUNT; axis++) {
            buffer_u64(out, scoped->scope[axis].first);
            buffer_u64(out, scoped->scope[axis].last);
        }
        buffer_u64(out, picoseconds(estimate->latency_ns));
        buffer_u64(out, (uint64_t)estimate->stride);
        buffer_u64(out, estimate->footprint);
    }
    return recording->estimates.all.count != 0;
}

void trailer_decode_running(struct recording *recording, struct cursor *in)
{
    uint32_t count = cursor_u32(in);
    struct cursor parts = cursor_over(cursor_array(in, count, sizeof(uint32_t)), in->swap);
    for (size_t i = 0; parts.left && i < recording->evsels.count; i++) {
        uint32_t millionths = cursor_u32(&parts);
        recording->evsels.items[i]->missed_part = 1 - MIN(millionths, MILLION) / (double)MILLION;
    }
}

bool trailer_encode_running(const struct recording *recording, struct buffer *out)
{
    bool has_missed = false;
    buffer_u32(out, (uint32_t)recording->evsels.count);
    VEC_FOR(evsel, &recording->evsels) {
        buffer_u32(out, (uint32_t)((1 - (*evsel)->missed_part) * MILLION));
        has_missed |= (*evsel)->missed_part > 0;
    }
    return has_missed;
}

void trailer_decode_ladder(struct recording *recording, struct cursor *in)
{
    struct ladder ladder = {.rung_count = cursor_u32(in)};
    uint32_t size = cursor_u32(in);
    for (unsigned level = 0; level < CACHE_LEVELS; level++)
        ladder.cache_bytes[level] = cursor_u64(in);
    in->overrun |= ladder.rung_count > MAX_RUNGS;
    for (unsigned i = 0; i < ladder.rung_count && !in->overrun; i++) {
        struct cursor one = cursor_over(cursor_span(in, size), in->swap);
        uint64_t bytes = cursor_u64(&one), latency_ps = cursor_u64(&one);
        uint64_t stream_ps = cursor_u64(&one);
        in->overrun |= bytes <= (i ? ladder.rungs[i - 1].bytes : 0) || !latency_ps || !stream_ps;
        ladder.rungs[i] =
            (struct rung){bytes, (double)latency_ps / PS_PER_NS, (double)stream_ps / PS_PER_NS};
    }
    if (in->overrun)
        return;
    recording->ladder = ladder;
    set_levels(recording);
}

bool trailer_encode_ladder(const struct recording *recording, struct buffer *out)
{
    const struct ladder *ladder = &recording->ladder;
    buffer_u32(out, ladder->rung_count);
    buffer_u32(out, RUNG_BYTES);
    for (unsigned level = 0; level < CACHE_LEVELS; level++)
        buffer_u64(out, ladder->cache_bytes[level]);
    for (unsigned i = 0; i < ladder->rung_count; i++) {
        buffer_u64(out, ladder->rungs[i].bytes);
        buffer_u64(out, picoseconds(ladder->rungs[i].latency_ns));
        buffer_u64(out, picoseconds(ladder->rungs[i].stream_ns));
    }
    return ladder->rung_count != 0;
}

bool watched_write_to_sample(const struct recording *recording, const struct watched_write *write,
                             struct sample *out)
{
    if (write->evsel_index >= recording->evsels.count)
        return false;
    sample_reset(out, recording->evsels.items[write->evsel_index]);
    out->time = write->time;
    out->pid = write->pid;
    out->tid = write->tid;
    out->cpu = write->cpu;
    out->mode = MODE_USER;
    out->ip = write->ip;
    out->access.address = write->address;
    return payload_decode((struct span){write->payload.bytes, write->payload.size}, out) &&
           out->access.status == ACCESS_MADE && out->access.op & OP_STORE &&
           out->access.method == ADDRESS_EXACT;
}

static struct watched_write read_watched_write(struct cursor *in, uint32_t size)
{
    struct cursor fixed = cursor_over(cursor_span(in, size), in->swap);
    struct watched_write write = {0};
    write.time = cursor_u64(&fixed);
    write.ip = cursor_u64(&fixed);
    write.address = cursor_u64(&fixed);
    write.pid = cursor_u32(&fixed);
    write.tid = cursor_u32(&fixed);
    write.cpu = cursor_u32(&fixed);
    write.count = cursor_u32(&fixed);
    write.user_tid = cursor_u32(&fixed);
    write.evsel_index = cursor_u32(&fixed);
    in->overrun |= fixed.overrun;
    struct span payload = cursor_span(in, cursor_u32(in));
    buffer_append(&write.payload, payload.bytes, payload.size);
    return write;
}

void trailer_decode_watched_writes(struct recording *recording, struct cursor *in)
{
    struct watched_writes *writes = &recording->watched_writes;
    uint32_t count = cursor_u32(in), size = cursor_u32(in);
    for (uint32_t i = 0; i < count && !in->overrun; i++) {
        vec_push(&writes->all, read_watched_write(in, size));
        const struct watched_write *write = vec_last(&writes->all);
        struct sample sample;
        in->overrun |= !write->count || write->user_tid == write->tid ||
                       !watched_write_to_sample(recording, write, &sample);
    }
    if (in->overrun)
        watched_writes_clear(writes);
    vec_sort_by_key(&writes->all);
}

bool trailer_encode_watched_writes(const struct recording *recording, struct buffer *out)
{
    buffer_u32(out, (uint32_t)recording->watched_writes.all.count);
    buffer_u32(out, WATCHED_WRITE_BYTES);
    VEC_FOR(write, &recording->watched_writes.all) {
        buffer_u64(out, write->time);
        buffer_u64(out, write->ip);
        buffer_u64(out, write->address);
        buffer_u32(out, write->pid);
        buffer_u32(out, write->tid);
        buffer_u32(out, write->cpu);
        buffer_u32(out, write->count);
        buffer_u32(out, write->user_tid);
        buffer_u32(out, write->evsel_index);
        buffer_u32(out, (uint32_t)write->payload.size);
        buffer_append(out, write->payload.bytes, write->payload.size);
    }
    return recording->watched_writes.all.count != 0;
}

void trailer_decode_notes(struct recording *recording, struct cursor *in)
{
    uint32_t count = cursor_u32(in);
    for (uint32_t i = 0; i < count && !in->overrun; i++) {
        const char *text = cursor_string(in, cursor_u32(in));
        in->overrun |= !text[0];
        vec_push(&recording->notes.all, string_copy(text));
    }
    if (in->overrun)
        notes_clear(&recording->notes);
}

bool trailer_encode_notes(const struct recording *recording, struct buffer *out)
{
    buffer_u32(out, (uint32_t)recording->notes.all.count);
    VEC_FOR(note, &recording->notes.all) {
        size_t size = strlen(*note) + 1;
        buffer_u32(out, (uint32_t)size);
        buffer_append(out, *note, size);
    }
    return recording->notes.all.count != 0;
}

static struct process_id read_process(struct cursor *in)
{
    struct process_id process = {.pid = cursor_u32(in)};
    process.started_ns = cursor_u64(in);
    return process;
}

static void write_process(struct buffer *out, struct process_id process)
{
    buffer_u32(out, (uint32_t)process.pid);
    buffer_u64(out, process.started_ns);
}

static void read_jit_map(struct cursor *in, struct jit_maps *maps)
{
    struct process_id process = read_process(in);
    bool is_new = false;
    struct jit_map *map = table_insert(&maps->all, &process, &is_new);
    in->overrun |= !is_new;
    map->parent = read_process(in);
    map->begun_ns = cursor_u64(in);
    map->is_left_running = cursor_u32(in) & JIT_LEFT_RUNNING;
    for (uint32_t i = 0, count = cursor_u32(in); i < count && !in->overrun; i++) {
        struct jit_line line = {.number = i};
        line.start = cursor_u64(in);
        line.size = cursor_u64(in);
        line.written.after_ns = cursor_u64(in);
        line.written.by_ns = cursor_u64(in);
        line.name = string_copy(cursor_string(in, cursor_u32(in)));
        in->overrun |=
            line.start + line.size <= line.start || line.written.after_ns > line.written.by_ns;
        vec_push(&map->lines, line);
    }
    if (!in->overrun)
        jit_map_sort(map);
}

void trailer_decode_jit_maps(struct recording *recording, struct cursor *in)
{
    recording->jit_maps.is_kept = true;
    for (uint32_t count = cursor_u32(in); count && !in->overrun; count--)
        read_jit_map(in, &recording->jit_maps);
    if (in->overrun)
        jit_maps_clear(&recording->jit_maps);
}

bool trailer_encode_jit_maps(const struct recording *recording, struct buffer *out)
{
    const struct jit_maps *maps = &recording->jit_maps;
    buffer_u32(out, (uint32_t)maps->all.count);
    TABLE_FOR(const struct jit_map, map, &maps->all) {
        write_process(out, map->key);
        write_process(out, map->parent);
        buffer_u64(out, map->begun_ns);
        buffer_u32(out, map->is_left_running ? JIT_LEFT_RUNNING : 0);
        buffer_u32(out, (uint32_t)map->lines.count);
        VEC_FOR(line, &map->lines) {
            size_t size = strlen(line->name) + 1;
            buffer_u64(out, line->start);
            buffer_u64(out, line->size);
            buffer_u64(out, line->written.after_ns);
            buffer_u64(out, line->written.by_ns);
            buffer_u32(out, (uint32_t)size);
            buffer_append(out, line->name, size);
        }
    }
    return maps->is_kept;
}

static struct frame_sighting read_sighting(struct cursor *in)
{
    struct frame_sighting sighting = {.frame.is_interrupted = true};
    sighting.first_ns = cursor_u64(in);
    sighting.last_ns = cursor_u64(in);
    sighting.region = cursor_u64(in);
    sighting.frame.pc = cursor_u64(in);
    sighting.frame.sp = cursor_u64(in);
    sighting.frame.cfa = cursor_u64(in);
    sighting.frame.fp = cursor_u64(in);
    sighting.pid = cursor_u32(in);
    sighting.tid = cursor_u32(in);
    sighting.watch = cursor_u32(in);
    sighting.is_blocked = cursor_u32(in) & SIGHTING_IS_BLOCKED;
    return sighting;
}

void trailer_decode_sightings(struct recording *recording, struct cursor *in)
{
    uint32_t count = cursor_u32(in), size = cursor_u32(in);
    in->overrun |= size < SIGHTING_BYTES;
    if (in->overrun)
        return;
    struct cursor all = cursor_over(cursor_array(in, count, size), in->swap);
    while (all.left) {
        struct cursor one = cursor_over(cursor_span(&all, size), in->swap);
        vec_push(&recording->sightings.all, read_sighting(&one));
    }
    vec_sort_by_key(&recording->sightings.all);
}

bool trailer_encode_sightings(const struct recording *recording, struct buffer *out)
{
    buffer_u32(out, (uint32_t)recording->sightings.all.count);
    buffer_u32(out, SIGHTING_BYTES);
    VEC_FOR(sighting, &recording->sightings.all) {
        buffer_u64(out, sighting->first_ns);
        buffer_u64(out, sighting->last_ns);
        buffer_u64(out, sighting->region);
        buffer_u64(out, sighting->frame.pc);
        buffer_u64(out, sighting->frame.sp);
        buffer_u64(out, sighting->frame.cfa);
        buffer_u64(out, sighting->frame.fp);
        buffer_u32(out, sighting->pid);
        buffer_u32(out, sighting->tid);
        buffer_u32(out, sighting->watch);
        buffer_u32(out, sighting->is_blocked ? SIGHTING_IS_BLOCKED : 0);
    }
    return recording->sightings.all.count != 0;
}
