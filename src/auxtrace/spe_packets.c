#include "auxtrace/spe_packets.h"

#include "auxtrace/spe_data_source.h"

/* Headers, without the bits that hold an index or a payload's size. */
#define PADDING 0x00
#define END 0x01
#define PREFIX 0x20
#define EVENTS 0x42
#define SOURCE 0x43
#define OPERATION 0x48
#define CONTEXT 0x64
#define TIMESTAMP 0x71
#define COUNTER 0x98
#define ADDRESS 0xb0

#define CLASS_LOAD_STORE 1
#define MAX_RECORD_BYTES 2048
#define ADDRESS_BITS 56
#define ADDRESS_MASK ((UINT64_C(1) << ADDRESS_BITS) - 1)

/* A record has at most one packet for each slot. */
enum slot {
    SLOT_PC,
    SLOT_ADDRESS = 2,
    SLOT_PHYSICAL_ADDRESS,
    SLOT_LATENCY, /* from dispatch to completion */
    SLOT_OPERATION,
    SLOT_EVENTS,
    SLOT_SOURCE,
    SLOT_TIMESTAMP,
    SLOT_CONTEXT, /* except that a guest's and its host's may both be there */
    SLOT_UNUSED,
    SLOT_BAD,
};

struct spe_record {
    unsigned filled; /* a bit for each slot */
    uint64_t payloads[SLOT_BAD];
    bool is_access;
};

enum outcome {
    WHOLE,
    UNFINISHED,
    CORRUPT,
};

static bool has(const struct spe_record *record, enum slot slot)
{
    return record->filled >> slot & 1;
}

/* `prefix` is 0 if there is none. */
static enum slot slot_of(uint8_t prefix, uint8_t header)
{
    unsigned index = (prefix & 3U) << 3 | (header & 7U);
    if ((header & 0xf8) == ADDRESS)
        return index <= SLOT_PHYSICAL_ADDRESS ? (enum slot)index : SLOT_UNUSED;
    if ((header & 0xf8) == COUNTER)
        return index ? SLOT_UNUSED : SLOT_LATENCY;
    if (prefix)
        return SLOT_BAD;
    if ((header & 0xfc) == OPERATION)
        return SLOT_OPERATION;
    if ((header & 0xfc) == CONTEXT)
        return SLOT_CONTEXT;
    if ((header & 0xcf) == EVENTS)
        return SLOT_EVENTS;
    if ((header & 0xcf) == SOURCE)
        return SLOT_SOURCE;
    return header == TIMESTAMP ? SLOT_TIMESTAMP : SLOT_BAD;
}

static uint64_t read_payload(struct cursor *in, uint8_t header)
{
    struct span bytes = cursor_span(in, 1U << (header >> 4 & 3));
    uint64_t payload = 0;
    for (size_t i = 0; i < bytes.size; i++)
        payload |= (uint64_t)bytes.bytes[i] << 8 * i;
    return payload;
}

static void skip_padding(struct cursor *in, uint64_t end_offset)
{
    for (struct cursor ahead = *in; ahead.left; *in = ahead) {
        uint8_t header = cursor_u8(&ahead);
        if (header == PADDING)
            continue;
        if ((header & 0xfc) != PREFIX || cursor_u8(&ahead) != PADDING)
            return;
        uint64_t alignment = 2U << (header & 3);
        cursor_span(&ahead, (ahead.left - end_offset) % alignment);
        if (ahead.overrun)
            return;
    }
}

static enum outcome read_record(struct cursor *in, uint64_t end_offset, struct spe_record *record)
{
    for (size_t start = in->left; start - in->left < MAX_RECORD_BYTES;) {
        skip_padding(in, end_offset);
        uint8_t prefix = 0, header = cursor_u8(in);
        if ((header & 0xfc) == PREFIX) {
            prefix = header;
            header = cursor_u8(in);
        }
        if (header == PADDING)
            return UNFINISHED;
        if (header == END && !prefix)
            return has(record, SLOT_PC) ? WHOLE : CORRUPT;
        enum slot slot = slot_of(prefix, header);
        /* A second pc is that of the record after one that was cut off. */
        if (slot == SLOT_BAD || (slot < SLOT_CONTEXT && has(record, slot)))
            return CORRUPT;
        record->filled |= 1U << slot;
        record->payloads[slot] = read_payload(in, header);
        record->is_access |= header == (OPERATION | CLASS_LOAD_STORE);
        if (in->overrun)
            return UNFINISHED;
        if (slot == SLOT_TIMESTAMP)
            return has(record, SLOT_PC) ? WHOLE : CORRUPT;
    }
    return CORRUPT;
}

/* Cores start each record with its pc. Zeros at the end of what is skipped are padding. */
static void skip_to_next_pc(struct packets *packets)
{
    struct cursor *in = &packets->in;
    const uint8_t *next = memchr(in->next + 1, ADDRESS | SLOT_PC, in->left - 1);
    struct span bad = cursor_span(in, next ? (size_t)(next - in->next) : in->left);
    while (bad.size && bad.bytes[bad.size - 1] == PADDING)
        bad.size--;
    packets->bad_bytes += bad.size;
}

/* The top byte holds a tag or flags. The bit below it tells the kernel's addresses. */
static uint64_t virtual_address(uint64_t payload)
{
    return payload >> (ADDRESS_BITS - 1) & 1 ? payload | ~ADDRESS_MASK : payload & ADDRESS_MASK;
}

static void fill_sample(const struct spe_record *record, uint64_t midr, struct sample *sample)
{
    const uint64_t *payloads = record->payloads;
    unsigned exception_level = payloads[SLOT_PC] >> 61 & 3;
    uint64_t operation = payloads[SLOT_OPERATION];
    struct spe_access access = {
        .is_store = operation & 1,
        /* The subclass of extended accesses, with the flag for atomic or exclusive ones. */
        .is_atomic = (operation & 0xe2) == 0x02 && operation & 0x0c,
        .has_source = has(record, SLOT_SOURCE),
        .source = payloads[SLOT_SOURCE],
        .events = payloads[SLOT_EVENTS]};
    sample->ip = virtual_address(payloads[SLOT_PC]);
    sample->mode = exception_level ? MODE_KERNEL : MODE_USER;
    sample->time = payloads[SLOT_TIMESTAMP];
    sample->tid = has(record, SLOT_CONTEXT) ? (uint32_t)payloads[SLOT_CONTEXT] : NO_TASK;
    sample->weight = payloads[SLOT_LATENCY];
    sample->data_source = spe_data_source(&access, midr);
    sample->physical_address = payloads[SLOT_PHYSICAL_ADDRESS] & ADDRESS_MASK;
    uint64_t address = virtual_address(payloads[SLOT_ADDRESS]);
    sample->access = (struct access){ACCESS_MADE, access.is_store ? OP_STORE : OP_LOAD,
                                     address ? ADDRESS_EXACT : ADDRESS_UNKNOWN, .address = address};
}

bool spe_next_access(struct packets *packets, struct sample *sample)
{
    for (;;) {
        skip_padding(&packets->in, packets->end_offset);
        struct cursor rest = packets->in;
        struct spe_record record = {0};
        enum outcome outcome = read_record(&rest, packets->end_offset, &record);
        if (outcome == UNFINISHED && packets->in.left < MAX_RECORD_BYTES)
            return false;
        if (outcome != WHOLE) {
            skip_to_next_pc(packets);
            continue;
        }
        packets->in = rest;
        if (record.is_access) {
            fill_sample(&record, packets->cpu_id, sample);
            return true;
        }
        packets->other_operations++;
    }
}
