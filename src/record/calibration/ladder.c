#include "record/calibration/ladder.h"

#include "base/clock.h"
#include "base/file.h"
#include "perfdata/trailer.h"
#include "record/calibration/chain.h"
#include "record/calibration/kept.h"

#include <sched.h>

#define KEPT_NAME "ladder"
#define LEAST_BYTES ((size_t)8 << 10)
#define MOST_BYTES ((size_t)64 << 20)
/* Whatever disturbs a trial makes it slower, so each figure is the best of many short ones. */
#define TRIAL_LOADS 2048
#define LEAST_TRIALS 6
#define RUNG_NS (2 * NS_PER_MS)
/* A stream needs this long to reach its speed. */
#define STREAM_TRIAL_LINES ((size_t)16384)
#define MOST_CACHE_ENTRIES 8

static void read_cache_sizes(struct ladder *ladder)
{
    int cpu = MAX(sched_getcpu(), 0);
    for (unsigned index = 0; index < MOST_CACHE_ENTRIES; index++) {
        OWNED_MEMORY char *folder =
            string_format("/sys/devices/system/cpu/cpu%d/cache/index%u", cpu, index);
        OWNED_MEMORY char *type_path = string_format("%s/type", folder);
        OWNED_MEMORY char *level_path = string_format("%s/level", folder);
        OWNED_MEMORY char *size_path = string_format("%s/size", folder);
        OWNED_MEMORY char *type = file_first_line(type_path);
        OWNED_MEMORY char *kilobytes = file_first_line(size_path);
        long level = file_number(level_path, 0);
        if (type && kilobytes && strcmp(type, "Instruction") != 0 && level >= 1 &&
            level <= CACHE_LEVELS)
            ladder->cache_bytes[level - 1] = strtoull(kilobytes, NULL, 10) << 10;
    }
}

/** Where the loops stand, so that each trial goes on from the last. */
struct walk {
    const char *lines;
    size_t bytes, offset;
    void *volatile link;
};

/* Both loops are unrolled, so that they time the loads even if they are not optimised. */

UNINSTRUMENTED static size_t chase(struct walk *walk)
{
    void *link = walk->link;
    for (unsigned i = 0; i < TRIAL_LOADS; i += 8)
        link = ********(void *********)link;
    walk->link = link;
    return TRIAL_LOADS;
}

UNINSTRUMENTED static size_t stream(struct walk *walk)
{
    const size_t step = CACHE_LINE_BYTES, mask = walk->bytes - 1;
    const char *lines = walk->lines;
    size_t end = walk->offset + STREAM_TRIAL_LINES * step;
    for (size_t offset = walk->offset; offset < end; offset += 4 * step) {
        const volatile char *line = lines + (offset & mask);
        (void)line[0], (void)line[step], (void)line[2 * step], (void)line[3 * step];
    }
    walk->offset = end;
    return STREAM_TRIAL_LINES;
}

static double best_ns_per_load(size_t (*trial)(struct walk *), struct walk *walk)
{
    double best = 0;
    uint64_t now = clock_now_ns(), end = now + RUNG_NS;
    for (unsigned count = 0; count < LEAST_TRIALS || now < end; count++) {
        uint64_t start = now;
        size_t loads = trial(walk);
        now = clock_now_ns();
        double each = (double)(now - start) / (double)loads;
        best = count ? MIN(best, each) : each;
    }
    return best;
}

static struct rung measure_rung(struct chain *chain, size_t bytes)
{
    chain_link(chain, bytes);
    struct walk walk = {chain->lines, bytes, .link = chain->lines};
    /* The lines that were linked last are still near, so the stream first goes over them all. */
    struct rung rung = {bytes, .latency_ns = best_ns_per_load(chase, &walk)};
    while (walk.offset < bytes)
        stream(&walk);
    rung.stream_ns = best_ns_per_load(stream, &walk);
    return rung;
}

static bool has_levelled_off_in_ram(const struct ladder *ladder)
{
    if (ladder->rung_count < 2)
        return false;
    const struct rung *top = &ladder->rungs[ladder->rung_count - 1];
    return top[-1].latency_ns > QUICKEST_RAM_NS && top->latency_ns < 1.25 * top[-1].latency_ns &&
           top->bytes >= MOST_BYTES / 4;
}

static void measure(struct ladder *ladder)
{
    SCOPED(chain) chain = {0};
    if (!chain_reserve(&chain, MOST_BYTES))
        return;
    read_cache_sizes(ladder);
    for (size_t bytes = LEAST_BYTES; bytes <= MOST_BYTES && !has_levelled_off_in_ram(ladder);
         bytes *= 2) {
        struct rung rung = measure_rung(&chain, bytes);
        /* A coarse clock cannot time a trial. */
        if (rung.latency_ns <= 0 || rung.stream_ns <= 0) {
            ladder->rung_count = 0;
            return;
        }
        ladder->rungs[ladder->rung_count++] = rung;
    }
}

static bool climbs(const struct ladder *ladder)
{
    for (unsigned i = 1; i < ladder->rung_count; i++) {
        if (ladder->rungs[i].latency_ns < 0.8 * ladder->rungs[i - 1].latency_ns)
            return false;
    }
    return true;
}

void ladder_add(struct recording *recording, bool may_keep)
{
    if (!recording->estimates.all.count)
        return;
    SCOPED(buffer) kept = {0};
    if (kept_read(KEPT_NAME, &kept)) {
        struct cursor in = cursor_over((struct span){kept.bytes, kept.size}, false);
        trailer_decode_ladder(recording, &in);
    }
    if (recording->ladder.rung_count)
        return;
    uint64_t start = clock_now_ns(), cpu_start = clock_thread_cpu_ns();
    measure(&recording->ladder);
    bool had_the_cpu = 5 * (clock_thread_cpu_ns() - cpu_start) > 4 * (clock_now_ns() - start);
    kept.size = 0;
    if (may_keep && trailer_encode_ladder(recording, &kept))
        kept_write(KEPT_NAME, &kept,
                   had_the_cpu && climbs(&recording->ladder) ? KEPT_LONG_SECONDS
                                                             : KEPT_BRIEFLY_SECONDS);
}
