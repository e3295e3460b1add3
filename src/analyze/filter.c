#include "analyze/filter.h"

#include "analyze/level_match.h"
#include "analyze/totals.h"
#include "base/clock.h"
#include "base/table.h"
#include "base/text.h"
#include "base/word_list.h"

#include <fnmatch.h>
#include <math.h>
#include <strings.h>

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

struct comparison {
    unsigned orders; /* 0 if the condition has patterns instead */
    long double bound;
    const char *unit; /* that a latency must have; or NULL */
};

struct condition {
    const struct field *field;
    struct word_list patterns; /* one must match */
    struct comparison comparison;
    bool is_negated, is_list;
    bool has_met_value, has_rejected;
    struct table verdicts; /* by interned text */
};

void filter_clear(struct filter *filter)
{
    VEC_FOR(condition, &filter->conditions) {
        word_list_clear(&(*condition)->patterns);
        table_clear(&(*condition)->verdicts);
        free(*condition);
    }
    vec_clear(&filter->conditions);
    buffer_clear(&filter->scratch);
}

static struct condition *add_condition(struct filter *filter, const struct field *field)
{
    struct condition *condition = NEW(struct condition);
    *condition = (struct condition){.field = field, .verdicts = TABLE_OF(struct known_verdict)};
    vec_push(&filter->conditions, condition);
    return condition;
}

static bool is_numeric(const struct field *field)
{
    return field->format != FORMAT_TEXT && field->format != FORMAT_PLACE;
}

/* `sign` starts with < or >. */
static struct error *add_comparison(struct filter *filter, const struct field *field,
                                    const char *sign)
{
    if (!is_numeric(field))
        return error_usage("%s is no number, so --where takes = or != for it", field->name);
    struct comparison comparison = {.orders = *sign == '<' ? ORDER_BELOW : ORDER_ABOVE};
    const char *number = sign + 1;
    if (*number == '=') {
        comparison.orders |= ORDER_EQUAL;
        number++;
    }
    char *rest = NULL;
    comparison.bound = strtold(number, &rest);
    bool is_number = rest > number && isfinite(comparison.bound);
    rest += strspn(rest, " ");
    if (field->traits & FIELD_HAS_BUCKETS && name_is_among(rest, "ns,cycles"))
        comparison.unit = rest;
    if (!is_number || (*rest && !comparison.unit))
        return error_usage("--where compares %s with a number, not with '%s'", field->name, number);
    add_condition(filter, field)->comparison = comparison;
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
    if (is_comparison)
        return add_comparison(filter, field, sign);
    const char *pattern = sign + is_negated + 1;
    pattern += !is_negated && *pattern == '=';
    struct condition *condition = add_condition(filter, field);
    condition->is_negated = is_negated;
    vec_push(&condition->patterns.all, string_copy(pattern + strspn(pattern, " ")));
    return NULL;
}

struct error *filter_add_list(struct filter *filter, const char *field_name, const char *list)
{
    const struct field *field = NULL;
    TRY(field_require(field_name, "field", &field));
    struct condition *condition = NULL;
    /* Repeating the option extends its list. */
    VEC_FOR(other, &filter->conditions) {
        if ((*other)->field == field && (*other)->is_list)
            condition = *other;
    }
    if (!condition)
        condition = add_condition(filter, field);
    condition->is_list = true;
    word_list_split(&condition->patterns, list);
    VEC_FOR(item, &condition->patterns.all) {
        uint64_t number = 0;
        if (field->format == FORMAT_NUMBER && !text_to_number(*item, &number))
            return error_usage("'%s' is not a %s", *item, field->name);
        /* perf takes a binary's whole path too. */
        if (field == field_find("code_object"))
            memmove(*item, path_base_name(*item), strlen(path_base_name(*item)) + 1);
    }
    return NULL;
}

/* An empty text leaves the moment as it is. */
static bool parse_moment(const char *text, const char *end, uint64_t *ns)
{
    if (text == end)
        return true;
    char *stop = NULL;
    double seconds = strtod(text, &stop);
    if (stop != end || !isfinite(seconds) || seconds < 0)
        return false;
    *ns = (uint64_t)(MIN(seconds, 1e10) * (double)NS_PER_SECOND + 0.5);
    return true;
}

struct error *filter_set_time(struct filter *filter, const char *text)
{
    const char *comma = strchr(text, ',');
    filter->has_time = true;
    filter->from_ns = 0;
    filter->to_ns = UINT64_MAX;
    if (!comma || !parse_moment(text, comma, &filter->from_ns) ||
        !parse_moment(comma + 1, comma + strlen(comma), &filter->to_ns))
        return error_usage("--time takes FROM,TO in seconds from the start, not '%s'", text);
    if (filter->from_ns > filter->to_ns)
        return error_usage("--time %s ends before it starts", text);
    return NULL;
}

bool filter_is_active(const struct filter *filter)
{
    return filter->conditions.count || filter->operations || filter->has_time;
}

/* Names such as [heap] and w[].packets are taken literally first. */
static bool text_matches(const struct field *field, const char *pattern, const char *text)
{
    if (field->traits & FIELD_IS_KEYWORD)
        return strcasecmp(pattern, text) == 0 || fnmatch(pattern, text, FNM_CASEFOLD) == 0;
    if (strcmp(pattern, text) == 0)
        return true;
    bool is_mapping_name = pattern[0] == '[' && strchr(pattern, ']') == strrchr(pattern, 0) - 1;
    return !is_mapping_name && fnmatch(pattern, text, 0) == 0;
}

/* An estimate is hardly ever equal to a number, so one in its bucket matches, as does the bucket
 * that text shows: 100-200 ns. */
static bool names_bucket(const char *pattern, double ns)
{
    struct latency_bucket bucket = latency_bucket_of(ns);
    char *rest = NULL;
    double number = strtod(pattern, &rest);
    if (rest == pattern || !(number >= bucket.from_ns && number < bucket.below_ns))
        return false;
    if (*rest == '-' && strtod(rest + 1, &rest) != bucket.below_ns)
        return false;
    rest += strspn(rest, " ");
    return !*rest || strcasecmp(rest, cost_unit_name(COST_NS)) == 0;
}

static bool compares_well(const struct condition *condition, struct cell cell)
{
    const struct comparison *comparison = &condition->comparison;
    if (!cell.text ||
        (comparison->unit && strcasecmp(comparison->unit, latency_unit_of(cell).text) != 0))
        return false;
    /* The bound is rounded as the value was, so that 1.1 is not above itself. */
    long double bound = cell_is_ns(cell) ? (double)comparison->bound : comparison->bound;
    long double value = cell.number;
    if (cell_is_ns(cell))
        value = cell.real;
    else if (condition->field->format == FORMAT_SIGNED)
        value = (int64_t)cell.number;
    return comparison->orders & (value < bound   ? ORDER_BELOW
                                 : value > bound ? ORDER_ABOVE
                                                 : ORDER_EQUAL);
}

static bool cell_matches(const struct field *field, const char *pattern, struct cell cell,
                         struct buffer *scratch)
{
    if (!cell.text)
        return !*pattern || strcasecmp(pattern, "null") == 0;
    if (field->traits & FIELD_IS_LEVEL && level_implies(cell.text, pattern))
        return true;
    if (cell_is_ns(cell) && names_bucket(pattern, cell.real))
        return true;
    uint64_t number = 0;
    if (cell.text == cell_number_mark && text_to_number(pattern, &number))
        return number == cell.number;
    scratch->size = 0;
    cell_append_exact(scratch, field->format, cell);
    return text_matches(field, pattern, buffer_text(scratch));
}

static bool any_matches(const struct condition *condition, struct cell cell, struct buffer *scratch)
{
    VEC_FOR(pattern, &condition->patterns.all) {
        if (cell_matches(condition->field, *pattern, cell, scratch))
            return true;
    }
    return false;
}

static bool matches(struct condition *condition, struct resolved_sample *resolved,
                    struct buffer *scratch)
{
    const struct field *field = condition->field;
    struct cell cell = field->get(resolved);
    condition->has_met_value |= cell.text != NULL;
    if (condition->comparison.orders)
        return compares_well(condition, cell);
    if (field->format != FORMAT_TEXT || field->traits & FIELD_IS_TRANSIENT)
        return any_matches(condition, cell, scratch);
    bool is_new = false;
    struct known_verdict *verdict = table_insert(&condition->verdicts, &cell.text, &is_new);
    if (is_new)
        verdict->matches = any_matches(condition, cell, scratch);
    return verdict->matches;
}

bool filter_keeps(struct filter *filter, struct resolved_sample *resolved)
{
    if (filter->operations && !(filter->operations & resolved->sample->access.op))
        return false;
    if (filter->has_time &&
        (resolved->time_ns < filter->from_ns || resolved->time_ns > filter->to_ns))
        return false;
    VEC_FOR(condition, &filter->conditions) {
        if (matches(*condition, resolved, &filter->scratch) == (*condition)->is_negated) {
            (*condition)->has_rejected = true;
            return false;
        }
    }
    return true;
}

const char *filter_absent_field(const struct filter *filter)
{
    VEC_FOR(condition, &filter->conditions) {
        if ((*condition)->has_rejected && !(*condition)->has_met_value)
            return (*condition)->field->name;
    }
    return NULL;
}
