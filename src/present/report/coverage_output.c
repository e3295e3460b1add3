#include "present/report/coverage_output.h"

#include "present/json.h"
#include "present/readable.h"

#define MAX_REASONS_SHOWN 3
/* A reason behind less than this part of the cost is not worth a mention. */
#define SMALLEST_PART 200
#define COLUMNS_BEFORE_REASONS 4

static void append_main_reasons(struct buffer *text, struct coverage left)
{
    for (unsigned shown = 0; shown < MAX_REASONS_SHOWN; shown++) {
        enum unresolved worst = RESOLVED + 1;
        for (enum unresolved reason = worst; reason < UNRESOLVED_COUNT; reason++)
            worst = left.unresolved[reason] > left.unresolved[worst] ? reason : worst;
        if (left.unresolved[worst] <= left.accesses / SMALLEST_PART)
            return;
        buffer_printf(text, "%s%s %s", shown ? ", " : "# Unresolved: ", unresolved_name(worst),
                      phrase_share(left.unresolved[worst], left.accesses).text);
        left.unresolved[worst] = 0;
    }
}

void coverage_write_text(struct output *out, const struct report *report,
                         const struct overview *overview, uint32_t event_index)
{
    struct coverage coverage = report_coverage(report, event_index);
    if (!coverage.accesses)
        return;
    output_line(out, STYLE_PLAIN,
                "# Accesses are %s of the cost; of that, %s has an object and %s a type.",
                phrase_share(coverage.accesses, overview->events.items[event_index].kept.cost).text,
                phrase_share(coverage.with_object, coverage.accesses).text,
                phrase_share(coverage.with_type, coverage.accesses).text);
    SCOPED(buffer) reasons = {0};
    append_main_reasons(&reasons, coverage);
    if (reasons.size)
        output_line(out, STYLE_PLAIN, "%s.", buffer_text(&reasons));
}

struct covered_events {
    const struct report *report;
    const struct overview *overview;
};

static void fill_coverage(void *context, size_t row, struct cell *cells)
{
    const struct covered_events *events = context;
    struct coverage coverage = report_coverage(events->report, (uint32_t)row);
    *cells++ = cell_text(events->overview->events.items[row].name);
    *cells++ = cell_number(coverage.accesses);
    *cells++ = cell_number(coverage.with_object);
    *cells++ = cell_number(coverage.with_type);
    for (enum unresolved reason = RESOLVED + 1; reason < UNRESOLVED_COUNT; reason++)
        *cells++ = cell_number(coverage.unresolved[reason]);
}

void coverage_add_json(struct output *out, const struct report *report,
                       const struct overview *overview)
{
    struct column columns[COLUMNS_BEFORE_REASONS + UNRESOLVED_COUNT - 1] = {
        {"event", .format = FORMAT_TEXT},
        {"access_cost", .format = FORMAT_NUMBER},
        {"object_cost", .format = FORMAT_NUMBER},
        {"type_cost", .format = FORMAT_NUMBER}};
    for (enum unresolved reason = RESOLVED + 1; reason < UNRESOLVED_COUNT; reason++)
        columns[COLUMNS_BEFORE_REASONS + reason - 1] =
            (struct column){unresolved_name(reason), .format = FORMAT_NUMBER};
    struct covered_events events = {report, overview};
    if (report->names_types)
        json_add_table(out, "coverage",
                       &(struct sheet){columns, COUNT_OF(columns), overview->events.count,
                                       fill_coverage, &events});
}
