/* A plan, opened: a descriptor for each event, CPU and task, and the rings that they write to. */
#pragma once

#include "record/plan.h"
#include "record/ring.h"

#include <sys/types.h>

struct probe {
    int fd;
    unsigned cpu;
    enum ring_role role;
    const struct sampler *sampler; /* has its event's index in the plan; NULL for a helper */
};

struct probes {
    struct recording *recording; /* the events as they were opened; decodes the rings' records */
    VEC(struct probe) all;
    VEC(struct ring) rings;
    bool starts_at_exec; /* the command's, so that only a delay needs probes_start() */
    bool has_strangers;  /* tasks that are no targets are sampled too */
    bool has_repeats;    /* see repeats.h */
};

/** Attaches to the targets and to all that they will start. `child` is the command, which has yet
 *  to exec. Features that the kernel lacks are taken out of the plan, and its rings shrink to what
 *  can be locked. Changes to running targets are reported from now on. */
struct error *probes_open(struct plan *plan, const struct targets *targets, pid_t child,
                          struct probes **out) MUST_CHECK;
void probes_free(struct probes *probes);
DEFINE_OWNED(probes)

void probes_start(const struct probes *probes);
void probes_stop(const struct probes *probes);
/** The sampler's records that found their ring full; 0 if the kernel keeps no such total. */
uint64_t probes_lost(const struct probes *probes, const struct sampler *sampler);
