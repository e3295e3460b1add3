/* /tmp/perf-PID.map, in which a JIT compiler names the code that it has made.
 *
 * Its lines have no times. The recorder follows the file as it grows, and so learns between which
 * two times each line was written. */
#pragma once

#include "base/cursor.h"
#include "base/table.h"
#include "base/vec.h"

#include <inttypes.h>

#define JIT_MAP_DIRECTORY "/tmp"
#define JIT_MAP_NAME "perf-%" PRIu32 ".map"

/** Something happened after the first time, and by the second. */
struct time_bounds {
    uint64_t after_ns, by_ns;
};

#define AT_ANY_TIME ((struct time_bounds){0, UINT64_MAX})

struct jit_line {
    uint64_t start, size;
    struct time_bounds written;
    char *name;            /* empty if the line is cut short */
    uint64_t number;       /* in the order of writing */
    uint64_t furthest_end; /* of this line and all before it */
};

/** A pid may be used again, and an exec leaves no code. Has no padding. */
struct process_id {
    uint64_t pid;
    uint64_t started_ns; /* its fork or exec; 0 if that was before the recording */
};

struct jit_map {
    struct process_id key;
    struct process_id parent; /* whose code it was forked with; else zero */
    bool is_left_running;     /* at the end of the recording */
    uint64_t begun_ns;        /* its first line was written by then */
    VEC(struct jit_line) lines;
};

/** Those that a recording keeps. */
struct jit_maps {
    struct table all;
    bool is_kept; /* false if its recorder did not look for any, or did not finish */
};

struct jit_maps jit_maps_make(void);
void jit_maps_clear(struct jit_maps *maps);
void jit_map_clear(struct jit_map *map);

/** Adds the lines of the text. If the last has no end, it names nothing. */
void jit_map_parse(struct jit_map *map, struct span text, struct time_bounds written);
/** Call it after the last line is added. */
void jit_map_sort(struct jit_map *map);
/** The line for the code that was at an address at a time. NULL if there is none, or if the time
 *  cannot tell lines of different names apart, as 0 never can. `maps` has the map's parents. */
const struct jit_line *jit_map_find(const struct jit_map *map, const struct jit_maps *maps,
                                    uint64_t address, uint64_t time);
