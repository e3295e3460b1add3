/* A plan, opened: a descriptor for each event, CPU and task, and the rings that they write to. */
#pragma once

#include "record/events/plan.h"
#include "record/ring.h"

#include <sys/types.h>

struct event_fd {
    int fd;
    unsigned cpu;
    enum ring_role role;
    const struct evsel *evsel; /* has its event's index in the plan; NULL for a helper */
};

struct evlist {
    struct recording *recording; /* the events as they were opened; decodes the rings' records */
    VEC(struct event_fd) all;
    VEC(struct ring) rings;
    bool starts_at_exec; /* the command's, so that only a delay needs evlist_start() */
    bool has_strangers;  /* tasks that are no targets are sampled too */
    bool has_repeats;    /* see repeats.h */
};

/** Attaches to the targets and to all that they will start. `child` is the command, which has yet
 *  to exec. Features that the kernel lacks are taken out of the plan, and its rings shrink to what
 *  can be locked. Changes to running targets are reported from now on. */
struct error *evlist_open(struct plan *plan, const struct targets *targets, pid_t child,
                          struct evlist **out) MUST_CHECK;
void evlist_free(struct evlist *evlist);
DEFINE_OWNED(evlist)

void evlist_start(const struct evlist *evlist);
void evlist_stop(const struct evlist *evlist);
/** The evsel's records that found their ring full; 0 if the kernel keeps no such total. */
uint64_t evlist_lost(const struct evlist *evlist, const struct evsel *evsel);
