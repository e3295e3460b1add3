/* The open events of a recording: one perf_event_open descriptor for each planned event, CPU and
 * task. Each CPU has one ring for all samples, and another for mappings and tasks. An event
 * that writes packets has a third, with an AUX buffer. */
#pragma once

#include "record/events/plan.h"
#include "record/ring.h"

#include <sys/types.h>

struct event_fd {
    int fd;
    unsigned cpu;
    enum ring_role role;
    const struct evsel *evsel; /* has its event's index in the plan; NULL if it only owns a ring or
                                  wakes the recorder */
    uint64_t sampled_ns; /* of the sideband: how long its task ran here while it was sampled */
    uint64_t flushed_ns; /* of an event with packets: how long it had run at the last flush */
};

struct evlist {
    struct recording *recording; /* the events as they were opened; decodes the rings' records */
    VEC(struct event_fd) all;
    VEC(struct ring) rings;
    bool starts_at_exec;      /* of the command; then only a delay needs evlist_start() */
    bool holds_packets;       /* the hardware may have some that evlist_flush() would bring out */
    bool samples_other_tasks; /* besides the targets */
    bool may_have_duplicates; /* a thread may have both inherited an event and had it opened */
};

/** Attaches to the targets and to all that they will start. `child` is the command, which has yet
 *  to exec. The plan's rings shrink to what can be locked. Changes to running targets are reported
 * from now on. */
struct error *evlist_open(struct plan *plan, const struct targets *targets, pid_t child,
                          struct evlist **out) MUST_CHECK;
void evlist_free(struct evlist *evlist);
DEFINE_OWNED(evlist)

void evlist_start(struct evlist *evlist);
void evlist_stop(struct evlist *evlist);
/** Has the hardware hand over the packets that it has written so far, and starts an event again
 *  that a full AUX buffer has stopped. Only while `holds_packets`, and after the command's exec. */
void evlist_flush(struct evlist *evlist);
/** How many of the evsel's records a full ring has lost; 0 if the kernel keeps no count. */
uint64_t evlist_lost(const struct evlist *evlist, const struct evsel *evsel);
/** After evlist_stop(): the part of the time, up to 1, for which the evsel held a counter. */
double evlist_running(const struct evlist *evlist, const struct evsel *evsel);
