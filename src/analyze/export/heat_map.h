/* A two-dimensional histogram of cost by time and address or offset. Its bins double in size as the
 * samples spread, so memory is bounded and the ranges need not be known beforehand. */
#pragma once

#include "base/table.h"

/** A value is in the bin `value >> shift`. */
struct heat_axis {
    uint64_t lowest, highest;
    unsigned shift;
};

struct heat_cell {
    struct heat_bins {
        uint64_t time, place;
    } key;
    double cost; /* an access that spans rows gives each the part of its bytes */
};

struct heat_map {
    struct heat_axis time, place;
    struct table cells; /* those that have samples */
    uint64_t samples;   /* calls of heat_map_add() */
};

struct heat_map heat_map_make(void);
void heat_map_clear(struct heat_map *map);
/** Spreads the cost over `width` bytes, at least one, which must end below 2^64. */
void heat_map_add(struct heat_map *map, uint64_t time_ns, uint64_t place, uint64_t width,
                  double cost);
/** Widens the axes to take in the point. */
void heat_map_include(struct heat_map *map, uint64_t time_ns, uint64_t place);
/** Joins the columns of a map with samples, until they hold enough for its rows to show as stripes.
 */
void heat_map_densify(struct heat_map *map);
/** Joins cells until at most `most_cells` (1 or more) have samples, and until they are large enough
 *  for so few samples to be seen. */
void heat_map_coarsen(struct heat_map *map, size_t most_cells);

static inline uint64_t heat_axis_first_bin(const struct heat_axis *axis)
{
    return axis->lowest >> axis->shift;
}

static inline uint64_t heat_axis_bin_count(const struct heat_axis *axis)
{
    return (axis->highest >> axis->shift) - heat_axis_first_bin(axis) + 1;
}
