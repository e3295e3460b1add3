#include "record/bursts/rates/counter.h"

#define LEARNING_HITS 4
/* These keep the walk along a chain to about 10 ms. */
#define MAX_COPIES 4096
#define MAX_LINKS (1 << 19)

struct copied_page {
    uint64_t key;
    const uint8_t *bytes; /* NULL if it cannot be read */
};

void counter_clear(struct counter *counter)
{
    table_clear(&counter->pages);
    arena_clear(&counter->page_bytes);
}

static bool is_chain(const struct counter *counter)
{
    return counter->plan->induction.kind == INDUCTION_CHAIN;
}

static bool read_link(struct counter *counter, uint64_t address, uint64_t *value)
{
    uint64_t offset = address % LEAST_PAGE_BYTES, start = address - offset;
    unsigned width = counter->plan->link->width;
    bool is_new = false;
    struct copied_page *page = table_insert(&counter->pages, &start, &is_new);
    if (is_new && counter->pages.count <= MAX_COPIES) {
        uint8_t *bytes = arena_allocate(&counter->page_bytes, LEAST_PAGE_BYTES, 1);
        page->bytes = burst_read(counter->target, start, bytes, LEAST_PAGE_BYTES) ? bytes : NULL;
    }
    *value = 0;
    if (!page->bytes || offset + width > LEAST_PAGE_BYTES)
        return false;
    memcpy(value, page->bytes + offset, width);
    return true;
}

static uint64_t scaled(const struct counter *counter, uint64_t link)
{
    return link * (uint64_t)counter->plan->induction.scale;
}

static struct read_value evaluate(const struct counter *counter, const struct reading *reading,
                                  const struct hit *hit)
{
    const struct arch *arch = counter->target->arch;
    struct stack_dump stack = {hit->registers.values[arch->sp], hit->stack};
    if (!hit->registers.valid)
        return (struct read_value){0};
    if (!reading->is_in_red_zone)
        return reading_evaluate(reading, &hit->registers, stack, counter->bias);
    OWNED_MEMORY uint8_t *bytes = allocate(arch->red_zone_bytes, 1);
    stack = (struct stack_dump){stack.start - arch->red_zone_bytes, {bytes, arch->red_zone_bytes}};
    return burst_read(counter->target, stack.start, bytes, stack.bytes.size)
               ? reading_evaluate(reading, &hit->registers, stack, counter->bias)
               : (struct read_value){0};
}

/* A chain's position is the address of its link. */
static struct read_value current_position(const struct counter *counter, const struct hit *hit)
{
    if (!is_chain(counter))
        return evaluate(counter, &counter->plan->current, hit);
    uint64_t address = 0;
    bool is_known = hit_address(hit, &counter->plan->link->at, counter->bias, &address);
    return (struct read_value){address, is_known ? 64 : 0};
}

struct read_value counter_position(const struct counter *counter, const struct reading *reading,
                                   const struct hit *hit)
{
    struct read_value read = evaluate(counter, reading, hit);
    if (!is_chain(counter) || !read.bits)
        return read;
    uint64_t link = extend_bytes(read.value - (uint64_t)counter->plan->induction.offset,
                                 counter->plan->link->width, false);
    return (struct read_value){counter->link_base + scaled(counter, link), 64};
}

static int64_t difference(struct read_value from, struct read_value to)
{
    return (int64_t)extend_bytes(to.value - from.value, MIN(from.bits, to.bits) / 8, true);
}

static bool run_at_reading(struct counter *counter, uint32_t hits, uint64_t timeout_ns)
{
    const struct reading *reading = &counter->plan->current;
    struct breakpoint breakpoint = {reading->address + counter->bias, hits, reading->contents,
                                    true};
    return burst_run(counter->target, &breakpoint, 1, timeout_ns);
}

/* What two hits in a row say of a counter's step or a chain's base. */
static bool learn_from_pair(struct counter *counter, const struct hit *first, uint64_t *learned)
{
    struct read_value from = current_position(counter, first);
    struct read_value to = current_position(counter, first + 1);
    uint64_t link = 0;
    if (!from.bits || !to.bits || (is_chain(counter) && !read_link(counter, from.value, &link)))
        return false;
    *learned =
        is_chain(counter) ? to.value - scaled(counter, link) : (uint64_t)difference(from, to);
    return true;
}

/* The loop may start again between two hits, so it takes two pairs that agree. */
static bool learn(struct counter *counter, uint64_t *learned)
{
    const struct burst_target *target = counter->target;
    uint64_t seen[LEARNING_HITS] = {0};
    size_t count = 0;
    for (size_t i = 1; i < MIN(target->hits.count, LEARNING_HITS); i++) {
        if (!learn_from_pair(counter, &target->hits.items[i - 1], learned))
            continue;
        for (size_t j = 0; j < count; j++) {
            if (seen[j] == *learned)
                return true;
        }
        seen[count++] = *learned;
    }
    return false;
}

bool counter_start(struct counter *counter, struct burst_target *target,
                   const struct loop_plan *plan, uint64_t bias, uint64_t timeout_ns)
{
    *counter = (struct counter){target, plan, bias, plan->induction.step,
                                .pages = TABLE_OF(struct copied_page)};
    if (!plan->current.address || counter->step)
        return plan->current.address != 0;
    uint64_t learned = 0;
    if (plan->current.is_in_red_zone || plan->is_read_further_in ||
        !run_at_reading(counter, LEARNING_HITS, timeout_ns) || !learn(counter, &learned))
        return false;
    counter->link_base = learned;
    counter->step = (int64_t)learned;
    return is_chain(counter) || counter->step;
}

bool counter_read(struct counter *counter, uint64_t timeout_ns, struct counter_state *out)
{
    if (!run_at_reading(counter, 1, timeout_ns))
        return false;
    const struct hit *hit = counter->target->hits.items;
    *out = (struct counter_state){hit->time, current_position(counter, hit)};
    if (counter->plan->current.is_in_red_zone)
        out->time = burst_now(counter->target);
    return true;
}

static int64_t walk(struct counter *counter, uint64_t from, uint64_t to, int64_t least)
{
    uint64_t at = from, link = 0;
    for (int64_t links = 0; links < MAX_LINKS; links++) {
        if (at == to && links >= least)
            return links;
        if ((at == from && links) || !read_link(counter, at, &link))
            break;
        at = counter->link_base + scaled(counter, link);
    }
    return NOT_REACHED;
}

int64_t counter_distance(struct counter *counter, struct read_value from, struct read_value to,
                         int64_t least)
{
    if (!from.bits || !to.bits)
        return NOT_REACHED;
    if (is_chain(counter))
        return walk(counter, from.value, to.value, least);
    double steps = (double)difference(from, to) / (double)counter->step;
    return steps >= (double)least && steps < (double)UINT32_MAX ? (int64_t)steps : NOT_REACHED;
}
