#include "preload/walker.h"

#include "preload/objects.h"
#include "preload/shared/kernel.h"

#define SPREAD UINT64_C(0x9e3779b97f4a7c15)
#define ENOUGH_CALLERS 16
#define TABLE_REACH (UINT64_C(1) << 31)
/* A check is a word's distance from the start, in words, above the low bits of its value. */
#define CHECK_VALUE_BITS 48
#define CHECK_DISTANCE_BITS (64 - CHECK_VALUE_BITS)

struct memo {
    const struct frame_record *start;
    uint64_t end; /* of its words */
    uint64_t label, check_count;
    uint64_t checks[];
};

#define MEMO_HEADER_WORDS (sizeof(struct memo) / sizeof(uint64_t))

struct registers_so_far {
    uint64_t sp, cfa, fp;
    uint64_t fp_source;   /* where fp is saved, until it is needed and read */
    uint64_t link_source; /* likewise the link register, in a frame that a signal stopped */
    bool has_fp, is_interrupted;
};

static bool find_rule(uint64_t pc, struct frame_rule *rule)
{
    struct loaded_object object = object_around(pc);
    uint64_t header = object.eh_frame_header;
    uint64_t start = object.range.start, end = start + object.range.size;
    if (!header)
        return false;
    /* Of a program with gaps between its segments, the loader gives only the one with the pc. */
    if (header < start || header >= end) {
        start = header > TABLE_REACH ? header - TABLE_REACH : HEAP_PAGE_BYTES;
        end = header + TABLE_REACH;
    }
    return eh_frame_rule((struct span){(const uint8_t *)start, end - start}, header - start, pc,
                         rule);
}

static bool is_signal_return(uint64_t return_address)
{
    uint64_t code = 0;
    return HOST_SIGNAL_RETURN_CODE && kernel_copy(&code, return_address, sizeof code) &&
           code == HOST_SIGNAL_RETURN_CODE;
}

static __attribute__((noinline)) struct frame_rule make_rule(uint64_t return_address)
{
    struct frame_rule rule;
    bool is_found = find_rule(return_address - 1, &rule);
    if ((!is_found || rule.is_signal_frame) && is_signal_return(return_address))
        return (struct frame_rule){.cfa = {HOST_SIGNAL_SLOT(HOST_DWARF_SP), FRAME_SP},
                                   .return_address = {HOST_SIGNAL_PC_SLOT, FRAME_SP},
                                   .fp = {HOST_SIGNAL_SLOT(HOST_DWARF_FP), FRAME_SP},
                                   .cfa_is_saved = true,
                                   .is_signal_frame = true};
    return is_found ? rule : (struct frame_rule){.cfa.base = FRAME_UNKNOWN};
}

static const struct frame_rule *rule_for(struct walker *walker, uint64_t return_address)
{
    struct known_rule *known = &walker->rules[(return_address * SPREAD >> 40) % WALKER_RULES];
    if (known->return_address != return_address)
        *known = (struct known_rule){return_address, make_rule(return_address)};
    return known->rule.cfa.base == FRAME_UNKNOWN ? NULL : &known->rule;
}

static __attribute__((noinline)) bool copy_word(struct walk *walk, uint64_t address,
                                                uint64_t *value)
{
    uint64_t start = address - address % sizeof walk->copy;
    if (start != walk->copy_start)
        walk->copy_start = kernel_copy(walk->copy, start, sizeof walk->copy) ? start : 0;
    *value = walk->copy[address % sizeof walk->copy / sizeof *value];
    return walk->copy_start != 0;
}

static inline bool read_word(struct walker *walker, uint64_t address, uint64_t *value)
{
    struct walk *walk = &walker->last;
    bool is_inside = address >= (uintptr_t)walk->start.record && address < walk->bounds.end;
    walk->can_be_remembered &= is_inside;
    if (address % sizeof *value || (!is_inside && !copy_word(walk, address, value))) {
        walk->can_be_remembered = false;
        return false;
    }
    if (is_inside)
        *value = *(const uint64_t *)address;
    uint64_t distance = (address - (uintptr_t)walk->start.record) / sizeof *value;
    if (distance >> CHECK_DISTANCE_BITS || walk->check_count == WALKER_MAX_CHECKS)
        walk->can_be_remembered = false;
    else
        walk->checks[walk->check_count++] =
            distance << CHECK_VALUE_BITS | (*value & UINT64_MAX >> CHECK_DISTANCE_BITS);
    return true;
}

/* Most code keeps data in fp, so a saved fp counts as read only once a rule depends on it. */
static inline bool locate(struct walker *walker, struct registers_so_far *at,
                          struct frame_place place, uint64_t *address)
{
    if (place.base == FRAME_FP) {
        if (!at->has_fp || (at->fp_source && !read_word(walker, at->fp_source, &at->fp)))
            return false;
        at->fp_source = 0;
    }
    uint64_t base = place.base == FRAME_CFA ? at->cfa : place.base == FRAME_SP ? at->sp : at->fp;
    *address = base + (uint64_t)place.offset;
    return true;
}

static inline bool step(struct walker *walker, struct registers_so_far *at, uint64_t *pc)
{
    const struct frame_rule *rule = rule_for(walker, *pc);
    if (!rule || !locate(walker, at, rule->cfa, &at->cfa) ||
        (rule->cfa_is_saved && !read_word(walker, at->cfa, &at->cfa)) ||
        (at->cfa < at->sp + !at->link_source && !rule->is_signal_frame))
        return false;
    uint64_t address = at->link_source;
    bool is_located = rule->return_address.base == FRAME_UNCHANGED
                          ? address != 0
                          : locate(walker, at, rule->return_address, &address);
    if (!is_located || !read_word(walker, address, pc) || !*pc)
        return false;
    *pc = host_unsigned_return(*pc);
    bool saves_link = HOST_SIGNAL_RETURN_CODE && rule->is_signal_frame;
    at->link_source = saves_link ? at->sp + HOST_SIGNAL_SLOT(HOST_DWARF_RETURN) : 0;
    if (rule->fp.base != FRAME_UNCHANGED) {
        at->has_fp = rule->fp.base != FRAME_UNKNOWN && locate(walker, at, rule->fp, &address);
        at->fp_source = address;
    }
    at->sp = at->cfa;
    at->is_interrupted |= rule->is_signal_frame;
    *pc += rule->is_signal_frame;
    return true;
}

/* A walk that leaves the bounds cannot be remembered, and takes system calls. So it ends there if
 * it has enough frames. Nor does the step from the outermost frame count, which leads to no code.
 */
static bool step_without_bounds(struct walker *walker, struct registers_so_far *at, uint64_t *pc)
{
    struct walk *walk = &walker->last;
    uint32_t check_count = walk->check_count;
    bool could_be_remembered = walk->can_be_remembered;
    if (step(walker, at, pc) && (rule_for(walker, *pc) || object_around(*pc - 1).range.size) &&
        (walk->can_be_remembered || walk->count < ENOUGH_CALLERS))
        return true;
    walk->check_count = check_count;
    walk->can_be_remembered = could_be_remembered;
    return false;
}

const struct walk *walker_walk(struct walker *walker, struct walk_start start,
                               struct stack_bounds bounds)
{
    struct walk *walk = &walker->last;
    walk->start = start;
    walk->bounds = bounds;
    walk->copy_start = 0;
    walk->check_count = 0;
    walk->can_be_remembered = true;
    struct registers_so_far at = {
        .sp = start.cfa, .fp_source = (uintptr_t)&start.record->caller_fp, .has_fp = true};
    uint64_t pc = 0;
    walk->count = walk->count_before_signal = 0;
    if (!read_word(walker, (uintptr_t)&start.record->return_address, &pc))
        return walk;
    pc = host_unsigned_return(pc);
    do {
        walk->callers[walk->count++] = pc;
        walk->count_before_signal += !at.is_interrupted;
    } while (walk->count < HEAP_MAX_CALLERS &&
             (bounds.is_whole ? step(walker, &at, &pc) : step_without_bounds(walker, &at, &pc)));
    return walk;
}

static uint64_t key_of(struct walk_start start)
{
    return (start.record->return_address ^ start.cfa << 20) * SPREAD >> 32;
}

static struct memo_way *set_of(struct walker *walker, uint64_t key)
{
    return walker->sets[(key >> 16) % WALKER_SETS];
}

static void forget_memos(struct walker *walker)
{
    memset(walker->sets, 0, sizeof walker->sets);
    walker->memo_words = 0;
}

void walker_remember(struct walker *walker, uint64_t label)
{
    const struct walk *walk = &walker->last;
    if (!walk->can_be_remembered)
        return;
    uint32_t words = MEMO_HEADER_WORDS + walk->check_count;
    if (walker->memo_words + words >= WALKER_MEMO_WORDS)
        forget_memos(walker);
    uint16_t at = (uint16_t)(walker->memo_words + 1);
    walker->memo_words += words;
    struct memo *memo = (struct memo *)&walker->memos[at];
    *memo = (struct memo){walk->start.record, 0, label, walk->check_count};
    for (uint32_t i = 0; i < walk->check_count; i++) {
        memo->checks[i] = walk->checks[i];
        uint64_t end =
            (uintptr_t)memo->start + ((walk->checks[i] >> CHECK_VALUE_BITS) + 1) * sizeof end;
        memo->end = end > memo->end ? end : memo->end;
    }

    uint64_t key = key_of(walk->start);
    struct memo_way *set = set_of(walker, key);
    for (unsigned way = WALKER_WAYS - 1; way > 0; way--)
        set[way] = set[way - 1];
    set[0] = (struct memo_way){(uint16_t)key, at};
}

/* In the walk's own order, so that each word is one that a new walk would read too. */
static bool still_holds(const struct memo *memo, struct stack_bounds bounds)
{
    if (memo->end > bounds.end)
        return false;
    const uint64_t *stack = (const uint64_t *)memo->start;
    for (uint64_t i = 0; i < memo->check_count; i++) {
        uint64_t check = memo->checks[i];
        if ((stack[check >> CHECK_VALUE_BITS] ^ check) << CHECK_DISTANCE_BITS)
            return false;
    }
    return true;
}

uint64_t walker_recall(struct walker *walker, struct walk_start start, struct stack_bounds bounds)
{
    uint64_t key = key_of(start);
    struct memo_way *set = set_of(walker, key);
    for (unsigned way = 0; way < WALKER_WAYS && set[way].at; way++) {
        struct memo_way found = set[way];
        const struct memo *memo = (const struct memo *)&walker->memos[found.at];
        if (found.key_bits != (uint16_t)key || memo->start != start.record ||
            !still_holds(memo, bounds))
            continue;
        if (way) {
            set[way] = set[way - 1];
            set[way - 1] = found;
        }
        return memo->label;
    }
    return 0;
}

void walker_forget(struct walker *walker)
{
    memset(walker->rules, 0, sizeof walker->rules);
    forget_memos(walker);
}
