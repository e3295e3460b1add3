/* The PMUs that sysfs lists. SYSFS_PATH stands in for /sys. Names match in any letter case. */
#pragma once

#include "base/cpu_list.h"
#include "base/spelling.h"
#include "sample/perf_abi.h"

#include <stdint.h>

#define HIGHEST_PRECISION 3

struct pmu {
    char *name, *path;
    char *generation; /* the kernel's name for an Intel core, such as "skylake"; or "" */
    uint32_t type;
    unsigned max_precision;
    uint64_t least_period; /* 0 unless it lists one */
    struct cpu_list cpus;  /* empty unless it lists those that it serves */
    bool is_core;
    bool is_absent; /* stands for the core PMU of a machine that has none */
};

struct pmus {
    VEC(struct pmu) all; /* a hybrid's performance cores come before its others */
};

enum setting_result {
    SETTING_DONE,
    SETTING_UNKNOWN,
    SETTING_TOO_LARGE,
};

const char *sysfs_root(void);

/** Always gives a core PMU, so that events can be encoded on any machine. */
void pmus_read(struct pmus *pmus);
void pmus_clear(struct pmus *pmus);
/** NULL if there is none of that name. */
const struct pmu *pmus_find(const struct pmus *pmus, const char *name);
const struct pmu *pmus_first_core(const struct pmus *pmus);

/** Whether it serves one of the two kinds of core of an Intel CPU. */
bool pmu_is_hybrid(const struct pmu *pmu);
bool pmu_has_field(const struct pmu *pmu, const char *name);
/** Replaces the bits of the attr's configs that the PMU's format gives the field. config, config1
 *  and config2 are fields too, and the only ones if `pmu` is NULL. */
enum setting_result pmu_set_field(const struct pmu *pmu, const char *name, uint64_t value,
                                  struct perf_event_attr *attr);
/** What the attr holds in a field of at most 64 bits; 0 if there is no such field. */
uint64_t pmu_field(const struct pmu *pmu, const char *name, const struct perf_event_attr *attr);
/** Sets the fields of an event that the PMU defines; false if there is none of that name. */
bool pmu_set_event(const struct pmu *pmu, const char *name, struct perf_event_attr *attr);
bool pmu_has_event(const struct pmu *pmu, const char *name);
/** Whether the attr's config is that of the PMU's event. */
bool pmu_is_event(const struct pmu *pmu, const char *name, const struct perf_event_attr *attr);

void pmu_offer_events(const struct pmu *pmu, struct spelling *spelling);
void pmu_offer_fields(const struct pmu *pmu, struct spelling *spelling);
