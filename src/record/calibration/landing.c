#include "record/calibration/landing.h"

#include "base/clock.h"
#include "host_stall_loop.h"
#include "record/calibration/chain.h"
#include "record/calibration/kept.h"
#include "record/events/fallback.h"
#include "record/ring.h"

#include <unistd.h>

#define KEPT_NAME "landing"
#define NOT_KNOWN UINT8_MAX
#define KEPT_ON_LOAD (UINT8_MAX - 1)
/* Past every L2, so that the loop does little but wait. */
#define CHAIN_BYTES ((size_t)4 << 20)
#define PERIOD_NS 100000
#define WANTED_SAMPLES 120
#define LEAST_SAMPLES 40
#define LOADS_BETWEEN_LOOKS 16384
#define LONGEST_NS (60 * NS_PER_MS)

static unsigned total(const unsigned *counts)
{
    unsigned sum = 0;
    for (unsigned place = 0; place < LANDING_PLACES; place++)
        sum += counts[place];
    return sum;
}

/* A busy host takes samples away, but does not move them. A few land anywhere on every CPU. */
struct landing landing_judge(const unsigned counts[LANDING_PLACES])
{
    unsigned all = total(counts), within = 0;
    if (all >= LEAST_SAMPLES && 100 * counts[LANDED_ON_LOAD] >= 70 * all)
        return (struct landing){.is_known = true, .is_new = true, .skid = -1};
    for (int skid = 0; skid <= MOST_SKID && all >= LEAST_SAMPLES; skid++) {
        within += counts[skid];
        if (100 * within >= (skid ? 85 : 70) * all)
            return (struct landing){.is_known = true, .is_new = true, .skid = skid};
    }
    return (struct landing){.is_new = true};
}

static void count_landings(struct ring *ring, struct stall_loop loop, unsigned *counts)
{
    ring_begin(ring);
    for (struct span record; ring_next(ring, &record);) {
        struct cursor in = cursor_over(record, false);
        uint32_t type = cursor_u32(&in);
        cursor_u32(&in);
        uint64_t ip = cursor_u64(&in);
        if (type == PERF_RECORD_SAMPLE && ip >= loop.start && ip < loop.end)
            counts[ip == loop.start
                       ? LANDED_ON_LOAD
                       : MIN((ip - loop.after_load) / loop.instruction_bytes, LANDED_ELSEWHERE)]++;
    }
}

static void sample_loop(unsigned *counts)
{
    SCOPED(chain) chain = {0};
    if (!chain_reserve(&chain, CHAIN_BYTES))
        return;
    chain_link(&chain, CHAIN_BYTES);
    struct perf_event_attr attr = {.type = PERF_TYPE_SOFTWARE,
                                   .size = sizeof attr,
                                   .config = PERF_COUNT_SW_CPU_CLOCK,
                                   .sample_period = PERIOD_NS,
                                   .sample_type = PERF_SAMPLE_IP,
                                   .exclude_kernel = 1};
    OWNED_FD int fd = event_open(&attr, THIS_TASK, -1, -1);
    struct ring ring = {.fd = fd};
    if (fd < 0 || !ring_map(&ring, (size_t)getpagesize()))
        return;
    void *link = chain.lines;
    struct stall_loop loop = {0};
    for (uint64_t end = clock_now_ns() + LONGEST_NS;
         total(counts) < WANTED_SAMPLES && clock_now_ns() < end &&
         host_run_stall_loop(&link, LOADS_BETWEEN_LOOKS, &loop);)
        count_landings(&ring, loop, counts);
    ring_unmap(&ring);
}

struct landing landing_find(void)
{
    SCOPED(buffer) kept = {0};
    if (kept_read(KEPT_NAME, &kept)) {
        if (kept.bytes[0] == KEPT_ON_LOAD)
            return (struct landing){.is_known = true, .skid = -1};
        bool is_known = kept.bytes[0] <= MOST_SKID;
        return (struct landing){is_known, .skid = is_known ? kept.bytes[0] : 0};
    }
    unsigned counts[LANDING_PLACES] = {0};
    sample_loop(counts);
    return landing_judge(counts);
}

void landing_keep(struct landing landing)
{
    SCOPED(buffer) kept = {0};
    uint8_t known = landing.skid < 0 ? KEPT_ON_LOAD : (uint8_t)landing.skid;
    buffer_u8(&kept, landing.is_known ? known : NOT_KNOWN);
    if (landing.is_new)
        kept_write(KEPT_NAME, &kept, landing.is_known ? KEPT_LONG_SECONDS : KEPT_BRIEFLY_SECONDS);
}
