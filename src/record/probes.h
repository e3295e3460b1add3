/* A plan, opened: one descriptor for each event and CPU, and the rings that they write to. */
#pragma once

#include "record/plan.h"
#include "record/ring.h"

#include <sys/types.h>

struct probe {
    int fd;
    unsigned cpu;
    const struct sampler *sampler; /* has the index of its event in the plan */
    bool is_sideband;
};

struct probes {
    struct recording *recording; /* the events as they were opened; decodes the rings' records */
    VEC(struct probe) all;
    VEC(struct ring) rings;
};

/** Attaches to a task that has yet to exec, and to all that it will start. Features that the
 *  kernel lacks are taken out of the plan, and its rings shrink to what can be locked. */
struct error *probes_open(struct plan *plan, pid_t task, struct probes **out) MUST_CHECK;
void probes_free(struct probes *probes);
DEFINE_OWNED(probes)

/** For a plan whose sampling does not start at exec. */
void probes_start(const struct probes *probes);
void probes_stop(const struct probes *probes);
/** The sampler's records that found their ring full; 0 if the kernel keeps no such total. */
uint64_t probes_lost(const struct probes *probes, const struct sampler *sampler);
