/* The analysis behind `memprof diff`: makes a report of each recording, and matches the rows from
 * before a change with those from after it. */
#pragma once

#include "analyze/diff/cause.h"
#include "analyze/diff/renames.h"
#include "analyze/report/report.h"

/** One recording. */
struct diff_run {
    enum side side;
    struct overview overview; /* for the replay to fill */
    struct report *report;

    /* Private. */
    struct renames *renames;
    bool sorts_by_line, sorts_by_user_line;
};

struct diff_row {
    const struct cell *keys; /* as they are called afterwards */
    size_t event;
    struct change change;
    const struct side_behaviour *sides; /* SIDE_COUNT of them */
};

/** An event that every recording has. */
struct diff_event {
    const struct event_overview *overview; /* in the first recording */
    struct change total;
    struct side_behaviour sides[SIDE_COUNT]; /* with no level or pattern */
    uint64_t lost, throttled;
    struct row_range rows; /* the largest change first */
};

struct diff {
    VEC(struct diff_run) runs; /* those from before come first */
    size_t run_count[SIDE_COUNT];
    const struct report *shape; /* its keys are those of the rows */
    /* Filled by diff_finish(). */
    VEC(struct diff_event) events;
    VEC(struct diff_row) rows;
    struct renames renames;

    /* Private. */
    struct names *names;
    struct table costs;
    struct renames blocks;
};

/** Each side has at least one recording. The error is for keys that do not exist. */
struct error *diff_new(const struct report_request *request, const size_t run_count[SIDE_COUNT],
                       struct names *names, struct diff **out) MUST_CHECK;
void diff_free(struct diff *diff);
DEFINE_OWNED(diff)

struct sample_sink diff_run_sink(struct diff_run *run);
/** Call it after the last run. It fails if no event is in all of them. */
struct error *diff_finish(struct diff *diff) MUST_CHECK;

/** How many of the event's rows the request's limit keeps. */
static inline size_t diff_rows_kept(const struct diff *diff, const struct diff_event *event)
{
    uint64_t top = diff->shape->request.top;
    return top ? MIN(top, event->rows.count) : event->rows.count;
}
