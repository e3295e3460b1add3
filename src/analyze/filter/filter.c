#include "analyze/filter/filter.h"

#include "analyze/filter/choices.h"
#include "analyze/name_match.h"
#include "base/clock.h"
#include "base/spelling.h"
#include "base/table.h"
#include "sample/data_source.h"

#include <math.h>

#define MOST_VALUES_TO_LIST 5

struct known_verdict {
    const char *key;
    bool matches;
};

/* The orders between a value and a bound that a comparison accepts. */
enum order {
    ORDER_BELOW = 1,
    ORDER_EQUAL = 2,
    ORDER_ABOVE = 4,
};

struct condition {
    struct buffer text; /* as --where would take it */
    struct choices choices;
    unsigned orders; /* 0 unless it is a comparison */
    struct quantity bound;
    bool is_negated, is_list;
    /* Of the samples that came as far as this condition. */
    bool has_met_value;
    uint64_t passed;
    struct table verdicts; /* by interned text */
};

void filter_clear(struct filter *filter)
{
    VEC_FOR(condition, &filter->conditions) {
        buffer_clear(&(*condition)->text);
        choices_clear(&(*condition)->choices);
        table_clear(&(*condition)->verdicts);
        free(*condition);
    }
    vec_clear(&filter->conditions);
}

static struct condition *add_condition(struct filter *filter, const struct field *field)
{
    struct condition *condition = NEW(struct condition);
    *condition =
        (struct condition){.choices.field = field, .verdicts = TABLE_OF(struct known_verdict)};
    buffer_puts(&condition->text, field->name);
    vec_push(&filter->conditions, condition);
    return condition;
}

/* `sign` starts with < or >. */
static struct error *set_comparison(struct condition *condition, const char *sign)
{
    const struct field *field = condition->choices.field;
    if (!field_is_numeric(field))
        return error_usage("%s is no number, so --where takes = or != for it", field->name);
    condition->orders = *sign == '<' ? ORDER_BELOW : ORDER_ABOVE;
    const char *number = sign + 1;
    if (*number == '=') {
        condition->orders |= ORDER_EQUAL;
        number++;
    }
    number += strspn(number, " ");
    const char *rest = quantity_read(field, number, &condition->bound);
    if (!rest || *rest)
        return error_usage("--where compares %s with %s, not with '%s'", field->name,
                           quantity_examples(field), number);
    return NULL;
}

struct error *filter_add_where(struct filter *filter, const char *text)
{
    const char *start = text + strspn(text, " ");
    size_t name_length = strcspn(start, " !=<>");
    const char *sign = start + name_length + strspn(start + name_length, " ");
    bool is_negated = *sign == '!';
    bool is_comparison = *sign == '<' || *sign == '>';
    if (!is_comparison && sign[is_negated] != '=')
        return error_usage("--where takes FIELD=GLOB or FIELD!=GLOB, or in quotes a comparison "
                           "such as 'latency>=50', not '%s'",
                           text);
    OWNED_MEMORY char *name = string_format("%.*s", (int)name_length, start);
    const struct field *field = NULL;
    TRY(field_require(name, "field", &field));
    struct condition *condition = add_condition(filter, field);
    buffer_puts(&condition->text, sign);
    if (is_comparison)
        return set_comparison(condition, sign);
    const char *value = sign + is_negated + 1;
    value += !is_negated && *value == '=';
    condition->is_negated = is_negated;
    return choices_add_value(&condition->choices, value + strspn(value, " "));
}

struct error *filter_add_list(struct filter *filter, const char *field_name, const char *list)
{
    const struct field *field = NULL;
    TRY(field_require(field_name, "field", &field));
    struct condition *condition = NULL;
    /* Repeating the option extends its list. */
    VEC_FOR(other, &filter->conditions) {
        if ((*other)->choices.field == field && (*other)->is_list)
            condition = *other;
    }
    if (!condition)
        condition = add_condition(filter, field);
    buffer_printf(&condition->text, "%c%s", condition->is_list ? ',' : '=', list);
    condition->is_list = true;
    return choices_add_list(&condition->choices, list);
}

/* An empty text leaves the moment as it is. A number with no unit is in that of `unit_text`. */
static bool parse_moment(const char *text, const char *unit_text, uint64_t *ns)
{
    if (!*text)
        return true;
    OWNED_MEMORY char *one = string_format("1%s", unit_text + strspn(unit_text, "0123456789."));
    struct quantity unit, moment;
    bool has_unit = quantity_read_in(DIMENSION_TIME, one, 1, &unit) && unit.has_unit;
    const char *rest =
        quantity_read_in(DIMENSION_TIME, text, has_unit ? unit.value : NS_PER_SECOND, &moment);
    if (!rest || *rest || moment.value < 0)
        return false;
    *ns = (uint64_t)(MIN(moment.value, 1e19L) + 0.5L);
    return true;
}

/* A dash at the start might as well count from the end, and one after an e is an exponent's. */
static const char *divider_of_times(const char *text)
{
    const char *divider = strchr(text, ',') ? strchr(text, ',') : strstr(text, "..");
    for (const char *at = text; !divider && *at; at++)
        divider = *at == '-' && at > text && at[-1] != 'e' ? at : NULL;
    return divider;
}

struct error *filter_set_time(struct filter *filter, const char *text)
{
    if (strchr(text, '%'))
        return error_usage("--time takes no percentages, since a recording's length is known only "
                           "once it is read; give seconds, as in --time 1,2.5");
    const char *divider = divider_of_times(text);
    const char *to = divider ? divider + 1 + (*divider == '.') : "";
    OWNED_MEMORY char *from = string_format("%.*s", divider ? (int)(divider - text) : 0, text);
    filter->has_time = true;
    filter->from_ns = 0;
    filter->to_ns = UINT64_MAX;
    /* 100-200ms is a range of milliseconds. */
    if (!divider || !parse_moment(from, *divider == ',' ? "" : to, &filter->from_ns) ||
        !parse_moment(to, "", &filter->to_ns))
        return error_usage("--time takes FROM,TO in seconds from the start, or a range such as "
                           "200ms-1.5s, not '%s'",
                           text);
    if (filter->from_ns > filter->to_ns)
        return error_usage("--time %s ends before it starts", text);
    return NULL;
}

bool filter_is_active(const struct filter *filter)
{
    return filter->conditions.count || filter->operations || filter->has_time;
}

static bool compares_well(const struct condition *condition, struct cell cell)
{
    if (!cell.text || !quantity_has_unit_of(condition->bound, cell))
        return false;
    int order = quantity_compare(condition->choices.field, cell, condition->bound);
    return condition->orders & (order < 0 ? ORDER_BELOW : order > 0 ? ORDER_ABOVE : ORDER_EQUAL);
}

static bool matches(struct condition *condition, struct resolved_sample *resolved)
{
    const struct field *field = condition->choices.field;
    struct cell cell = field->get(resolved);
    condition->has_met_value |= cell.text != NULL;
    if (condition->orders)
        return compares_well(condition, cell);
    if (field->format != FORMAT_TEXT || field->traits & FIELD_IS_TRANSIENT)
        return choices_match(&condition->choices, cell);
    bool is_new = false;
    struct known_verdict *verdict = table_insert(&condition->verdicts, &cell.text, &is_new);
    if (is_new)
        verdict->matches = choices_match(&condition->choices, cell);
    return verdict->matches;
}

void filter_begin(struct filter *filter)
{
    filter->tally = (struct filter_tally){0};
    VEC_FOR(condition, &filter->conditions) {
        (*condition)->has_met_value = false;
        (*condition)->passed = 0;
        table_clear(&(*condition)->verdicts);
    }
}

bool filter_keeps(struct filter *filter, struct resolved_sample *resolved)
{
    struct filter_tally *tally = &filter->tally;
    tally->seen++;
    tally->last_ns = MAX(tally->last_ns, resolved->time_ns);
    if (filter->has_time &&
        (resolved->time_ns < filter->from_ns || resolved->time_ns > filter->to_ns))
        return false;
    tally->in_time++;
    if (filter->operations && !(filter->operations & resolved->sample->access.op))
        return false;
    tally->of_operation++;
    VEC_FOR(condition, &filter->conditions) {
        if (matches(*condition, resolved) == (*condition)->is_negated)
            return false;
        (*condition)->passed++;
    }
    return true;
}

/* The name that was probably meant, if the condition met one. The caller frees it. */
static char *meant_name(const struct condition *condition, const char *typed)
{
    SCOPED(spelling) spelling = {.typed = typed};
    TABLE_FOR(const struct known_verdict, met, &condition->verdicts) {
        if (met->key && name_abbreviates(typed, met->key))
            return string_copy(met->key);
        if (met->key && strlen(met->key) <= 2 * strlen(typed))
            spelling_offer(&spelling, met->key);
    }
    return TAKE(spelling.nearest);
}

static void suggest_values(const struct condition *condition, struct buffer *out)
{
    const struct choices *choices = &condition->choices;
    const char *typed = choices->patterns.all.count ? choices->patterns.all.items[0] : "";
    if (!(choices->field->traits & FIELD_IS_KEYWORD) && !condition->is_negated) {
        if (!condition->is_list && strpbrk(typed, "*?") && strchr(typed, ','))
            buffer_puts(out, " In a glob a comma stands for itself.");
        OWNED_MEMORY char *meant = meant_name(condition, typed);
        if (meant) {
            buffer_printf(out, " Did you mean '%s'?", meant);
            return;
        }
    }
    size_t count = 0;
    TABLE_FOR(const struct known_verdict, met, &condition->verdicts) {
        if (met->key && count++ < MOST_VALUES_TO_LIST)
            buffer_printf(out, "%s'%s'", count > 1 ? ", " : " The samples have ", met->key);
    }
    if (count > MOST_VALUES_TO_LIST)
        buffer_printf(out, " and %zu more", count - MOST_VALUES_TO_LIST);
    buffer_puts(out, count ? "." : "");
}

static const char *among(const struct filter *filter, uint64_t reached)
{
    return reached < filter->tally.seen ? " that the other filters keep" : "";
}

void filter_explain_emptiness(const struct filter *filter, struct buffer *out)
{
    const struct filter_tally *tally = &filter->tally;
    if (tally->seen && !tally->in_time)
        buffer_printf(out,
                      "No sample is within --time. It counts from the first sample, and the last "
                      "is at %.3f s.",
                      (double)tally->last_ns / (double)NS_PER_SECOND);
    if (tally->in_time && !tally->of_operation)
        buffer_printf(out, "No sample%s is known to be a %s.", among(filter, tally->in_time),
                      filter->operations == OP_MODIFY ? "load or a store"
                                                      : access_op_name(filter->operations));
    uint64_t reached = tally->of_operation;
    for (size_t i = 0; reached && i < filter->conditions.count; i++) {
        struct condition *condition = filter->conditions.items[i];
        if (!condition->passed && !condition->has_met_value) {
            buffer_printf(out, "The field %s is null in every sample%s.",
                          condition->choices.field->name, among(filter, reached));
        } else if (!condition->passed) {
            buffer_printf(out, "No sample%s has %s.", among(filter, reached),
                          buffer_text(&condition->text));
            suggest_values(condition, out);
        }
        reached = condition->passed;
    }
}
