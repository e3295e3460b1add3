/* For each cache line: which threads and instructions read and wrote which bytes. Memory grows with
 * lines and their distinct accesses, not with samples. */
#pragma once

#include "analyze/fields.h"
#include "analyze/overview.h"
#include "analyze/row_stacks.h"
#include "analyze/sharing/interleavings.h"
#include "base/table.h"

/** What accesses to many lines have in common. Strings are interned, and NULL where unknown. */
struct accessor {
    const char *comm, *symbol, *symbol_label, *srcline, *user_line;
    const char *data, *data_label, *variable, *type, *member;
    const char *holder, *alloc_caller;
    uint32_t recording_index, event_index;
    uint32_t pid, tid;
    uint32_t thread; /* the tid, except that each CPU's idle task is a thread of its own */
    uint32_t cpu_node, data_node; /* or NO_NUMA_NODE */
    uint32_t width;
    enum access_op op;
    bool is_written_back; /* a load that stands for its store: stalls land on the load */
    bool is_inferred;
    uint16_t is_kernel_memory; /* this wide so that the struct, a table's key, has no padding */
};

/** Samples that another core's cache served. */
struct snoops {
    uint64_t hitm, remote_hitm; /* the first includes the second */
    uint64_t peer;
};

static inline void snoops_add(struct snoops *sum, struct snoops more)
{
    sum->hitm += more.hitm;
    sum->remote_hitm += more.remote_hitm;
    sum->peer += more.peer;
}

struct line_access {
    struct line_access_key {
        uint64_t address;
        uint64_t data_offset; /* or NO_PLACE_OFFSET */
        uint32_t line, accessor;
    } key;
    const char *data_path; /* interned, or NULL */
    struct amount amount;
    uint64_t last; /* the number of the latest sample */
    struct snoops snoops;
    uint32_t watched_writes;
    bool is_interleaved, is_interleaved_at_once; /* another thread */
};

/** Of a line that several threads used. */
struct line_interleavings {
    uint32_t key; /* the line's number */
    uint64_t all, writes_at_once;
};

/** A watched write, and the thread that was using the line. */
struct watched_meeting {
    uint64_t line;   /* its number */
    uint64_t number; /* of the sample before */
    uint32_t access, user_tid, count;
};

struct traffic_options {
    bool pairs_lines; /* takes each aligned pair of lines for one, as some cores fetch them */
    bool keeps_callers;
};

struct line_traffic {
    unsigned line_bytes;
    struct row_stacks *callers; /* by index in `accesses`; NULL unless they are kept */
    struct table accessors, accesses, lines;
    VEC(struct watched_meeting) meetings;
    VEC(bool) reports_hitm; /* by recording: whether its hardware would have told */

    /* Private. */
    struct interleavings *interleavings;
};

struct line_traffic line_traffic_make(struct traffic_options options);
void line_traffic_clear(struct line_traffic *traffic);
void line_traffic_add(struct line_traffic *traffic, struct resolved_sample *resolved);
void line_traffic_add_write(struct line_traffic *traffic, struct resolved_sample *resolved,
                            const struct watched_write *write);
/** After the last sample. A watched write counts, and both threads as having used the line at once,
 *  if an access of the other's to the line has samples both before it and after. */
void line_traffic_finish(struct line_traffic *traffic);

static inline const struct accessor *line_traffic_accessor(const struct line_traffic *traffic,
                                                           const struct line_access *access)
{
    return table_entry(&traffic->accessors, access->key.accessor);
}

static inline uint64_t line_traffic_line_start(const struct line_traffic *traffic, uint64_t address)
{
    return address - address % traffic->line_bytes;
}

/** An inferred access may never have been made, so it is no proof of a write. */
static inline bool accessor_surely_writes(const struct accessor *accessor)
{
    return (accessor->op & OP_STORE || accessor->is_written_back) && !accessor->is_inferred;
}
