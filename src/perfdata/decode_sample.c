#include "perfdata/decode_sample.h"

#include "base/memory.h"
#include "perfdata/format.h"
#include "perfdata/payload.h"
#include "sample/data_source.h"

/* Newer than the kernel headers that memprof may be built with. */
#define BRANCH_COUNTERS (1U << 19)
#define REGISTERS_ABI_SIMD (1U << 2)

#define BRANCH_ENTRY_BYTES 24

static uint64_t optional_word(struct cursor *in, uint64_t present)
{
    return present ? cursor_u64(in) : 0;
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
    size_t words = 1 + (size_t)__builtin_popcountll(format & (PERF_FORMAT_ID | READ_FORMAT_LOST));
    uint64_t members = format & PERF_FORMAT_GROUP ? cursor_u64(in) : 1;
    cursor_array(in, times, 8);
    cursor_array(in, members, 8 * words);
    return (struct span){start.next, start.left - in->left};
}

static void skip_branches(struct cursor *in, uint64_t branch_type)
{
    uint64_t count = cursor_u64(in);
    optional_word(in, branch_type & PERF_SAMPLE_BRANCH_HW_INDEX);
    cursor_array(in, count, BRANCH_ENTRY_BYTES + (branch_type & BRANCH_COUNTERS ? 8 : 0));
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

static void decode_identifiers(const struct perf_event_attr *attr, struct cursor *in,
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
__attribute__((flatten)) bool sample_decode(const struct evsel *evsel, uint16_t misc,
                                            const struct cursor *body, struct sample *sample)
{
    struct cursor rest = {body->next, body->left, body->swap, body->overrun}, *in = &rest;
    const struct perf_event_attr *attr = &evsel->attr;
    uint64_t type = attr->sample_type;
    sample_reset(sample, evsel);
    sample->mode = mode_of(misc);
    sample->is_ip_exact = misc & PERF_RECORD_MISC_EXACT_IP;
    decode_identifiers(attr, in, sample);
    if (type & PERF_SAMPLE_READ)
        sample->counts = take_counts(in, attr->read_format);
    if (type & PERF_SAMPLE_CALLCHAIN)
        sample->callchain = cursor_array(in, cursor_u64(in), 8);
    struct span raw = type & PERF_SAMPLE_RAW ? cursor_span(in, cursor_u32(in)) : (struct span){0};
    if (type & PERF_SAMPLE_BRANCH_STACK)
        skip_branches(in, attr->branch_sample_type);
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
    optional_word(in, type & PERF_SAMPLE_CGROUP);
    sample->data_page_size = optional_word(in, type & PERF_SAMPLE_DATA_PAGE_SIZE);
    interpret_address(sample);
    return !in->overrun && (!raw.size || payload_decode(raw, sample));
}
