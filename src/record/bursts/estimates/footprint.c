#include "record/bursts/estimates/footprint.h"

#include "base/number.h"
#include "base/vec.h"
#include "sample/sample.h"

#include <math.h>

#define LEAST_ADDRESSES 5
/* With no stride, fewer cannot tell a large array from a few nodes that lie far apart. */
#define LEAST_SCATTERED_ADDRESSES 32
/* A range this short is a small footprint however it is filled. */
#define SHORT_RANGE_BYTES (32 << 10)
#define LEAST_PAIRS 5
#define MANY_PAIRS 20
/* Two methods that differ by this much cannot both be roughly right. */
#define GROSS_RATIO 16
/* A gap lies between two blocks if it is this many times the median of those around it. */
#define BLOCK_GAP_RATIO 24
#define GAPS_AROUND 9
/* Addresses further apart than this say nothing of what lies between them. */
#define LONGEST_GAP_BYTES (UINT64_C(1) << 30)
/* Addresses this many strides apart have unrelated offsets, unless the access relates them. */
#define UNRELATED_STRIDES 4

struct addresses {
    VEC(uint64_t) all;
};

static void addresses_clear(struct addresses *addresses)
{
    vec_clear(&addresses->all);
}

/** How often the samples hit each line. */
struct repeats {
    double samples, lines;
    double once, twice; /* the lines with that many samples */
    double most;        /* samples in one line */
};

/* `singles` gets the addresses that are alone in their lines. */
static struct repeats count_repeats(const uint64_t *sorted, size_t count, struct addresses *singles)
{
    struct repeats repeats = {.samples = (double)count};
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && CACHE_LINE_OF(sorted[end]) == CACHE_LINE_OF(sorted[first]))
            end++;
        repeats.lines++;
        repeats.most = MAX(repeats.most, (double)(end - first));
        repeats.once += end - first == 1;
        repeats.twice += end - first == 2;
        if (end - first == 1)
            vec_push(&singles->all, sorted[first]);
    }
    return repeats;
}

/* Chao's estimator. It is right if all lines are equally likely, and else too low. */
static double bytes_by_repeats(const struct repeats *repeats)
{
    double unseen = repeats->once * (repeats->once - 1) / (2 * (repeats->twice + 1));
    return (repeats->lines + unseen) * CACHE_LINE_BYTES;
}

/* Equally likely lines have Poisson counts, so those hit once and twice foretell the samples of all
 * the others. The top of a tree has far more. */
static bool are_even(const struct repeats *repeats)
{
    double mean = 2 * repeats->twice / repeats->once;
    double foretold = repeats->once * (expm1(mean) - mean);
    return repeats->samples - repeats->once - 2 * repeats->twice <= 3 * foretold + 6 &&
           repeats->most <= 3 * mean + 8;
}

static uint64_t median_gap_around(const struct addresses *sorted, size_t gap)
{
    size_t all = sorted->all.count - 1, count = MIN(all, GAPS_AROUND);
    const uint64_t *from = sorted->all.items + MIN(gap - MIN(gap, count / 2), all - count);
    uint64_t gaps[GAPS_AROUND] = {0};
    for (size_t i = 0; i < count; i++) {
        size_t place = i;
        for (; place && gaps[place - 1] > from[i + 1] - from[i]; place--)
            gaps[place] = gaps[place - 1];
        gaps[place] = from[i + 1] - from[i];
    }
    return gaps[count / 2];
}

/** The blocks of memory over which some addresses are spread. */
struct blocks {
    double bytes;     /* 0 if not known */
    uint64_t spacing; /* divides every distance within a block */
};

static struct blocks find_blocks(const struct addresses *sorted, uint64_t step)
{
    struct blocks blocks = {0};
    size_t count = sorted->all.count;
    for (size_t i = 0; i + 1 < count; i++) {
        uint64_t gap = sorted->all.items[i + 1] - sorted->all.items[i];
        uint64_t usual = median_gap_around(sorted, i);
        bool is_inside = gap / BLOCK_GAP_RATIO <= MAX(usual, step);
        if ((is_inside ? gap : usual) > LONGEST_GAP_BYTES)
            return (struct blocks){0};
        /* Each block reaches a mean gap past its outermost address. */
        blocks.bytes += is_inside ? (double)gap : 2 * (double)usual / M_LN2;
        if (is_inside)
            blocks.spacing = common_divisor(gap, blocks.spacing);
    }
    blocks.bytes *= (double)(count + 1) / (double)(count - 1);
    return blocks;
}

/* The part of each step that is touched: one line if the walk keeps to its column, and all of it if
 * the walk moves on through the others. */
static double part_of_step(const struct addresses *sorted, uint64_t step)
{
    if (step <= CACHE_LINE_BYTES)
        return 1;
    SCOPED(addresses) shifts = {0};
    const uint64_t *items = sorted->all.items;
    for (size_t from = 0, to = 1; from + 1 < sorted->all.count; from++) {
        while (to + 1 < sorted->all.count &&
               (to <= from || (items[to] - items[from]) / UNRELATED_STRIDES < step))
            to++;
        /* Where addresses are dense, the first that is far enough has nearly the same offset. */
        size_t other = MIN(to + from % (to - from), sorted->all.count - 1);
        uint64_t shift = (items[other] - items[from]) % step;
        vec_push(&shifts.all, MIN(shift, step - shift));
    }
    if (!shifts.all.count)
        return 1;
    vec_sort_by_key(&shifts.all);
    /* Three in four pairs of points in a band are within half its width of each other. */
    uint64_t quartile = shifts.all.items[(shifts.all.count - 1) * 3 / 4];
    double part = (2 * (double)quartile + CACHE_LINE_BYTES) / (double)step;
    /* In the whole step, which wraps round, that gives 0.75 give or take the noise. */
    return quartile && part > 0.6 - 1 / sqrt((double)sorted->all.count) ? 1 : part;
}

/* Takes the memory between neighbouring addresses to be touched too. 0 if that is not safe. */
static double bytes_by_extent(const struct addresses *sorted, int64_t stride)
{
    if (sorted->all.count < LEAST_ADDRESSES)
        return 0;
    struct blocks blocks = find_blocks(sorted, magnitude(stride));
    if (stride)
        return blocks.bytes * part_of_step(sorted, magnitude(stride));
    if (sorted->all.count < LEAST_SCATTERED_ADDRESSES)
        return *vec_last(&sorted->all) - sorted->all.items[0] < SHORT_RANGE_BYTES ? blocks.bytes
                                                                                  : 0;
    return blocks.bytes * CACHE_LINE_BYTES / (double)MAX(blocks.spacing, CACHE_LINE_BYTES);
}

static double estimate_bytes(const struct repeats *repeats, const struct addresses *singles,
                             int64_t stride)
{
    double by_repeats = bytes_by_repeats(repeats), seen = repeats->lines * CACHE_LINE_BYTES;
    /* The share of samples that are alone is the chance that one more would hit a new line. */
    double unseen_share = repeats->once / repeats->samples;
    if (unseen_share <= 0.1)
        return MIN(by_repeats, 2 * seen);
    double by_extent = bytes_by_extent(singles, stride);
    /* A few repeats mean little: a stream stalls at the start of each page, and some depth of a
     * tree has about as many nodes as samples. */
    bool has_many_repeats = unseen_share < 0.3 ||
                            (unseen_share < (stride ? 0.5 : 0.75) && repeats->twice >= MANY_PAIRS);
    if (!by_extent)
        return has_many_repeats && are_even(repeats) ? by_repeats : 0;
    bool looks_sparse =
        are_even(repeats) && by_repeats * (1 + 3 / sqrt(repeats->twice + 1)) < by_extent;
    if (looks_sparse && has_many_repeats)
        return by_repeats;
    /* Then it may be a few nodes that lie far apart, or a large array with a hot part. */
    if (looks_sparse && !stride && by_extent > GROSS_RATIO * by_repeats &&
        (repeats->twice >= LEAST_PAIRS || by_repeats <= 2 * SHORT_RANGE_BYTES))
        return 0;
    /* The lines with repeats may lie among the others, or apart from them. */
    return MAX(by_extent, seen);
}

uint64_t footprint_estimate(uint64_t *addresses, size_t count, int64_t stride)
{
    if (count < LEAST_ADDRESSES)
        return 0;
    array_sort(addresses, count, sizeof *addresses, array_compare_keys);
    SCOPED(addresses) singles = {0};
    struct repeats repeats = count_repeats(addresses, count, &singles);
    return (uint64_t)llround(estimate_bytes(&repeats, &singles, stride) / CACHE_LINE_BYTES) *
           CACHE_LINE_BYTES;
}
