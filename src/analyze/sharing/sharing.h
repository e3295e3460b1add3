/* The analysis behind `memprof sharing`: the cache lines that threads contend for, and the accesses
 * that take part. */
#pragma once

#include "analyze/sharing/line_traffic.h"
#include "analyze/sharing/line_verdict.h"

enum sharing_evidence {
    EVIDENCE_HITM,       /* hardware found the line modified in another core's cache */
    EVIDENCE_PEER,       /* it found the line in another core's cache, and the line is written */
    EVIDENCE_WATCHPOINT, /* one thread was seen to write to it between another's accesses */
    EVIDENCE_TIMING,     /* threads used it at once, and one wrote: contention is only suspected */
};

struct contended_access {
    const struct accessor *by;
    const struct line_access *what;
    unsigned offset; /* in the line */
    enum sharing_role role;
};

struct contended_line {
    enum sharing_verdict verdict;
    enum sharing_evidence evidence;
    /** The access that names the line: its event, process, address and data are the line's. */
    struct contended_access main;
    uint64_t address;
    struct amount amount; /* of that event */
    /* Samples of all events; one that modifies is both a load and a store. */
    uint64_t loads, stores;
    struct snoops snoops;
    uint64_t watched_writes;
    uint32_t thread_count;
    bool spans_objects, spans_processes, spans_nodes, has_victim;
    size_t first_access, access_count;
};

struct sharing {
    /* Filled by sharing_finish(). */
    VEC(struct contended_line) lines;      /* by event, then costliest first */
    VEC(struct contended_access) accesses; /* each line's together, by offset */
    uint64_t stray_hitm, stray_peer;       /* samples that are on none of the lines */
    bool has_several_threads;              /* with addresses, in one recording */

    struct line_traffic traffic;
};

struct sharing *sharing_new(struct traffic_options options);
void sharing_free(struct sharing *sharing);
DEFINE_OWNED(sharing)

struct sample_sink sharing_sink(struct sharing *sharing);
/** Call it after the last sample. */
void sharing_finish(struct sharing *sharing, const struct overview *overview);

/** Whether its snoops were counted by hardware that tells of them. */
static inline bool contended_line_has_snoops(const struct contended_line *line)
{
    return line->evidence == EVIDENCE_HITM || line->evidence == EVIDENCE_PEER;
}

/** Its row among the traffic's callers. */
static inline uint32_t contended_access_row(const struct sharing *sharing,
                                            const struct contended_access *access)
{
    return table_index(&sharing->traffic.accesses, access->what);
}
