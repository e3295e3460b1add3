#include "analyze/filter.h"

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

struct condition {
    const struct field *field;
    struct word_list patterns; /* one must match */
    bool is_negated, is_list;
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

struct error *filter_add_where(struct filter *filter, const char *text)
{
    const char *start = text + strspn(text, " ");
    size_t name_length = strcspn(start, " !=");
    const char *sign = start + name_length + strspn(start + name_length, " ");
    bool is_negated = *sign == '!';
    if (sign[is_negated] != '=')
        return error_usage("--where takes FIELD=GLOB or FIELD!=GLOB, not '%s'", text);
    OWNED_MEMORY char *name = string_format("%.*s", (int)name_length, start);
    const struct field *field = NULL;
    TRY(field_require(name, "field", &field));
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

static bool cell_matches(const struct field *field, const char *pattern, struct cell cell,
                         struct buffer *scratch)
{
    if (!cell.text)
        return !*pattern || strcasecmp(pattern, "null") == 0;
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
        if (matches(*condition, resolved, &filter->scratch) == (*condition)->is_negated)
            return false;
    }
    return true;
}
