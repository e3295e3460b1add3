#include "analyze/export/heat_map.h"

#include "base/memory.h"

#define MOST_COLUMNS 256
#define MOST_ROWS 128
/* Rows of four bytes: an access is seldom narrower. */
#define LEAST_PLACE_SHIFT 2
#define WIDEST_SHIFT 63
/* Sparse samples get larger cells, but no larger than a grid of this many has. */
#define COARSEST_GRID 8192
#define MOST_CELLS_PER_SAMPLE 4
#define FEWEST_COLUMNS 32
#define SAMPLES_PER_DENSE_COLUMN 32

struct heat_map heat_map_make(void)
{
    return (struct heat_map){.time = {.lowest = UINT64_MAX},
                             .place = {.lowest = UINT64_MAX, .shift = LEAST_PLACE_SHIFT},
                             .cells = TABLE_OF(struct heat_cell)};
}

void heat_map_clear(struct heat_map *map)
{
    table_clear(&map->cells);
}

static void add_to_cell(struct table *cells, struct heat_bins bins, double cost)
{
    struct heat_cell *cell = table_insert(cells, &bins, NULL);
    cell->cost += cost;
}

static void join_cells(struct heat_map *map, unsigned time_shift, unsigned place_shift)
{
    struct table joined = TABLE_OF(struct heat_cell);
    TABLE_FOR(struct heat_cell, cell, &map->cells) {
        struct heat_bins bins = {cell->key.time >> time_shift, cell->key.place >> place_shift};
        add_to_cell(&joined, bins, cell->cost);
    }
    table_clear(&map->cells);
    map->cells = joined;
    map->time.shift += time_shift;
    map->place.shift += place_shift;
}

/* Returns how often the bins must now double. */
static unsigned widen(struct heat_axis *axis, uint64_t value, uint64_t most_bins)
{
    axis->lowest = MIN(axis->lowest, value);
    axis->highest = MAX(axis->highest, value);
    unsigned shift = axis->shift;
    while ((axis->highest >> shift) - (axis->lowest >> shift) >= most_bins)
        shift++;
    return shift - axis->shift;
}

void heat_map_include(struct heat_map *map, uint64_t time_ns, uint64_t place)
{
    unsigned time_shift = widen(&map->time, time_ns, MOST_COLUMNS);
    unsigned place_shift = widen(&map->place, place, MOST_ROWS);
    if (time_shift || place_shift)
        join_cells(map, time_shift, place_shift);
}

void heat_map_add(struct heat_map *map, uint64_t time_ns, uint64_t place, uint64_t width,
                  double cost)
{
    uint64_t last = place + (width - 1);
    heat_map_include(map, time_ns, place);
    if (last > map->place.highest)
        heat_map_include(map, time_ns, last);
    unsigned shift = map->place.shift;
    for (uint64_t row = place >> shift; row <= last >> shift; row++) {
        uint64_t from = MAX(place, row << shift), to = MIN(last, ((row + 1) << shift) - 1);
        add_to_cell(&map->cells, (struct heat_bins){time_ns >> map->time.shift, row},
                    cost * ((double)(to - from + 1) / (double)width));
    }
    map->samples++;
}

void heat_map_densify(struct heat_map *map)
{
    uint64_t most_columns = MAX(FEWEST_COLUMNS, map->samples / SAMPLES_PER_DENSE_COLUMN);
    join_cells(map, widen(&map->time, map->time.lowest, most_columns), 0);
}

void heat_map_coarsen(struct heat_map *map, size_t most_cells)
{
    uint64_t finest_grid = MAX(COARSEST_GRID, MOST_CELLS_PER_SAMPLE * map->samples);
    while (map->samples && MAX(map->time.shift, map->place.shift) < WIDEST_SHIFT) {
        uint64_t columns = heat_axis_bin_count(&map->time), rows = heat_axis_bin_count(&map->place);
        if (map->cells.count <= most_cells && columns * rows <= finest_grid)
            return;
        bool is_wide = 2 * columns > 3 * rows;
        join_cells(map, is_wide, !is_wide);
    }
}
