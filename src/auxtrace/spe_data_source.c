#include "auxtrace/spe_data_source.h"

#include "base/memory.h"
#include "sample/perf_abi.h"

/* Bits of the events packet. */
#define L1_ACCESS (1U << 2)
#define L1_REFILL (1U << 3)
#define TLB_ACCESS (1U << 4)
#define TLB_WALK (1U << 5)
#define LAST_LEVEL_ACCESS (1U << 8)
#define LAST_LEVEL_MISS (1U << 9)
#define REMOTE_ACCESS (1U << 10)
#define L2_ACCESS (1U << 19)
#define L2_MISS (1U << 20)
#define SNOOPED_MODIFIED (1U << 21 | 1U << 23)

/* A level is given twice: as a flag, and as a number. */
#define LEVEL(flag, number) (PERF_MEM_S(LVL, flag) | PERF_MEM_S(LVLNUM, number))
#define HIT PERF_MEM_S(LVL, HIT)
#define REMOTE PERF_MEM_S(REMOTE, REMOTE)
#define NO_SNOOP PERF_MEM_S(SNOOP, NONE)
#define HITM PERF_MEM_S(SNOOP, HITM)
/* Old kernel headers lack these. */
#define PEER (UINT64_C(1) << 39)
#define LEVEL_IO (PERF_MEM_S(LVL, IO) | UINT64_C(10) << PERF_MEM_LVLNUM_SHIFT)

#define FROM_L1 (LEVEL(L1, L1) | HIT | NO_SNOOP)
#define FROM_L2 (LEVEL(L2, L2) | HIT | NO_SNOOP)
#define FROM_OTHER_CORE (LEVEL(L2, L2) | HIT | PEER)
#define FROM_CLUSTER (LEVEL(L3, L3) | HIT | PEER)
#define FROM_SYSTEM_CACHE (LEVEL(L3, L3) | HIT | PERF_MEM_S(SNOOP, HIT))
#define FROM_OTHER_CHIP (LEVEL(NA, NA) | REMOTE | PEER)
#define FROM_REMOTE_CACHE (LEVEL(REM_CCE2, ANY_CACHE) | REMOTE | PEER)
#define FROM_RAM (LEVEL(LOC_RAM, RAM) | HIT | NO_SNOOP)

#define SOURCES 19
/* By the number in the data source packet; 0 for one that has no known meaning. */
static const uint64_t arm_sources[SOURCES] = {[0] = FROM_L1,
                                              [8] = FROM_L2,
                                              [9] = FROM_OTHER_CORE,
                                              [10] = FROM_CLUSTER,
                                              [11] = FROM_SYSTEM_CACHE,
                                              [12] = FROM_CLUSTER,
                                              [13] = FROM_OTHER_CHIP,
                                              [14] = FROM_RAM};
static const uint64_t ampere_sources[SOURCES] = {
    [0] = FROM_OTHER_CORE, [3] = FROM_SYSTEM_CACHE, [5] = FROM_OTHER_CHIP,
    [7] = FROM_RAM,        [8] = FROM_L1,           [9] = FROM_L2};
static const uint64_t hisilicon_sources[SOURCES] = {[0] = FROM_OTHER_CORE,
                                                    [1] = FROM_OTHER_CORE | HITM,
                                                    [2] = FROM_SYSTEM_CACHE,
                                                    [3] = LEVEL(L3, L3) | HIT | HITM,
                                                    [4] = FROM_CLUSTER,
                                                    [5] = FROM_CLUSTER | HITM,
                                                    [6] = FROM_REMOTE_CACHE,
                                                    [7] = FROM_REMOTE_CACHE | HITM,
                                                    [8] = FROM_RAM,
                                                    [9] = LEVEL(REM_RAM1, RAM) | HIT | REMOTE,
                                                    [13] = LEVEL_IO | HIT | NO_SNOOP,
                                                    [16] = FROM_L2,
                                                    [17] = LEVEL(L2, L2) | HIT | HITM,
                                                    [18] = FROM_L1};

#define CORE(implementer, part) ((implementer) << 12 | (part))

/* NULL for an unknown core. */
static const uint64_t *sources_of(uint64_t midr)
{
    switch (CORE(midr >> 24 & 0xff, midr >> 4 & 0xfff)) {
    case CORE(0x41, 0xd0c): /* Neoverse N1 */
    case CORE(0x41, 0xd49): /* N2 */
    case CORE(0x41, 0xd40): /* V1 */
    case CORE(0x41, 0xd4f): /* V2 */
    case CORE(0x41, 0xd84): /* V3 */
    case CORE(0x41, 0xd4b): /* Cortex-A78C */
    case CORE(0x41, 0xd4d): /* A715 */
    case CORE(0x41, 0xd81): /* A720 */
    case CORE(0x41, 0xd89): /* A720AE */
    case CORE(0x41, 0xd87): /* A725 */
    case CORE(0x41, 0xd44): /* X1 */
    case CORE(0x41, 0xd4c): /* X1C */
    case CORE(0x41, 0xd4e): /* X3 */
    case CORE(0x41, 0xd82): /* X4 */
    case CORE(0x41, 0xd85): /* X925 */
    case CORE(0x4e, 0x010): /* NVIDIA Olympus */
    case CORE(0x6d, 0xd49): /* Azure Cobalt 100, which is an N2 */
        return arm_sources;
    case CORE(0xc0, 0xac3):
    case CORE(0xc0, 0xac4): /* AmpereOne */
        return ampere_sources;
    case CORE(0x48, 0xd06): /* HIP12 */
        return hisilicon_sources;
    default:
        return NULL;
    }
}

bool spe_cores_agree(uint64_t midr, uint64_t other)
{
    return sources_of(midr) == sources_of(other);
}

/* The farthest cache that the access is said to have reached. */
static uint64_t level_by_events(uint64_t events)
{
    static const struct {
        uint64_t access, miss, level;
    } caches[] = {{LAST_LEVEL_ACCESS, LAST_LEVEL_MISS, LEVEL(L3, L3)},
                  {L2_ACCESS, L2_MISS, LEVEL(L2, L2)},
                  {L1_ACCESS, L1_REFILL, LEVEL(L1, L1)}};
    for (size_t i = 0; i < COUNT_OF(caches); i++) {
        if (events & (caches[i].access | caches[i].miss))
            return caches[i].level | (events & caches[i].miss ? PERF_MEM_S(LVL, MISS) : HIT);
    }
    return LEVEL(NA, NA);
}

static uint64_t level_and_snoop(const struct spe_access *access, uint64_t midr)
{
    const uint64_t *sources = sources_of(midr);
    if (sources && access->is_store)
        return LEVEL(NA, NA) | PERF_MEM_S(SNOOP, NA);
    if (sources && access->has_source && access->source < SOURCES && sources[access->source])
        return sources[access->source];
    return level_by_events(access->events) | (access->events & REMOTE_ACCESS ? REMOTE : 0);
}

uint64_t spe_data_source(const struct spe_access *access, uint64_t midr)
{
    uint64_t word = level_and_snoop(access, midr), events = access->events;
    word |= access->is_store ? PERF_MEM_S(OP, STORE) : PERF_MEM_S(OP, LOAD);
    if ((events & SNOOPED_MODIFIED) == SNOOPED_MODIFIED)
        word = (word & ~(PERF_MEM_S(SNOOP, NA) | NO_SNOOP | PERF_MEM_S(SNOOP, HIT))) | HITM;
    if (access->is_atomic)
        word |= PERF_MEM_S(LOCK, LOCKED);
    /* In perf's terms, so that these agree with the samples that it makes. */
    if (events & (TLB_ACCESS | TLB_WALK))
        word |= PERF_MEM_S(TLB, WK) |
                (events & TLB_WALK ? PERF_MEM_S(TLB, MISS) : PERF_MEM_S(TLB, HIT));
    return word;
}
