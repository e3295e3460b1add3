#include "present/behaviour_cells.h"

void behaviour_fill(struct cell *cells, struct row row)
{
    static const struct totals no_totals;
    static const struct row_details no_details;
    const struct totals *totals = row.totals ? row.totals : &no_totals;
    const struct row_details *details = row.details ? row.details : &no_details;
    struct estimate behaviour = row_behaviour(details);
    *cells++ = totals_mean_latency(totals);
    *cells++ = latency_unit_of(totals_mean_latency(totals));
    *cells++ = executions_accesses(totals->executions);
    *cells++ = cell_text(row_main_level(details));
    *cells++ = cell_text(access_pattern_name(behaviour.pattern));
    *cells++ = cell_nonzero((uint64_t)behaviour.stride);
    *cells++ = cell_nonzero(behaviour.footprint);
    *cells = cell_number(row_is_mixed(details));
}

static struct shown_behaviour shown_from(const struct totals *totals, struct estimate behaviour)
{
    return (struct shown_behaviour){phrase_cell(FORMAT_REAL, totals_mean_latency(totals)),
                                    executions_accesses(totals->executions),
                                    cell_text(estimated_level_place(behaviour.level)),
                                    cell_text(access_pattern_name(behaviour.pattern)),
                                    cell_nonzero((uint64_t)behaviour.stride)};
}

struct shown_behaviour behaviour_of_row(struct row row)
{
    struct shown_behaviour shown = shown_from(row.totals, row_behaviour(row.details));
    if (row.details->main_level)
        shown.level = cell_text(row.details->main_level);
    if (row_is_mixed(row.details))
        return (struct shown_behaviour){{"mixed"}, .accesses = shown.accesses};
    return shown;
}

struct shown_behaviour behaviour_of_phase(const struct row_phase *phase)
{
    return shown_from(&phase->totals, behaviour_main(&phase->behaviour, phase->totals.amount.cost));
}
