#include "preload/walker.h"

#include "preload/real.h"
#include "preload/shared/kernel.h"

#define SPREAD UINT64_C(0x9e3779b97f4a7c15)
#define ENOUGH_CALLERS 16
#define TABLE_REACH (UINT64_C(1) << 31)

struct walk {
    struct walker *walker;
    uint64_t start, size; /* of the stack that can be read directly */
    bool is_whole, has_left_bounds;
    uint32_t frame_count;
    struct stack_word *next; /* in `fresh` */
    uint64_t pc, sp, cfa;
    uint64_t fp_source; /* where fp is saved; 0 if that is not known */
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

static struct frame_rule make_rule(uint64_t return_address)
{
    struct frame_rule rule;
    bool can_step = find_rule(return_address - 1, &rule) &&
                    rule.return_address.base != FRAME_UNCHANGED &&
                    (HOST_WALKS_PAST_SIGNALS || !rule.is_signal_frame);
    return can_step ? rule : (struct frame_rule){.cfa.base = FRAME_UNKNOWN};
}

static void forget_rules(struct walker *walker)
{
    memset(walker->rule_buckets, 0, sizeof walker->rule_buckets);
    walker->rule_count = 0;
}

static __attribute__((noinline)) const struct frame_rule *
add_rule(struct walker *walker, uint16_t *bucket, uint64_t return_address)
{
    if (walker->rule_count + 1 == WALKER_RULES)
        forget_rules(walker);
    struct known_rule *known = &walker->rules[++walker->rule_count];
    *known = (struct known_rule){return_address, make_rule(return_address), *bucket};
    *bucket = walker->rule_count;
    return &known->rule;
}

/* Valid until the next call. */
static inline const struct frame_rule *rule_for(struct walker *walker, uint64_t return_address)
{
    uint16_t *bucket = &walker->rule_buckets[(return_address * SPREAD >> 40) % WALKER_RULE_BUCKETS];
    for (uint32_t at = *bucket; at; at = walker->rules[at].next) {
        if (walker->rules[at].return_address == return_address)
            return &walker->rules[at].rule;
    }
    return add_rule(walker, bucket, return_address);
}

static __attribute__((cold, noinline)) const uint64_t *copy_word(struct walker *walker,
                                                                 uint64_t address)
{
    uint64_t start = address - address % sizeof walker->copy;
    if (start != walker->copy_start)
        walker->copy_start = kernel_copy(walker->copy, start, sizeof walker->copy) ? start : 0;
    return walker->copy_start ? &walker->copy[(address - start) / sizeof(uint64_t)] : NULL;
}

/* To leave the bounds takes system calls, so a walk ends there if it has enough frames. */
static inline bool read_word(struct walk *walk, uint64_t address, uint64_t *value)
{
    const uint64_t *word = (const uint64_t *)address;
    if (address % sizeof *word)
        return false;
    if (address - walk->start >= walk->size) {
        if (!walk->has_left_bounds)
            walk->walker->copy_start = 0;
        walk->has_left_bounds = true;
        if (!walk->is_whole && walk->frame_count >= ENOUGH_CALLERS)
            return false;
        word = copy_word(walk->walker, address);
        if (!word)
            return false;
    }
    *value = *word;
    *walk->next++ = (struct stack_word){.address = address, .value = *value};
    return true;
}

/* Most code keeps data in fp, so a saved fp is read only where a rule depends on it. */
static inline bool locate(struct walk *walk, struct frame_place place, uint64_t *address)
{
    uint64_t base = place.base == FRAME_CFA ? walk->cfa : walk->sp;
    if (place.base == FRAME_FP && (!walk->fp_source || !read_word(walk, walk->fp_source, &base)))
        return false;
    *address = base + (uint64_t)place.offset;
    return true;
}

/* The word that was read last holds the pc. */
static inline void enter_frame(struct walk *walk, bool is_interrupted)
{
    struct stack_word *word = walk->next - 1;
    word->role = is_interrupted ? WORD_INTERRUPTED_PC : WORD_RETURN_ADDRESS;
    word->sp = is_interrupted ? 0 : walk->sp;
    word->fp_source = walk->fp_source;
    walk->pc = host_unsigned_return(word->value) + is_interrupted;
    walk->frame_count++;
}

static inline bool step(struct walk *walk)
{
    const struct frame_rule *rule = rule_for(walk->walker, walk->pc);
    if (rule->cfa.base == FRAME_UNKNOWN || !locate(walk, rule->cfa, &walk->cfa) ||
        (rule->cfa_is_saved && !read_word(walk, walk->cfa, &walk->cfa)) ||
        (walk->cfa <= walk->sp && !rule->is_signal_frame))
        return false;
    uint64_t address = 0, fp_source = walk->fp_source, pc = 0;
    if (rule->fp.base != FRAME_UNCHANGED &&
        (rule->fp.base == FRAME_UNKNOWN || !locate(walk, rule->fp, &fp_source)))
        fp_source = 0;
    if (!locate(walk, rule->return_address, &address) || !read_word(walk, address, &pc) || !pc)
        return false;
    walk->fp_source = fp_source;
    walk->sp = walk->cfa;
    enter_frame(walk, rule->is_signal_frame);
    return true;
}

static bool is_code(struct walker *walker, uint64_t return_address)
{
    return rule_for(walker, return_address)->cfa.base != FRAME_UNKNOWN ||
           object_around(return_address - 1).range.size;
}

/* On a stack of unknown end, the step from the outermost frame leads to no code. If that step has
 * left the bounds it does not count, or the walk could never be remembered. */
static inline bool step_to_code(struct walk *walk)
{
    struct stack_word *next = walk->next;
    bool has_stepped = step(walk);
    if (walk->is_whole || (has_stepped && is_code(walk->walker, walk->pc)))
        return has_stepped;
    if (has_stepped)
        walk->next[-1] =
            (struct stack_word){.address = walk->next[-1].address, .value = walk->next[-1].value};
    if (walk->has_left_bounds)
        walk->next = next;
    return false;
}

/* Whether the walk would go on as the last one did from its word at *index, which moves outward
 * past those where it cannot. It reads in the walk's own order, so only what that would read. */
static inline bool joins_last(const struct walk *walk, uint32_t *index)
{
    const struct walker *walker = walk->walker;
    const struct stack_word *word = walk->next - 1, *last = walker->last;
    uint32_t at = *index;
    while (at && last[at].sp < word->sp)
        at--;
    *index = at;
    if (!word->sp || last[at].sp != word->sp || last[at].address != word->address ||
        last[at].value != word->value || last[at].fp_source != word->fp_source)
        return false;
    uint32_t depth = last[at].depth + walk->frame_count - 1;
    if (depth < walker->least_depth || depth > HEAP_MAX_DEPTH ||
        at + (uint32_t)(word - walker->fresh) > WALKER_WORDS)
        return false;
    while (--at && last[at].address - walk->start < walk->size &&
           *(const uint64_t *)last[at].address == last[at].value)
        continue;
    if (at)
        *index = at - 1;
    return !at;
}

/* Puts the fresh words up to `end` in place of those after `index`. */
static inline struct walked_stack replace_words(struct walker *walker, uint32_t index,
                                                const struct stack_word *end)
{
    struct stack_word *word = &walker->last[index];
    struct walked_stack stack = {.kept = word->depth,
                                 .callers = walker->callers,
                                 .words = walker->last + 1,
                                 .is_nested = word->is_nested};
    while (end-- > walker->fresh) {
        *++word = *end;
        bool is_interrupted = end->role == WORD_INTERRUPTED_PC;
        uint64_t caller = host_unsigned_return(end->value) + is_interrupted;
        if (end->role != WORD_OTHER && code_range_holds(real.shim, caller))
            stack.is_nested = true;
        else if (end->role != WORD_OTHER)
            walker->callers[stack.added++] = caller;
        stack.is_nested &= !is_interrupted;
        word->depth = (uint8_t)(stack.kept + stack.added);
        word->is_nested = stack.is_nested;
    }
    stack.word_count = walker->last_count = (uint32_t)(word - walker->last);
    return stack;
}

struct walked_stack walker_walk(struct walker *walker, struct walk_start start,
                                struct stack_bounds bounds)
{
    struct walk walk = {.walker = walker,
                        .start = (uintptr_t)start.record,
                        .size = bounds.end - (uintptr_t)start.record,
                        .is_whole = bounds.is_whole,
                        .next = walker->fresh,
                        .sp = start.cfa,
                        .fp_source = (uintptr_t)&start.record->caller_fp};
    *walk.next++ = (struct stack_word){.address = (uintptr_t)&start.record->return_address,
                                       .value = start.record->return_address};
    enter_frame(&walk, false);
    uint32_t index = walker->last_count;
    do {
        if (joins_last(&walk, &index))
            return replace_words(walker, index, walk.next - 1);
    } while (walk.frame_count < WALKER_FRAMES && step_to_code(&walk));
    bool is_cut = walk.has_left_bounds && walk.frame_count >= ENOUGH_CALLERS;
    walker->least_depth = walk.frame_count == WALKER_FRAMES ? HEAP_MAX_CALLERS
                          : is_cut                          ? ENOUGH_CALLERS
                                                            : 0;
    return replace_words(walker, 0, walk.next);
}

void walker_forget(struct walker *walker)
{
    forget_rules(walker);
    walker->last_count = 0;
}
