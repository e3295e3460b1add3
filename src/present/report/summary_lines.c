#include "present/report/summary_lines.h"

#include "present/readable.h"

#define MAX_REASONS_SHOWN 3
/* A reason behind less than this part of the cost is not worth a mention. */
#define SMALLEST_PART 200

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

void coverage_write_text(struct output *out, struct coverage coverage,
                         const struct event_overview *event, bool names_holders)
{
    if (!coverage.accesses)
        return;
    output_line(out, STYLE_PLAIN,
                "# Accesses are %s of the cost; of that, %s has an object and %s a type.",
                phrase_share(coverage.accesses, event->kept.cost).text,
                phrase_share(coverage.with_object, coverage.accesses).text,
                phrase_share(coverage.with_type, coverage.accesses).text);
    if (coverage.on_heap && names_holders)
        output_line(out, STYLE_PLAIN,
                    "# The heap has %s of the accesses' cost; of that, %s has a holder.",
                    phrase_share(coverage.on_heap, coverage.accesses).text,
                    phrase_share(coverage.with_holder, coverage.on_heap).text);
    SCOPED(buffer) reasons = {0};
    append_main_reasons(&reasons, coverage);
    if (reasons.size)
        output_line(out, STYLE_PLAIN, "%s.", buffer_text(&reasons));
}

static void write_portions(struct output *out, const char *title, const struct portions *portions,
                           uint64_t whole)
{
    SCOPED(buffer) line = {0};
    buffer_printf(&line, "# Cost by %s:", title);
    VEC_FOR(portion, &portions->all) {
        size_t fitting = line.size;
        buffer_printf(&line, "%s %s %s", portion == portions->all.items ? "" : ",", portion->name,
                      phrase_share(portion->cost, whole).text);
        if (line.size > PAGE_COLUMNS) {
            line.size = fitting;
            break;
        }
    }
    output_line(out, STYLE_PLAIN, "%s", buffer_text(&line));
}

void breakdown_write_text(struct output *out, const struct breakdown *breakdown,
                          const struct event_overview *event, uint32_t event_index)
{
    const char *const titles[] = {[PART_LEVEL] =
                                      event->source->is_clock ? "level (estimated)" : "level",
                                  [PART_SNOOP] = "snoop",
                                  [PART_TLB] = "TLB"};
    for (unsigned part = 0; part < COUNT_OF(titles); part++) {
        SCOPED(portions) portions = breakdown_portions(breakdown, event_index, part);
        if (portions.all.count)
            write_portions(out, titles[part], &portions, event->kept.cost);
    }
}
