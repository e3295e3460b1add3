#include "sample/data_source.h"

#include "sample/perf_abi.h"

#define NOTHING_KNOWN UINT64_C(0x1e05080021)
#define OP_MASK UINT64_C(0x1f)
/* A level is given twice: as flags, and as a number. */
#define LEVEL_MASK UINT64_C(0x1e0007ffe0)
#define L3_MISS UINT64_C(0x600000880)
/* In most parts bit 0 means "not available"; in levels, hit and miss follow it. */
#define NOT_AVAILABLE 1U
#define HIT 2U
#define MISS 4U
#define L1_FLAG 8U
#define L2_FLAG 32U
#define L3_FLAG 64U
#define REMOTE_FLAGS 0xf00U
#define HOPS_IN_NODE 1
#define LEVEL_NUMBER_L0 7
#define LEVEL_NUMBER_NOT_AVAILABLE 15

static unsigned bits(uint64_t word, unsigned first, unsigned count)
{
    return (unsigned)(word >> first) & ((1U << count) - 1);
}

enum access_op data_source_op(uint64_t data_source)
{
    return (enum access_op)bits(data_source, 1, 2);
}

uint64_t data_source_with_op(uint64_t data_source, enum access_op op)
{
    uint64_t rest = (data_source ? data_source : NOTHING_KNOWN) & ~OP_MASK;
    return rest | (op == OP_UNKNOWN ? NOT_AVAILABLE : (uint64_t)op << 1);
}

const char *access_op_name(enum access_op op)
{
    static const char *const names[] = {
        [OP_LOAD] = "load", [OP_STORE] = "store", [OP_MODIFY] = "modify"};
    return names[op];
}

bool data_source_is_hitm(uint64_t data_source)
{
    return bits(data_source, 23, 1);
}

bool data_source_is_peer(uint64_t data_source)
{
    return bits(data_source, 39, 1);
}

/* Before Zen 4, a hit in the core's own complex has a remote flag beside that of L3. */
bool data_source_is_remote(uint64_t data_source)
{
    unsigned flags = bits(data_source, 5, 14);
    if (flags & REMOTE_FLAGS)
        return !(flags & L3_FLAG);
    return bits(data_source, 37, 1) && bits(data_source, 43, 3) != HOPS_IN_NODE;
}

bool data_source_has_level(uint64_t data_source)
{
    unsigned number = bits(data_source, 33, 4);
    return (number && number != LEVEL_NUMBER_NOT_AVAILABLE) || bits(data_source, 8, 11) ||
           bits(data_source, 37, 1);
}

enum reach data_source_reach(uint64_t data_source)
{
    if (!data_source_has_level(data_source))
        return REACH_UNKNOWN;
    unsigned flags = bits(data_source, 5, 14), number = bits(data_source, 33, 4);
    if (!number || number == LEVEL_NUMBER_NOT_AVAILABLE)
        number = flags & L1_FLAG   ? PERF_MEM_LVLNUM_L1
                 : flags & L2_FLAG ? PERF_MEM_LVLNUM_L2
                                   : PERF_MEM_LVLNUM_L3;
    if (number == PERF_MEM_LVLNUM_L1 || number == LEVEL_NUMBER_L0)
        return flags & MISS ? REACH_UNKNOWN : REACH_WITHIN_L2;
    bool is_from_peer = bits(data_source, 39, 1);
    return number == PERF_MEM_LVLNUM_L2 && !(flags & MISS) && !is_from_peer ? REACH_WITHIN_L2
                                                                            : REACH_PAST_L2;
}

uint64_t data_source_with_l3_miss(uint64_t data_source)
{
    return ((data_source ? data_source : NOTHING_KNOWN) & ~LEVEL_MASK) | L3_MISS;
}

/* Names the set flags; returns whether there was one. */
static bool join_flags(struct buffer *out, unsigned flags, const char *const *names,
                       const char *separator)
{
    bool any = false;
    for (unsigned i = 0; names[i]; i++) {
        if (!(flags >> i & 1))
            continue;
        buffer_printf(out, "%s%s", any ? separator : "", names[i]);
        any = true;
    }
    return any;
}

static void append_outcome(struct buffer *out, unsigned flags)
{
    buffer_puts(out, flags & HIT ? " hit" : flags & MISS ? " miss" : "");
}

static void describe_numbered_level(uint64_t word, unsigned number, struct buffer *out)
{
    static const char *const levels[16] = {
        NULL,  "L1",       "L2",  "L3",  "L4",        "L2 MHB",  "Memory-side Cache",
        "L0",  "Uncached", "CXL", "I/O", "Any cache", "LFB/MAB", "RAM",
        "PMEM"};
    static const char *const hops[8] = {NULL, "core, same node", "node, same socket",
                                        "socket, same board", "board"};
    if (bits(word, 37, 1))
        buffer_puts(out, "Remote ");
    if (hops[bits(word, 43, 3)])
        buffer_printf(out, "%s ", hops[bits(word, 43, 3)]);
    if (levels[number])
        buffer_puts(out, levels[number]);
    else
        buffer_printf(out, "Unknown level %u", number);
}

static void describe_level(uint64_t word, struct buffer *out)
{
    static const char *const old_levels[] = {"L1",
                                             "LFB/MAB",
                                             "L2",
                                             "L3",
                                             "Local RAM",
                                             "Remote RAM (1 hop)",
                                             "Remote RAM (2 hops)",
                                             "Remote Cache (1 hop)",
                                             "Remote Cache (2 hops)",
                                             "I/O",
                                             "Uncached",
                                             NULL};
    unsigned flags = bits(word, 5, 14), number = bits(word, 33, 4);
    if (number && number != LEVEL_NUMBER_NOT_AVAILABLE) {
        describe_numbered_level(word, number, out);
    } else if (!join_flags(out, flags >> 3, old_levels, " or ")) {
        /* Arm's cores know only that it came from another chip. */
        buffer_puts(out, bits(word, 37, 1) ? "Remote" : "");
        return;
    }
    append_outcome(out, flags);
}

void data_source_describe(uint64_t word, enum data_source_part part, struct buffer *out)
{
    static const char *const snoops[] = {"None", "Hit", "Miss", "HitM", "Fwd", "Peer", NULL};
    static const char *const tlbs[] = {"L1", "L2", "Walker", "Fault", NULL};
    static const char *const blocks[] = {"Data", "Addr", NULL};
    switch (part) {
    case PART_LEVEL:
        describe_level(word, out);
        break;
    case PART_SNOOP:
        join_flags(out, bits(word, 20, 4) | bits(word, 38, 2) << 4, snoops, " or ");
        break;
    case PART_TLB:
        if (join_flags(out, bits(word, 29, 4), tlbs, " or "))
            append_outcome(out, bits(word, 26, 3));
        break;
    case PART_LOCKED:
        if (word && !(bits(word, 24, 2) & NOT_AVAILABLE))
            buffer_puts(out, bits(word, 25, 1) ? "Yes" : "No");
        break;
    case PART_BLOCKED:
        join_flags(out, bits(word, 41, 2), blocks, " ");
        break;
    case PART_COUNT:
        break;
    }
}

#define FIELD_MASK(first, count) (((UINT64_C(1) << (count)) - 1) << (first))

void data_source_list(enum data_source_part part, struct word_list *out)
{
    /* Every combination of the bits in a mask is described. */
    static const struct {
        enum data_source_part part;
        uint64_t mask;
    } groups[] = {{PART_LEVEL, FIELD_MASK(6, 2) | FIELD_MASK(33, 5) | FIELD_MASK(43, 3)},
                  {PART_LEVEL, FIELD_MASK(6, 13)},
                  {PART_SNOOP, FIELD_MASK(20, 4) | FIELD_MASK(38, 2)},
                  {PART_TLB, FIELD_MASK(27, 6)},
                  {PART_LOCKED, FIELD_MASK(25, 2)},
                  {PART_BLOCKED, FIELD_MASK(41, 2)}};
    for (size_t i = 0; i < COUNT_OF(groups); i++) {
        uint64_t mask = groups[i].part == part ? groups[i].mask : 0;
        for (uint64_t word = -mask & mask; word; word = (word - mask) & mask) {
            SCOPED(buffer) text = {0};
            data_source_describe(word, part, &text);
            if (text.size)
                vec_push(&out->all, string_copy(buffer_text(&text)));
        }
    }
}
