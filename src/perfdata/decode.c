#include "perfdata/decode.h"

#include "perfdata/format.h"
#include "perfdata/payload.h"
#include "sample/call_stack.h"
#include "sample/data_source.h"

#include <sys/mman.h>

#define TRAILER_FIELDS                                                                             \
    (PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID |                 \
     PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER)

/* In a LOST_SAMPLES record's misc: perf's --filter turned them down. */
#define DROPPED_BY_FILTER (1U << 15)

/* Newer than the kernel headers that memprof may be built with. */
#define BRANCH_COUNTERS (1U << 19)
#define REGISTERS_ABI_SIMD (1U << 2)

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

/* Where the id stands. It is at the same place for all of a recording's evsels. */
static size_t id_offset(uint64_t type, bool is_sample, size_t body_size)
{
    if (type & PERF_SAMPLE_IDENTIFIER)
        return is_sample ? 0 : body_size - 8;
    if (is_sample)
        return bytes_of(type,
                        PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR);
    return body_size - bytes_of(type, PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU);
}

static inline struct evsel *evsel_of(const struct recording *recording, bool is_sample,
                                     struct cursor body)
{
    if (!recording->evsels.count)
        return NULL;
    struct evsel *first = recording->evsels.items[0];
    uint64_t type = first->attr.sample_type;
    if (recording->evsels.count == 1 || !(type & (PERF_SAMPLE_ID | PERF_SAMPLE_IDENTIFIER)) ||
        (!is_sample && !first->attr.sample_id_all))
        return first;
    uint64_t id = word_at(body, id_offset(type, is_sample, body.left));
    struct evsel *evsel = recording_evsel_with_id(recording, id);
    /* Records that perf makes up at the start have id 0. */
    return evsel || (is_sample && id) ? evsel : first;
}

static inline uint64_t time_of(const struct evsel *evsel, bool is_sample, struct cursor body)
{
    uint64_t type = evsel->attr.sample_type;
    if (!(type & PERF_SAMPLE_TIME))
        return 0;
    if (is_sample)
        return word_at(body,
                       bytes_of(type, PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID));
    if (!evsel->attr.sample_id_all)
        return 0;
    uint64_t time = word_at(body, body.left - bytes_of(type, TRAILER_FIELDS & ~PERF_SAMPLE_TID));
    return time == UINT64_MAX ? 0 : time;
}

struct evsel *record_evsel(const struct recording *recording, struct span bytes)
{
    struct cursor in = cursor_over(bytes, recording->swapped);
    bool is_sample = record_header_read(&in).type == PERF_RECORD_SAMPLE;
    return evsel_of(recording, is_sample, in);
}

uint64_t record_time(const struct recording *recording, struct span bytes)
{
    struct cursor in = cursor_over(bytes, recording->swapped);
    uint32_t type = record_header_read(&in).type;
    bool is_sample = type == PERF_RECORD_SAMPLE;
    const struct evsel *evsel =
        type < PERF_RECORD_USER_TYPE_START ? evsel_of(recording, is_sample, in) : NULL;
    return evsel ? time_of(evsel, is_sample, in) : 0;
}

static uint64_t optional_word(struct cursor *in, uint64_t present)
{
    return present ? cursor_u64(in) : 0;
}

uint64_t record_ip(const struct recording *recording, struct span bytes)
{
    struct cursor in = cursor_over(bytes, recording->swapped);
    bool is_sample = record_header_read(&in).type == PERF_RECORD_SAMPLE;
    const struct evsel *evsel = is_sample ? evsel_of(recording, true, in) : NULL;
    uint64_t type = evsel ? evsel->attr.sample_type : 0;
    optional_word(&in, type & PERF_SAMPLE_IDENTIFIER);
    return optional_word(&in, type & PERF_SAMPLE_IP);
}

static enum cpu_mode mode_of(uint16_t misc)
{
    switch (misc & PERF_RECORD_MISC_CPUMODE_MASK) {
    case PERF_RECORD_MISC_CPUMODE_UNKNOWN:
        return MODE_UNKNOWN;
    case PERF_RECORD_MISC_USER:
        return MODE_USER;
    case PERF_RECORD_MISC_KERNEL:
        return MODE_KERNEL;
    default:
        return MODE_GUEST;
    }
}

static struct span take_counts(struct cursor *in, uint64_t format)
{
    struct cursor start = *in;
    size_t times = (size_t)__builtin_popcountll(
        format & (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING));
    size_t words = 1 + (size_t)__builtin_popcountll(format & (PERF_FORMAT_ID | PERF_FORMAT_LOST));
    uint64_t members = format & PERF_FORMAT_GROUP ? cursor_u64(in) : 1;
    cursor_array(in, times, 8);
    cursor_array(in, members, 8 * words);
    return (struct span){start.next, start.left - in->left};
}

static struct span take_branches(struct cursor *in, uint64_t branch_type)
{
    uint64_t count = cursor_u64(in);
    optional_word(in, branch_type & PERF_SAMPLE_BRANCH_HW_INDEX);
    struct span entries = cursor_array(in, count, sizeof(struct lbr_entry));
    cursor_array(in, branch_type & BRANCH_COUNTERS ? count : 0, 8);
    return entries;
}

/* The number and size in words of the vector registers and of the predicates, then all of them. */
static void skip_vector_registers(struct cursor *in)
{
    uint64_t words = 0;
    for (int kind = 0; kind < 2; kind++) {
        uint64_t count = cursor_u64(in);
        words += count * cursor_u64(in);
    }
    cursor_array(in, words, 8);
}

/* With `registers` NULL they are skipped. */
static void decode_registers(struct cursor *in, uint64_t mask, struct registers *registers)
{
    uint64_t abi = cursor_u64(in);
    if (abi == PERF_SAMPLE_REGS_ABI_NONE)
        return;
    if (registers)
        registers->is_32_bit = abi & PERF_SAMPLE_REGS_ABI_32;
    for (; mask; mask &= mask - 1) {
        unsigned number = (unsigned)__builtin_ctzll(mask);
        uint64_t value = cursor_u64(in);
        if (registers && number < MAX_REGISTERS)
            registers_set(registers, number, value);
    }
    if (abi & REGISTERS_ABI_SIMD)
        skip_vector_registers(in);
}

static struct span decode_stack(struct cursor *in)
{
    struct span stack = cursor_span(in, cursor_u64(in));
    uint64_t valid = optional_word(in, stack.size);
    stack.size = MIN(stack.size, valid);
    return stack;
}

static void decode_leading_fields(const struct perf_event_attr *attr, struct cursor *in,
                                  struct sample *sample)
{
    uint64_t type = attr->sample_type;
    optional_word(in, type & PERF_SAMPLE_IDENTIFIER);
    sample->ip = optional_word(in, type & PERF_SAMPLE_IP);
    sample->pid = type & PERF_SAMPLE_TID ? cursor_u32(in) : NO_TASK;
    sample->tid = type & PERF_SAMPLE_TID ? cursor_u32(in) : NO_TASK;
    sample->time = optional_word(in, type & PERF_SAMPLE_TIME);
    sample->access.address = optional_word(in, type & PERF_SAMPLE_ADDR);
    optional_word(in, type & PERF_SAMPLE_ID);
    optional_word(in, type & PERF_SAMPLE_STREAM_ID);
    sample->cpu = NO_CPU;
    if (type & PERF_SAMPLE_CPU) {
        sample->cpu = cursor_u32(in);
        cursor_u32(in);
    }
    if (type & PERF_SAMPLE_PERIOD)
        sample->period = cursor_u64(in);
    else
        sample->period = attr->freq ? 1 : MAX(attr->sample_period, 1);
}

static void interpret_address(struct sample *sample)
{
    struct access *access = &sample->access;
    const struct evsel *evsel = sample->evsel;
    /* The kernel calls an E-core's stores loads, so the event knows better than the sample. */
    access->op = evsel->op ? evsel->op : data_source_op(sample->data_source);
    if (evsel->is_watchpoint && !access->address)
        access->address = evsel->attr.bp_addr;
    if (evsel->has_code_addresses)
        access->address = 0;
    if (evsel->is_l3_miss && !data_source_has_level(sample->data_source))
        sample->data_source = data_source_with_l3_miss(sample->data_source);
    if (access->address) {
        access->status = ACCESS_MADE;
        access->method = ADDRESS_EXACT;
    } else if (evsel->tags_any_operation) {
        access->status = access->op ? ACCESS_MADE : ACCESS_NONE;
    }
}

/* With all calls inlined, the cursor stays in registers. */
__attribute__((flatten)) static bool decode_sample(const struct evsel *evsel, uint16_t misc,
                                                   bool is_own, const struct cursor *body,
                                                   struct sample *sample)
{
    struct cursor rest = {body->next, body->left, body->swap, body->overrun}, *in = &rest;
    const struct perf_event_attr *attr = &evsel->attr;
    uint64_t type = attr->sample_type;
    sample_reset(sample, evsel);
    sample->mode = mode_of(misc);
    sample->is_ip_exact = misc & PERF_RECORD_MISC_EXACT_IP;
    decode_leading_fields(attr, in, sample);
    if (type & PERF_SAMPLE_READ)
        sample->counts = take_counts(in, attr->read_format);
    if (type & PERF_SAMPLE_CALLCHAIN)
        sample->callchain = cursor_array(in, cursor_u64(in), 8);
    struct span raw = type & PERF_SAMPLE_RAW ? cursor_span(in, cursor_u32(in)) : (struct span){0};
    if (type & PERF_SAMPLE_BRANCH_STACK) {
        struct span branches = take_branches(in, attr->branch_sample_type);
        sample->lbr_calls = evsel_has_lbr_calls(evsel) ? branches : (struct span){0};
    }
    if (type & PERF_SAMPLE_REGS_USER)
        decode_registers(in, attr->sample_regs_user, &sample->registers);
    if (type & PERF_SAMPLE_STACK_USER)
        sample->stack = decode_stack(in);
    sample->weight = optional_word(in, type & PERF_SAMPLE_WEIGHT_TYPE);
    sample->data_source = optional_word(in, type & PERF_SAMPLE_DATA_SRC);
    optional_word(in, type & PERF_SAMPLE_TRANSACTION);
    /* In user mode both sets describe the same code, and this one is the closer to the sample. */
    if (type & PERF_SAMPLE_REGS_INTR)
        decode_registers(in, attr->sample_regs_intr,
                         sample->mode == MODE_USER ? &sample->registers : NULL);
    sample->physical_address = optional_word(in, type & PERF_SAMPLE_PHYS_ADDR);
    sample->cgroup = optional_word(in, type & PERF_SAMPLE_CGROUP);
    sample->data_page_size = optional_word(in, type & PERF_SAMPLE_DATA_PAGE_SIZE);
    interpret_address(sample);
    return !in->overrun && (!raw.size || raw_decode(raw, is_own, sample));
}

static void decode_file_identity(struct cursor *in, uint16_t misc, struct mmap_record *mapping)
{
    if (misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
        size_t size = cursor_u8(in);
        bool has_checksum = cursor_u8(in) == CODE_CHECKSUM_MARK;
        uint16_t checksum = cursor_u16(in);
        struct span id = cursor_span(in, MAX_IDENTITY_BYTES);
        id.size = MIN(id.size, size);
        mapping->identity = identity_from(IDENTITY_BUILD_ID, id);
        mapping->identity.code_checksum = has_checksum && id.size ? checksum : 0;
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
                           struct mmap_record *mapping)
{
    *mapping = (struct mmap_record){0};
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

static void decode_task_ids(struct cursor *in, struct record *record)
{
    record->pid = cursor_u32(in);
    record->tid = cursor_u32(in);
}

static void decode_task(struct cursor *in, struct record_header header, struct record *record)
{
    record->kind = header.type == PERF_RECORD_FORK ? RECORD_FORK : RECORD_EXIT;
    record->pid = cursor_u32(in);
    record->task.parent_pid = cursor_u32(in);
    record->tid = cursor_u32(in);
    record->task.parent_tid = cursor_u32(in);
    /* Before it had the flag, perf showed by their lack of a time which forks it made up. */
    uint64_t time = cursor_u64(in);
    record->task.is_preexisting =
        header.misc & PERF_RECORD_MISC_FORK_EXEC || !(time | record->time);
    /* With no time to place it by, an exit could overtake the task's samples. */
    if (record->kind == RECORD_EXIT && !record->time)
        record->kind = RECORD_IGNORED;
}

/* Takes the task from the fields that end the record, and returns their CPU. */
static uint32_t decode_trailer(const struct evsel *evsel, struct cursor rest, struct record *record)
{
    uint64_t type = evsel->attr.sample_id_all ? evsel->attr.sample_type : 0;
    cursor_span(&rest, rest.left - bytes_of(type, TRAILER_FIELDS));
    if (type & PERF_SAMPLE_TID)
        decode_task_ids(&rest, record);
    cursor_span(&rest, bytes_of(type, PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID));
    return type & PERF_SAMPLE_CPU ? cursor_u32(&rest) : NO_CPU;
}

static void decode_switch(const struct evsel *evsel, struct record_header header, struct cursor *in,
                          struct record *record)
{
    record->kind = RECORD_SWITCH;
    record->change =
        (struct switch_record){decode_trailer(evsel, *in, record),
                               header.misc & PERF_RECORD_MISC_SWITCH_OUT, NO_TASK, NO_TASK};
    if (header.type == PERF_RECORD_ITRACE_START) {
        decode_task_ids(in, record);
    } else if (header.type == PERF_RECORD_SWITCH_CPU_WIDE && record->change.is_out) {
        record->change.next_pid = cursor_u32(in);
        record->change.next_tid = cursor_u32(in);
    }
}

static void decode_aux(const struct evsel *evsel, struct cursor *in, struct record *record)
{
    record->kind = RECORD_AUX;
    record->aux.cpu = decode_trailer(evsel, *in, record);
    record->aux.offset = cursor_u64(in);
    record->aux.size = cursor_u64(in);
    record->aux.flags = cursor_u64(in);
}

static bool is_of_guest(struct record_header header)
{
    unsigned mode = header.misc & PERF_RECORD_MISC_CPUMODE_MASK;
    return mode == PERF_RECORD_MISC_GUEST_KERNEL || mode == PERF_RECORD_MISC_GUEST_USER;
}

static void decode_sideband(const struct recording *recording, const struct evsel *evsel,
                            struct record_header header, struct cursor *in, struct record *record)
{
    switch (header.type) {
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
        record->kind = is_of_guest(header) ? RECORD_IGNORED : RECORD_MMAP;
        decode_task_ids(in, record);
        decode_mapping(in, header, &record->mapping);
        break;
    case PERF_RECORD_COMM:
        record->kind = RECORD_COMM;
        decode_task_ids(in, record);
        record->comm.is_exec = header.misc & PERF_RECORD_MISC_COMM_EXEC;
        record->comm.name = cursor_string(in, in->left);
        break;
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
        decode_task(in, header, record);
        break;
    case PERF_RECORD_CGROUP:
        record->kind = RECORD_CGROUP;
        record->cgroup.id = cursor_u64(in);
        record->cgroup.path = cursor_string(in, in->left);
        break;
    case PERF_RECORD_LOST: {
        const struct evsel *loser = recording_evsel_with_id(recording, cursor_u64(in));
        record->kind = RECORD_LOST;
        record->loss = (struct lost_record){loser ? loser : evsel, .count = cursor_u64(in)};
        break;
    }
    case PERF_RECORD_LOST_SAMPLES:
        /* At the end perf writes each evsel's total in this form, with no time. */
        record->kind = header.misc & DROPPED_BY_FILTER ? RECORD_IGNORED : RECORD_LOST;
        record->loss = (struct lost_record){evsel, cursor_u64(in), .is_total = !record->time};
        break;
    case PERF_RECORD_THROTTLE:
        record->kind = RECORD_THROTTLE;
        record->loss = (struct lost_record){evsel, .count = 1};
        break;
    case PERF_RECORD_SWITCH:
    case PERF_RECORD_SWITCH_CPU_WIDE:
    case PERF_RECORD_ITRACE_START:
        decode_switch(evsel, header, in, record);
        break;
    case PERF_RECORD_AUX:
        decode_aux(evsel, in, record);
        break;
    default:
        record->kind = RECORD_IGNORED;
    }
}

bool record_decode(const struct recording *recording, struct span bytes, struct record *record)
{
    struct cursor in = cursor_over(bytes, recording->swapped);
    struct record_header header = record_header_read(&in);
    bool is_sample = header.type == PERF_RECORD_SAMPLE;
    const struct evsel *evsel = evsel_of(recording, is_sample, in);
    if (!evsel)
        return false;
    if (is_sample) {
        record->kind = RECORD_SAMPLE;
        bool is_whole =
            decode_sample(evsel, header.misc, recording->format_version, &in, &record->sample);
        record->time = record->sample.time;
        record->pid = record->sample.pid;
        record->tid = record->sample.tid;
        return is_whole;
    }
    record->time = time_of(evsel, false, in);
    record->pid = record->tid = NO_TASK;
    decode_sideband(recording, evsel, header, &in, record);
    return !in.overrun;
}
