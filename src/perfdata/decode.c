#include "perfdata/decode.h"

#include "perfdata/decode_sample.h"
#include "perfdata/format.h"

#include <sys/mman.h>

#define TRAILER_FIELDS                                                                             \
    (PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID |                 \
     PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER)

/* In a LOST_SAMPLES record's misc: perf's --filter turned them down. */
#define DROPPED_BY_FILTER (1U << 15)

/* With constant `fields` this unrolls, whereas a portable build calls a function to count bits. */
static inline size_t bytes_of(uint64_t sample_type, uint64_t fields)
{
    size_t bytes = 0;
#pragma GCC unroll 8
    for (; fields; fields &= fields - 1)
        bytes += sample_type & fields & -fields ? 8 : 0;
    return bytes;
}

/* 0 where the offset is outside the record. */
static inline uint64_t word_at(struct cursor body, size_t offset)
{
    cursor_span(&body, offset);
    return cursor_u64(&body);
}

/* Where the id stands. It is at the same place for all of a recording's samplers. */
static size_t id_offset(uint64_t type, bool is_sample, size_t body_size)
{
    if (type & PERF_SAMPLE_IDENTIFIER)
        return is_sample ? 0 : body_size - 8;
    if (is_sample)
        return bytes_of(type,
                        PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR);
    return body_size - bytes_of(type, PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU);
}

static inline struct sampler *sampler_of(const struct recording *recording, bool is_sample,
                                         struct cursor body)
{
    if (!recording->samplers.count)
        return NULL;
    struct sampler *first = recording->samplers.items[0];
    uint64_t type = first->attr.sample_type;
    if (recording->samplers.count == 1 || !(type & (PERF_SAMPLE_ID | PERF_SAMPLE_IDENTIFIER)) ||
        (!is_sample && !first->attr.sample_id_all))
        return first;
    uint64_t id = word_at(body, id_offset(type, is_sample, body.left));
    struct sampler *sampler = recording_sampler_with_id(recording, id);
    /* Records that perf makes up at the start have id 0. */
    return sampler || (is_sample && id) ? sampler : first;
}

static inline uint64_t time_of(const struct sampler *sampler, bool is_sample, struct cursor body)
{
    uint64_t type = sampler->attr.sample_type;
    if (!(type & PERF_SAMPLE_TIME))
        return 0;
    if (is_sample)
        return word_at(body,
                       bytes_of(type, PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID));
    if (!sampler->attr.sample_id_all)
        return 0;
    uint64_t time = word_at(body, body.left - bytes_of(type, TRAILER_FIELDS & ~PERF_SAMPLE_TID));
    return time == UINT64_MAX ? 0 : time;
}

struct sampler *record_sampler(const struct recording *recording, struct span record)
{
    struct cursor in = cursor_over(record, recording->swapped);
    bool is_sample = record_header_read(&in).type == PERF_RECORD_SAMPLE;
    return sampler_of(recording, is_sample, in);
}

uint64_t record_time(const struct recording *recording, struct span record)
{
    struct cursor in = cursor_over(record, recording->swapped);
    uint32_t type = record_header_read(&in).type;
    bool is_sample = type == PERF_RECORD_SAMPLE;
    const struct sampler *sampler =
        type < RECORD_FIRST_USER_TYPE ? sampler_of(recording, is_sample, in) : NULL;
    return sampler ? time_of(sampler, is_sample, in) : 0;
}

static void decode_file_identity(struct cursor *in, uint16_t misc, struct mapping_event *mapping)
{
    if (misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
        size_t size = cursor_u8(in);
        cursor_span(in, 3);
        struct span id = cursor_span(in, MAX_IDENTITY_BYTES);
        id.size = MIN(id.size, size);
        mapping->identity = identity_from(IDENTITY_BUILD_ID, id);
        return;
    }
    uint32_t major = cursor_u32(in), minor = cursor_u32(in);
    if (major == CONTENT_HASH_MAJOR && minor == CONTENT_HASH_MINOR) {
        mapping->identity = identity_from(IDENTITY_CONTENT_HASH, cursor_span(in, 16));
        return;
    }
    mapping->inode.major = major;
    mapping->inode.minor = minor;
    mapping->inode.number = cursor_u64(in);
    mapping->inode.generation = cursor_u64(in);
}

static void decode_mapping(struct cursor *in, struct record_header header,
                           struct mapping_event *mapping)
{
    *mapping = (struct mapping_event){0};
    mapping->is_kernel = (header.misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;
    mapping->start = cursor_u64(in);
    mapping->size = cursor_u64(in);
    mapping->file_offset = cursor_u64(in);
    if (header.type == PERF_RECORD_MMAP2) {
        decode_file_identity(in, header.misc, mapping);
        mapping->protection = cursor_u32(in);
        mapping->flags = cursor_u32(in);
    }
    /* MMAP has no protection, and the first MMAP2 records that perf made up left it out. */
    if (!mapping->flags && !mapping->protection) {
        bool is_data = header.misc & PERF_RECORD_MISC_MMAP_DATA;
        mapping->protection = PROT_READ | (is_data ? PROT_WRITE : PROT_EXEC);
    }
    if (!mapping->flags)
        mapping->flags = MAP_PRIVATE;
    mapping->size = MIN(mapping->size, UINT64_MAX - mapping->start);
    mapping->path = cursor_string(in, in->left);
}

static void decode_task_ids(struct cursor *in, struct event *event)
{
    event->pid = cursor_u32(in);
    event->tid = cursor_u32(in);
}

static void decode_task(struct cursor *in, struct record_header header, struct event *event)
{
    event->kind = header.type == PERF_RECORD_FORK ? EVENT_FORK : EVENT_EXIT;
    event->pid = cursor_u32(in);
    event->task.parent_pid = cursor_u32(in);
    event->tid = cursor_u32(in);
    event->task.parent_tid = cursor_u32(in);
    /* Before it had the flag, perf showed by their lack of a time which forks it made up. */
    uint64_t time = cursor_u64(in);
    event->task.is_preexisting = header.misc & PERF_RECORD_MISC_FORK_EXEC || !(time | event->time);
    /* With no time to place it by, an exit could overtake the task's samples. */
    if (event->kind == EVENT_EXIT && !event->time)
        event->kind = EVENT_IGNORED;
}

static bool is_of_guest(struct record_header header)
{
    unsigned mode = header.misc & PERF_RECORD_MISC_CPUMODE_MASK;
    return mode == PERF_RECORD_MISC_GUEST_KERNEL || mode == PERF_RECORD_MISC_GUEST_USER;
}

static void decode_sideband(const struct recording *recording, const struct sampler *sampler,
                            struct record_header header, struct cursor *in, struct event *event)
{
    switch (header.type) {
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
        event->kind = is_of_guest(header) ? EVENT_IGNORED : EVENT_MAPPING;
        decode_task_ids(in, event);
        decode_mapping(in, header, &event->mapping);
        break;
    case PERF_RECORD_COMM:
        event->kind = EVENT_COMM;
        decode_task_ids(in, event);
        event->comm.is_exec = header.misc & PERF_RECORD_MISC_COMM_EXEC;
        event->comm.name = cursor_string(in, in->left);
        break;
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
        decode_task(in, header, event);
        break;
    case PERF_RECORD_LOST: {
        const struct sampler *loser = recording_sampler_with_id(recording, cursor_u64(in));
        event->kind = EVENT_LOST;
        event->loss = (struct loss_event){loser ? loser : sampler, .count = cursor_u64(in)};
        break;
    }
    case PERF_RECORD_LOST_SAMPLES:
        /* At the end perf writes each sampler's total in this form, with no time. */
        event->kind = header.misc & DROPPED_BY_FILTER ? EVENT_IGNORED : EVENT_LOST;
        event->loss = (struct loss_event){sampler, cursor_u64(in), .is_total = !event->time};
        break;
    case PERF_RECORD_THROTTLE:
        event->kind = EVENT_THROTTLE;
        event->loss = (struct loss_event){sampler, .count = 1};
        break;
    default:
        event->kind = EVENT_IGNORED;
    }
}

bool record_decode(const struct recording *recording, struct span record, struct event *event)
{
    struct cursor in = cursor_over(record, recording->swapped);
    struct record_header header = record_header_read(&in);
    bool is_sample = header.type == PERF_RECORD_SAMPLE;
    const struct sampler *sampler = sampler_of(recording, is_sample, in);
    if (!sampler)
        return false;
    if (is_sample) {
        event->kind = EVENT_SAMPLE;
        bool is_whole = sample_decode(sampler, header.misc, &in, &event->sample);
        event->time = event->sample.time;
        event->pid = event->sample.pid;
        event->tid = event->sample.tid;
        return is_whole;
    }
    event->time = time_of(sampler, false, in);
    event->pid = event->tid = NO_TASK;
    decode_sideband(recording, sampler, header, &in, event);
    return !in.overrun;
}
