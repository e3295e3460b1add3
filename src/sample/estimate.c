#include "sample/estimate.h"

void estimates_clear(struct estimates *estimates)
{
    vec_clear(&estimates->all);
}

static int by_ip_and_pid(const void *left, const void *right)
{
    const struct scoped_estimate *a = left, *b = right;
    return a->ip != b->ip ? COMPARE(a->ip, b->ip) : COMPARE(a->pid, b->pid);
}

void estimates_sort(struct estimates *estimates)
{
    vec_sort(&estimates->all, by_ip_and_pid);
}

static bool is_in_scope(const struct scoped_estimate *scoped, const struct sample *sample)
{
    return scoped->pid == sample->pid && interval_has(scoped->scope[AXIS_TIME], sample->time) &&
           interval_has(scoped->scope[AXIS_THREAD], sample->tid) &&
           interval_has(scoped->scope[AXIS_ADDRESS], sample_scope_address(sample));
}

const struct estimate *estimates_find(const struct estimates *estimates,
                                      const struct sample *sample)
{
    if (sample->access.status == ACCESS_NONE)
        return NULL;
    for (size_t i = vec_count_below(&estimates->all, sample->ip);
         i < estimates->all.count && estimates->all.items[i].ip == sample->ip; i++) {
        if (is_in_scope(&estimates->all.items[i], sample))
            return &estimates->all.items[i].estimate;
    }
    return NULL;
}

const char *access_pattern_name(enum access_pattern pattern)
{
    static const char *const names[PATTERN_COUNT] = {[PATTERN_FIXED] = "fixed",
                                                     [PATTERN_SEQUENTIAL] = "sequential",
                                                     [PATTERN_STRIDED] = "strided",
                                                     [PATTERN_CHASE] = "chase",
                                                     [PATTERN_RANDOM] = "random"};
    return names[pattern];
}

const char *latency_method_name(enum latency_method method)
{
    static const char *const names[LATENCY_METHOD_COUNT] = {[LATENCY_PROGRESS] = "progress",
                                                            [LATENCY_RATIO] = "ratio",
                                                            [LATENCY_INTERVAL] = "interval"};
    return names[method];
}

const char *estimated_level_name(enum estimated_level level)
{
    static const char *const names[LEVEL_COUNT] = {
        [LEVEL_L1] = "L1 hit", [LEVEL_L1_OR_L2] = "L1 or L2 hit",   [LEVEL_L2] = "L2 hit",
        [LEVEL_L3] = "L3 hit", [LEVEL_L3_OR_RAM] = "L3 or RAM hit", [LEVEL_RAM] = "RAM hit"};
    return names[level];
}

const char *estimated_level_place(enum estimated_level level)
{
    static const char *const places[LEVEL_COUNT] = {
        [LEVEL_L1] = "L1", [LEVEL_L1_OR_L2] = "L1 or L2",   [LEVEL_L2] = "L2",
        [LEVEL_L3] = "L3", [LEVEL_L3_OR_RAM] = "L3 or RAM", [LEVEL_RAM] = "RAM"};
    return places[level];
}
