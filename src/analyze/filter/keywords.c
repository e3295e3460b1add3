#include "analyze/filter/keywords.h"

#include "sample/call_stack.h"
#include "sample/data_source.h"
#include "sample/estimate.h"

#include <string.h>

#define ADD_NAMES(out, name_of, last)                                                              \
    for (unsigned value = 0; value <= (last); value++)                                             \
    add_name(out, name_of(value))

static void add_name(struct word_list *out, const char *name)
{
    if (name)
        vec_push(&out->all, string_copy(name));
}

static bool is_named(const struct field *field, const char *name)
{
    return strcmp(field->name, name) == 0;
}

static void add_enumerated(const struct field *field, struct word_list *out)
{
    if (is_named(field, "cost_unit"))
        ADD_NAMES(out, cost_unit_name, COST_CYCLES);
    if (is_named(field, "op"))
        ADD_NAMES(out, access_op_name, OP_MODIFY);
    if (is_named(field, "latency_method"))
        ADD_NAMES(out, latency_method_name, LATENCY_METHOD_COUNT - 1);
    if (is_named(field, "level"))
        ADD_NAMES(out, estimated_level_name, LEVEL_COUNT - 1);
    if (is_named(field, "pattern"))
        ADD_NAMES(out, access_pattern_name, PATTERN_COUNT - 1);
    if (is_named(field, "kind"))
        ADD_NAMES(out, data_kind_name, KIND_PROFILER);
    if (is_named(field, "type_method"))
        ADD_NAMES(out, type_method_name, TYPE_ALLOCATION);
    if (is_named(field, "stack_status"))
        ADD_NAMES(out, stack_status_name, STACK_UNRELIABLE);
    if (is_named(field, "unresolved"))
        ADD_NAMES(out, unresolved_name, UNRESOLVED_COUNT - 1);
}

void keywords_list(const struct field *field, struct word_list *out)
{
    /* These are the words of the getters in fields.c. */
    static const struct {
        const char *field, *words;
    } own[] = {{"mode", "user,kernel"},
               {"latency_unit", "cycles,ns"},
               {"latency_method", "hardware"},
               {"level_method", "hardware,estimated"},
               {"waiting", "spin"},
               {"addr_method", "exact,computed,inferred"}};
    static const char *const parts[PART_COUNT] = {[PART_LEVEL] = "level",
                                                  [PART_SNOOP] = "snoop",
                                                  [PART_TLB] = "tlb",
                                                  [PART_LOCKED] = "locked",
                                                  [PART_BLOCKED] = "blocked"};
    for (size_t i = 0; i < COUNT_OF(own); i++) {
        if (is_named(field, own[i].field))
            word_list_split(out, own[i].words);
    }
    add_enumerated(field, out);
    for (enum data_source_part part = 0; part < PART_COUNT; part++) {
        if (is_named(field, parts[part]))
            data_source_list(part, out);
    }
}

void keywords_describe(const struct field *field, struct buffer *out)
{
    bool is_level = field->traits & FIELD_IS_LEVEL, has_combinations = false;
    SCOPED(word_list) values = {0};
    (is_level ? add_enumerated : keywords_list)(field, &values);
    SCOPED(buffer) listed = {0};
    VEC_FOR(value, &values.all) {
        if (!is_level && strstr(*value, " or ")) {
            has_combinations = true;
        } else if (!name_is_among(*value, buffer_text(&listed))) {
            buffer_printf(out, "%s%s", listed.size ? ", " : "", *value);
            buffer_printf(&listed, "%s,", *value);
        }
    }
    if (is_level)
        buffer_puts(out, ", perf's other levels such as L1 miss, LFB/MAB hit and Remote RAM hit, "
                         "and places such as L2 and RAM");
    if (has_combinations)
        buffer_puts(out, ", and several joined by 'or'");
}
