#include "record/bursts/pattern.h"

#define FEWEST_STEPS 6
#define MAX_ADDRESSES 64
/* A loop that starts again, or wraps, takes an odd step. */
#define REGULAR_SHARE 0.6
#define FIXED_SHARE 0.9
#define RANDOM_SHARE 0.3
/* How far a node's link may be from the member that is accessed. */
#define NODE_WORDS ((size_t)16)

struct steps {
    size_t count, zero, forward, backward; /* the last two skip no cache line */
    int64_t commonest;                     /* other than 0 */
    size_t commonest_count;
};

static struct steps steps_between(const uint64_t *addresses, size_t count)
{
    struct steps steps = {.count = count - 1};
    for (size_t i = 1; i < count; i++) {
        uint64_t step = addresses[i] - addresses[i - 1];
        steps.zero += !step;
        steps.forward += step && step <= CACHE_LINE_BYTES;
        steps.backward += step && -step <= CACHE_LINE_BYTES;
        size_t equal = 0;
        for (size_t j = i; j < count && step; j++)
            equal += addresses[j] - addresses[j - 1] == step;
        if (equal > steps.commonest_count) {
            steps.commonest = (int64_t)step;
            steps.commonest_count = equal;
        }
    }
    return steps;
}

static size_t count_lines(const uint64_t *addresses, size_t count)
{
    size_t lines = 0;
    for (size_t i = 0; i < count; i++) {
        size_t first = 0;
        while (CACHE_LINE_OF(addresses[first]) != CACHE_LINE_OF(addresses[i]))
            first++;
        lines += first == i;
    }
    return lines;
}

static bool is_within_line(int64_t step)
{
    return step >= -(int64_t)CACHE_LINE_BYTES && step <= (int64_t)CACHE_LINE_BYTES;
}

struct seen_pattern pattern_of_addresses(const uint64_t *addresses, size_t count)
{
    struct seen_pattern seen = {0};
    memcpy(seen.addresses, addresses, MIN(count, PATTERN_HITS) * sizeof *addresses);
    if (count <= FEWEST_STEPS)
        return seen;
    struct steps steps = steps_between(addresses, count);
    bool is_small = is_within_line(steps.commonest);
    size_t small = steps.commonest > 0 ? steps.forward : steps.backward;
    /* An index that is divided stays for a while at each element. */
    double even = (double)(is_small ? small : steps.commonest_count);
    double moves = (double)(steps.count - steps.zero);
    if ((double)steps.zero >= FIXED_SHARE * (double)steps.count) {
        seen.pattern = PATTERN_FIXED;
    } else if (even >= REGULAR_SHARE * moves && steps.commonest_count > 2) {
        seen.pattern = is_small ? PATTERN_SEQUENTIAL : PATTERN_STRIDED;
        seen.stride = steps.commonest;
    } else if (even <= RANDOM_SHARE * moves && 2 * count_lines(addresses, count) > count) {
        seen.pattern = PATTERN_RANDOM;
    }
    return seen;
}

static size_t count_nodes_with(uint64_t (*offsets)[2 * NODE_WORDS], size_t count, uint64_t offset)
{
    size_t found = 0;
    for (size_t i = 0; i < count; i++) {
        size_t word = 0;
        while (word < 2 * NODE_WORDS && offsets[i][word] != offset)
            word++;
        found += word < 2 * NODE_WORDS;
    }
    return found;
}

/* Whether most addresses are at one offset from a pointer that lies near the address before. This
 * finds the chases that the code hides, by going through a call or a global. */
static bool follows_pointers(struct burst_target *target, const uint64_t *addresses, size_t count)
{
    uint64_t offsets[PATTERN_HITS][2 * NODE_WORDS];
    size_t nodes = MIN(count - 1, PATTERN_HITS);
    for (size_t i = 0; i < nodes; i++) {
        uint64_t start = addresses[i] - addresses[i] % WORD_BYTES - sizeof offsets[i] / 2;
        if (!burst_read(target, start, offsets[i], sizeof offsets[i]))
            memset(offsets[i], 0, sizeof offsets[i]);
        for (size_t word = 0; word < 2 * NODE_WORDS; word++)
            offsets[i][word] = addresses[i + 1] - offsets[i][word];
    }
    for (size_t i = 0; i < nodes / 2; i++) {
        for (size_t word = 0; word < 2 * NODE_WORDS; word++) {
            uint64_t offset = offsets[i][word];
            if (offset + sizeof offsets[i] / 2 < sizeof offsets[i] &&
                (double)count_nodes_with(offsets, nodes, offset) >= REGULAR_SHARE * (double)nodes)
                return true;
        }
    }
    return false;
}

struct seen_pattern pattern_of_hits(struct burst_target *target, const struct loaded_access *access)
{
    const struct instruction *instruction =
        &access->flow->graph->instructions.items[access->instruction];
    const struct address_form *form = &instruction->accesses[0].at;
    uint64_t addresses[MAX_ADDRESSES];
    size_t count = 0;
    VEC_FOR(hit, &target->hits) {
        if (hit->registers.values[target->arch->pc] == instruction->address + access->bias &&
            count < MAX_ADDRESSES)
            count += hit_address(hit, form, access->bias, &addresses[count]);
    }
    struct seen_pattern seen = pattern_of_addresses(addresses, count);
    /* What a program prefetches may be any number, and must not reach the recording. */
    if (form->is_thread_relative || instruction->purpose == PURPOSE_PREFETCH)
        memset(seen.addresses, 0, sizeof seen.addresses);
    if (seen.pattern == PATTERN_STRIDED) {
        uint64_t stride = seen.stride < 0 ? -(uint64_t)seen.stride : (uint64_t)seen.stride;
        if (address_longest_step(access->flow, access->instruction, 0, stride) <= CACHE_LINE_BYTES)
            seen.pattern = PATTERN_SEQUENTIAL;
    } else if (count > FEWEST_STEPS && seen.pattern != PATTERN_FIXED && !seen.stride &&
               (address_is_chased(access->flow, access->loops, access->instruction, 0) ||
                (seen.pattern == PATTERN_RANDOM && follows_pointers(target, addresses, count)))) {
        seen.pattern = PATTERN_CHASE;
    }
    return seen;
}
