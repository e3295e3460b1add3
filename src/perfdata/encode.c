#include "perfdata/encode.h"

#include "perfdata/features.h"
#include "perfdata/payload.h"
#include "sample/call_stack.h"
#include "sample/data_source.h"

#include <limits.h>
#include <sys/mman.h>

#define ALWAYS_WRITTEN                                                                             \
    (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |                \
     PERF_SAMPLE_ADDR | PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD | PERF_SAMPLE_RAW |                   \
     PERF_SAMPLE_DATA_SRC)
#define STACK_FIELDS (PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER)
/* The words that follow the stack dump. */
#define BYTES_AFTER_STACK 40

struct perf_event_attr attr_for_file(const struct perf_event_attr *opened, bool keep_stack)
{
    struct perf_event_attr attr = *opened;
    uint64_t kept = PERF_SAMPLE_WEIGHT_TYPE | PERF_SAMPLE_PHYS_ADDR | PERF_SAMPLE_CGROUP |
                    PERF_SAMPLE_CALLCHAIN;
    attr.sample_type = ALWAYS_WRITTEN | (opened->sample_type & kept);
    if (!(attr.sample_type & PERF_SAMPLE_WEIGHT_TYPE))
        attr.sample_type |= PERF_SAMPLE_WEIGHT;
    if (keep_stack && opened->sample_type & PERF_SAMPLE_STACK_USER)
        attr.sample_type |= STACK_FIELDS;
    else
        attr.sample_regs_user = attr.sample_stack_user = 0;
    /* perf unwinds a dump by itself, and would show the user frames twice. */
    attr.exclude_callchain_user = attr.sample_stack_user != 0;
    attr.sample_regs_intr = attr.branch_sample_type = 0;
    attr.read_format = PERF_FORMAT_ID;
    attr.sample_id_all = attr.mmap = attr.mmap2 = attr.mmap_data = attr.comm = attr.task = 1;
    attr.comm_exec = 1;
    return attr;
}

static size_t record_begin(struct buffer *out, uint32_t type, uint16_t misc)
{
    size_t start = out->size;
    buffer_u32(out, type);
    buffer_u16(out, misc);
    buffer_u16(out, 0);
    return start;
}

static void record_end(struct buffer *out, size_t start)
{
    uint16_t size = (uint16_t)(out->size - start);
    memcpy(out->bytes + start + RECORD_HEADER_BYTES - sizeof size, &size, sizeof size);
}

static void encode_callchain(const struct sample *sample, bool has_user_half, struct buffer *out)
{
    struct span kernel = callchain_split(sample).kernel;
    size_t kernel_count = MIN(chain_length(kernel), MAX_FRAMES);
    size_t user_count = has_user_half ? sample->calls.count : 0;
    buffer_u64(out, (kernel_count ? kernel_count + 1 : 0) + (user_count ? user_count + 1 : 0));
    if (kernel_count)
        buffer_u64(out, (uint64_t)PERF_CONTEXT_KERNEL);
    buffer_append(out, kernel.bytes, kernel_count * sizeof(uint64_t));
    if (user_count)
        buffer_u64(out, (uint64_t)PERF_CONTEXT_USER);
    for (size_t i = 0; i < user_count; i++)
        buffer_u64(out, !i && sample->mode == MODE_USER ? sample->ip : sample->calls.frames[i].pc);
}

static void encode_raw(const struct sample *sample, struct buffer *out)
{
    buffer_u32(out, 0);
    size_t start = out->size;
    raw_encode(sample, out);
    uint32_t size = (uint32_t)(out->size - start);
    memcpy(out->bytes + start - sizeof size, &size, sizeof size);
}

static void encode_user_state(const struct sample *sample, uint64_t mask, size_t record_start,
                              struct buffer *out)
{
    const struct registers *registers = &sample->registers;
    if (!registers->valid)
        buffer_u64(out, PERF_SAMPLE_REGS_ABI_NONE);
    else
        buffer_u64(out, registers->is_32_bit ? PERF_SAMPLE_REGS_ABI_32 : PERF_SAMPLE_REGS_ABI_64);
    for (; registers->valid && mask; mask &= mask - 1) {
        unsigned number = (unsigned)__builtin_ctzll(mask);
        buffer_u64(out, registers_have(registers, number) ? registers->values[number] : 0);
    }
    size_t room = MAX_RECORD_BYTES - BYTES_AFTER_STACK - 8 - (out->size - record_start);
    size_t size = MIN(sample->stack.size, room) & ~(size_t)7;
    buffer_u64(out, size);
    buffer_append(out, sample->stack.bytes, size);
    if (size)
        buffer_u64(out, size);
}

static void encode_sample(const struct evsel *evsel, const struct sample *sample,
                          struct buffer *out)
{
    static const uint16_t modes[] = {[MODE_USER] = PERF_RECORD_MISC_USER,
                                     [MODE_KERNEL] = PERF_RECORD_MISC_KERNEL,
                                     [MODE_GUEST] = PERF_RECORD_MISC_GUEST_KERNEL};
    size_t start = record_begin(out, PERF_RECORD_SAMPLE, modes[sample->mode]);
    buffer_u64(out, evsel_written_id(evsel));
    buffer_u64(out, sample->ip);
    buffer_u32(out, sample->pid);
    buffer_u32(out, sample->tid);
    buffer_u64(out, sample->time);
    buffer_u64(out, sample->access.method == ADDRESS_UNKNOWN ? 0 : sample->access.address);
    buffer_u32(out, sample->cpu);
    buffer_u32(out, 0);
    buffer_u64(out, sample->period);
    if (evsel_has_stacks(evsel))
        encode_callchain(sample, !evsel->attr.exclude_callchain_user, out);
    if (evsel->attr.sample_type & PERF_SAMPLE_RAW)
        encode_raw(sample, out);
    if (evsel->attr.sample_type & PERF_SAMPLE_STACK_USER)
        encode_user_state(sample, evsel->attr.sample_regs_user, start, out);
    buffer_u64(out, sample->weight);
    buffer_u64(out, data_source_with_op(sample->data_source, sample->access.op));
    if (evsel->attr.sample_type & PERF_SAMPLE_PHYS_ADDR)
        buffer_u64(out, sample->physical_address);
    if (evsel->attr.sample_type & PERF_SAMPLE_CGROUP)
        buffer_u64(out, sample->cgroup);
    record_end(out, start);
}

static void encode_name(const char *name, size_t record_start, struct buffer *out)
{
    buffer_append(out, name, strnlen(name, PATH_MAX - 1));
    buffer_u8(out, 0);
    buffer_align(out, record_start);
}

static void encode_file_identity(const struct mmap_record *mapping, struct buffer *out)
{
    const struct file_identity *identity = &mapping->identity;
    if (identity->kind == IDENTITY_BUILD_ID) {
        buffer_u8(out, identity->size);
        buffer_u8(out, identity->code_checksum ? CODE_CHECKSUM_MARK : 0);
        buffer_u16(out, identity->code_checksum);
        buffer_append(out, identity->bytes, MAX_IDENTITY_BYTES);
    } else if (identity->kind == IDENTITY_CONTENT_HASH) {
        buffer_u32(out, CONTENT_HASH_MAJOR);
        buffer_u32(out, CONTENT_HASH_MINOR);
        buffer_append(out, identity->bytes, 16);
    } else {
        buffer_u32(out, mapping->inode.major);
        buffer_u32(out, mapping->inode.minor);
        buffer_u64(out, mapping->inode.number);
        buffer_u64(out, mapping->inode.generation);
    }
}

static size_t encode_mapping(const struct record *record, struct buffer *out)
{
    const struct mmap_record *mapping = &record->mapping;
    uint16_t misc = mapping->is_kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER;
    if (!(mapping->protection & PROT_EXEC))
        misc |= PERF_RECORD_MISC_MMAP_DATA;
    if (mapping->identity.kind == IDENTITY_BUILD_ID)
        misc |= PERF_RECORD_MISC_MMAP_BUILD_ID;
    size_t start = record_begin(out, PERF_RECORD_MMAP2, misc);
    buffer_u32(out, record->pid);
    buffer_u32(out, record->tid);
    buffer_u64(out, mapping->start);
    buffer_u64(out, mapping->size);
    buffer_u64(out, mapping->file_offset);
    encode_file_identity(mapping, out);
    buffer_u32(out, mapping->protection);
    buffer_u32(out, mapping->flags);
    encode_name(mapping->path, start, out);
    return start;
}

static size_t encode_comm(const struct record *record, struct buffer *out)
{
    size_t start =
        record_begin(out, PERF_RECORD_COMM, record->comm.is_exec ? PERF_RECORD_MISC_COMM_EXEC : 0);
    buffer_u32(out, record->pid);
    buffer_u32(out, record->tid);
    encode_name(record->comm.name, start, out);
    return start;
}

static size_t encode_task(const struct record *record, struct buffer *out)
{
    size_t start =
        record_begin(out, record->kind == RECORD_FORK ? PERF_RECORD_FORK : PERF_RECORD_EXIT,
                     record->task.is_preexisting ? PERF_RECORD_MISC_FORK_EXEC : 0);
    buffer_u32(out, record->pid);
    buffer_u32(out, record->task.parent_pid);
    buffer_u32(out, record->tid);
    buffer_u32(out, record->task.parent_tid);
    buffer_u64(out, record->time);
    return start;
}

static size_t encode_cgroup(const struct cgroup_record *cgroup, struct buffer *out)
{
    size_t start = record_begin(out, PERF_RECORD_CGROUP, 0);
    buffer_u64(out, cgroup->id);
    encode_name(cgroup->path, start, out);
    return start;
}

static size_t encode_loss(const struct record *record, uint64_t id, struct buffer *out)
{
    bool is_lost = record->kind == RECORD_LOST;
    size_t start = record_begin(out, is_lost ? PERF_RECORD_LOST : PERF_RECORD_THROTTLE, 0);
    if (!is_lost)
        buffer_u64(out, record->time);
    buffer_u64(out, id);
    buffer_u64(out, is_lost ? record->loss.count : id);
    return start;
}

void record_encode(const struct recording *recording, const struct record *record,
                   struct buffer *out)
{
    uint64_t id = evsel_written_id(recording->evsels.items[0]);
    size_t start = 0;
    switch (record->kind) {
    case RECORD_IGNORED:
    case RECORD_SWITCH:
    case RECORD_AUX:
        return;
    case RECORD_SAMPLE:
        encode_sample(recording->evsels.items[record->sample.evsel->index], &record->sample, out);
        return;
    case RECORD_MMAP:
        start = encode_mapping(record, out);
        break;
    case RECORD_COMM:
        start = encode_comm(record, out);
        break;
    case RECORD_FORK:
    case RECORD_EXIT:
        start = encode_task(record, out);
        break;
    case RECORD_CGROUP:
        start = encode_cgroup(&record->cgroup, out);
        break;
    case RECORD_LOST:
    case RECORD_THROTTLE:
        id = evsel_written_id(record->loss.evsel);
        start = encode_loss(record, id, out);
        break;
    }
    buffer_u32(out, record->pid);
    buffer_u32(out, record->tid);
    buffer_u64(out, record->time);
    buffer_u64(out, 0); /* cpu */
    buffer_u64(out, id);
    record_end(out, start);
}

void record_encode_round_end(struct buffer *out)
{
    record_end(out, record_begin(out, PERF_RECORD_FINISHED_ROUND, 0));
}
