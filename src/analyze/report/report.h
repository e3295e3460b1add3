/* The analysis behind `memprof report`: chooses the columns, groups samples into rows, and gathers
 * the figures of the heading. */
#pragma once

#include "analyze/grouping.h"
#include "analyze/report/advice.h"
#include "analyze/report/breakdown.h"
#include "analyze/report/caller_tree.h"
#include "analyze/report/coverage.h"
#include "analyze/report/hints.h"

/** What a column shows, if not a sort key: an aggregate over the row's samples. */
enum measure {
    MEASURE_NONE, /* the column is a sort key */
    MEASURE_EVENT,
    MEASURE_SHARE,
    MEASURE_SAMPLES,
    MEASURE_COST,
    MEASURE_PERIOD,
    /* Those from here on are often null. */
    MEASURE_MEAN_LATENCY,
    MEASURE_LATENCY_UNIT,
    MEASURE_ACCESSES,
    MEASURE_STACKS,
    /* From a row's details. */
    MEASURE_MAIN_LEVEL,
    MEASURE_MAIN_PATTERN,
    MEASURE_STRIDE,
    MEASURE_FOOTPRINT,
    MEASURE_MIXED,
    MEASURE_LOWEST_OFFSET,
    MEASURE_HIGHEST_OFFSET,
};

struct report_column {
    enum measure measure;
    size_t key;       /* an index into the keys, where the column shows one */
    bool is_optional; /* text leaves it out if it is empty */
};

struct report_request {
    const char *sort, *fields; /* lists with commas; NULL for the default */
    enum output_form form;
    bool shows_period;
    struct caller_options callers;
    bool wants_advice;  /* which only the default report has, as text or JSON */
    bool wants_objects; /* likewise, as text alone */
    uint64_t top;       /* rows, or objects, for each event; 0 for all */
    bool has_percent_limit;
    double percent_limit;
    bool wants_details; /* of each row, whatever the columns */
};

struct report {
    struct report_request request;
    struct field_list keys;
    VEC(struct report_column) columns;
    bool is_default;              /* neither keys nor fields were chosen */
    bool lists_objects;           /* with its rows under them */
    struct field place_of_object; /* the key `data_object` of such a report */
    bool names_types;             /* only then is coverage counted: it takes reading the DWARF */
    bool names_holders;
    VEC(struct coverage) coverage;
    struct grouping *grouping;
    struct breakdown breakdown; /* empty except in the default report */
    struct advice *advice;      /* may be NULL */
    struct hints *hints;        /* NULL except in text */
    struct row_stacks *callers; /* NULL unless they were asked for */
};

/** The error is for keys or fields that do not exist. */
struct error *report_new(const struct report_request *request, struct report **out) MUST_CHECK;
void report_free(struct report *report);
DEFINE_OWNED(report)

#define NO_KEY SIZE_MAX
/** The index of the key with this name, or NO_KEY. */
size_t report_key(const struct report *report, const char *name);

struct sample_sink report_sink(struct report *report);
/** Call it after the last sample. */
void report_finish(struct report *report, const struct overview *overview);
struct coverage report_coverage(const struct report *report, uint32_t event_index);
/** The event's rows that the request's limits keep. */
struct row_range report_rows(const struct report *report, const struct overview *overview,
                             uint32_t event_index);
