/* The analysis behind `memprof annotate`: for each sampled function, the cost and the data of each
 * instruction. */
#pragma once

#include "analyze/annotate/listing.h"
#include "analyze/grouping.h"

#include <time.h>

/** By event, up to the last that has a sample. */
struct amounts {
    VEC(struct amount) all;
};

/** The samples of one instruction in one member of one object. Strings are interned or NULL. */
struct hit {
    struct hit_key {
        uint64_t offset; /* into the function, or NO_PLACE_OFFSET */
        const char *data, *type, *member, *holder;
    } key;
    struct amounts amounts;
    uint64_t number; /* counts up from 1, over all functions */
    double weight;   /* the sum of its shares of the events */
};

/** How well a function answers to the wanted name, from worst to best. */
enum function_match {
    FUNCTION_UNWANTED,
    FUNCTION_INLINES_IT,
    FUNCTION_RESEMBLES, /* by a short form of its name, or a glob */
    FUNCTION_IS_IT,
};

/** One function of one binary, whichever processes, threads and recordings ran it. */
struct annotated_function {
    const char *symbol, *label, *object; /* as in struct code_names */
    bool has_start;                      /* if not, offsets are the binary's addresses */
    bool is_binary_missing;
    struct amounts amounts;
    VEC(const struct hit *) hits; /* by offset, then by falling weight */
    struct listing listing;       /* has a line for the offset of each hit */
    uint64_t recorded;            /* when its recording was written, or zero */
    /* Private. */
    struct table hit_table;
    enum function_match match;
    struct binary *binary; /* during a recording that has samples in it */
    uint64_t start;
    double weight;
    bool is_chosen;
};

struct annotation_request {
    const char *symbol; /* NULL for the costliest functions */
    uint64_t top;       /* functions for each event; 0 for all */
    bool uses_shown_values;
    bool lists_unsampled; /* instructions too */
};

struct annotation {
    /* These are filled by annotation_finish(). */
    VEC(struct annotated_function *) shown; /* the costliest first */
    size_t left_out;                        /* wanted functions beyond the top */

    /* Private. */
    struct annotation_request request;
    struct names *names;
    VEC(struct annotated_function *) all;
    struct table by_place, by_code;
    struct grouping *hit_rows;
    uint64_t hit_count;
};

/** Borrows the names and the request's text. */
struct annotation *annotation_new(const struct annotation_request *request, struct names *names);
void annotation_free(struct annotation *annotation);
DEFINE_OWNED(annotation)

struct sample_sink annotation_sink(struct annotation *annotation);
/** Call it after the last recording. */
void annotation_finish(struct annotation *annotation, const struct overview *overview);
/** The sampled function whose name is nearest to the wanted one, or NULL. The caller frees it. */
char *annotation_nearest_name(const struct annotation *annotation);

/** The hit's samples of one event, with details; zero if there are none. */
static inline struct row annotation_row(const struct annotation *annotation, const struct hit *hit,
                                        size_t event_index)
{
    return grouping_row_with_key(annotation->hit_rows, (uint32_t)event_index, hit->number);
}

static inline struct amount amounts_of_event(const struct amounts *amounts, size_t event_index)
{
    return event_index < amounts->all.count ? amounts->all.items[event_index] : (struct amount){0};
}

/** The names of an instruction's data where it has no samples. */
static inline struct hit_key hit_key_of_line(const struct listing_line *line)
{
    return (struct hit_key){line->offset, line->data, line->type, line->member, .holder = NULL};
}
