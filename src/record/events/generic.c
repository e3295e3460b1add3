#include "record/events/generic.h"

#include "base/vec.h"

#include <strings.h>

#define HARDWARE(name) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##name
#define SOFTWARE(name) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##name
#define CACHE_ACCESS(op, result)                                                                   \
    (PERF_COUNT_HW_CACHE_OP_##op << 8 | PERF_COUNT_HW_CACHE_RESULT_##result << 16)

static const struct {
    const char *name;
    uint32_t type, config;
} events[] = {
    {"cycles", HARDWARE(CPU_CYCLES)},
    {"cpu-cycles", HARDWARE(CPU_CYCLES)},
    {"instructions", HARDWARE(INSTRUCTIONS)},
    {"cache-references", HARDWARE(CACHE_REFERENCES)},
    {"cache-misses", HARDWARE(CACHE_MISSES)},
    {"branches", HARDWARE(BRANCH_INSTRUCTIONS)},
    {"branch-instructions", HARDWARE(BRANCH_INSTRUCTIONS)},
    {"branch-misses", HARDWARE(BRANCH_MISSES)},
    {"bus-cycles", HARDWARE(BUS_CYCLES)},
    {"stalled-cycles-frontend", HARDWARE(STALLED_CYCLES_FRONTEND)},
    {"idle-cycles-frontend", HARDWARE(STALLED_CYCLES_FRONTEND)},
    {"stalled-cycles-backend", HARDWARE(STALLED_CYCLES_BACKEND)},
    {"idle-cycles-backend", HARDWARE(STALLED_CYCLES_BACKEND)},
    {"ref-cycles", HARDWARE(REF_CPU_CYCLES)},
    {"cpu-clock", SOFTWARE(CPU_CLOCK)},
    {"task-clock", SOFTWARE(TASK_CLOCK)},
    {"page-faults", SOFTWARE(PAGE_FAULTS)},
    {"faults", SOFTWARE(PAGE_FAULTS)},
    {"minor-faults", SOFTWARE(PAGE_FAULTS_MIN)},
    {"major-faults", SOFTWARE(PAGE_FAULTS_MAJ)},
    {"context-switches", SOFTWARE(CONTEXT_SWITCHES)},
    {"cs", SOFTWARE(CONTEXT_SWITCHES)},
    {"cpu-migrations", SOFTWARE(CPU_MIGRATIONS)},
    {"migrations", SOFTWARE(CPU_MIGRATIONS)},
    {"alignment-faults", SOFTWARE(ALIGNMENT_FAULTS)},
    {"emulation-faults", SOFTWARE(EMULATION_FAULTS)},
    {"cgroup-switches", SOFTWARE(CGROUP_SWITCHES)},
    {"dummy", SOFTWARE(DUMMY)},
};

static const char *const caches[] = {
    [PERF_COUNT_HW_CACHE_L1D] = "L1-dcache", [PERF_COUNT_HW_CACHE_L1I] = "L1-icache",
    [PERF_COUNT_HW_CACHE_LL] = "LLC",        [PERF_COUNT_HW_CACHE_DTLB] = "dTLB",
    [PERF_COUNT_HW_CACHE_ITLB] = "iTLB",     [PERF_COUNT_HW_CACHE_BPU] = "branch",
    [PERF_COUNT_HW_CACHE_NODE] = "node",
};

static const struct {
    const char *name;
    uint32_t config;
} cache_accesses[] = {
    {"loads", CACHE_ACCESS(READ, ACCESS)},
    {"load-misses", CACHE_ACCESS(READ, MISS)},
    {"stores", CACHE_ACCESS(WRITE, ACCESS)},
    {"store-misses", CACHE_ACCESS(WRITE, MISS)},
    {"prefetches", CACHE_ACCESS(PREFETCH, ACCESS)},
    {"prefetch-misses", CACHE_ACCESS(PREFETCH, MISS)},
    {"misses", CACHE_ACCESS(READ, MISS)},
};

#define EVENT_COUNT (COUNT_OF(events) + COUNT_OF(caches) * COUNT_OF(cache_accesses))

/* Gives the name, which the caller frees. */
static char *event_at(size_t index, struct perf_event_attr *attr)
{
    if (index < COUNT_OF(events)) {
        attr->type = events[index].type;
        attr->config = events[index].config;
        return string_copy(events[index].name);
    }
    index -= COUNT_OF(events);
    size_t cache = index / COUNT_OF(cache_accesses), access = index % COUNT_OF(cache_accesses);
    attr->type = PERF_TYPE_HW_CACHE;
    attr->config = cache | cache_accesses[access].config;
    return string_format("%s-%s", caches[cache], cache_accesses[access].name);
}

bool generic_event_encode(const char *name, struct perf_event_attr *attr)
{
    for (size_t i = 0; i < EVENT_COUNT; i++) {
        struct perf_event_attr candidate = *attr;
        OWNED_MEMORY char *own_name = event_at(i, &candidate);
        if (strcasecmp(name, own_name) == 0) {
            *attr = candidate;
            return true;
        }
    }
    return false;
}

void generic_events_offer(struct spelling *spelling)
{
    for (size_t i = 0; i < EVENT_COUNT; i++) {
        OWNED_MEMORY char *name = event_at(i, &(struct perf_event_attr){0});
        spelling_offer(spelling, name);
    }
}
