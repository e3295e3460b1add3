#include "analyze/filter/choices.h"

#include "analyze/filter/keywords.h"
#include "analyze/filter/level_match.h"
#include "base/text.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <math.h>
#include <strings.h>

/* The kernel keeps this much of a thread's name. */
#define COMM_BYTES 15

void choices_clear(struct choices *choices)
{
    word_list_clear(&choices->patterns);
    vec_clear(&choices->numbers);
    buffer_clear(&choices->scratch);
}

/* Names such as [heap] and w[].packets are taken literally first. */
static bool text_matches(const struct field *field, const char *pattern, const char *text)
{
    if (field->traits & FIELD_IS_LEVEL && level_implies(text, pattern))
        return true;
    if (field->traits & FIELD_IS_KEYWORD)
        return strcasecmp(pattern, text) == 0 || fnmatch(pattern, text, FNM_CASEFOLD) == 0;
    if (strcmp(pattern, text) == 0)
        return true;
    bool is_mapping_name = pattern[0] == '[' && strchr(pattern, ']') == strrchr(pattern, 0) - 1;
    return !is_mapping_name && fnmatch(pattern, text, 0) == 0;
}

static void add_pattern(struct choices *choices, const char *pattern)
{
    vec_push(&choices->patterns.all, string_copy(pattern));
}

static struct error *add_keyword(struct choices *choices, const char *item)
{
    SCOPED(word_list) values = {0};
    keywords_list(choices->field, &values);
    VEC_FOR(value, &values.all) {
        if (text_matches(choices->field, item, *value)) {
            add_pattern(choices, item);
            return NULL;
        }
    }
    SCOPED(buffer) valid = {0};
    keywords_describe(choices->field, &valid);
    return error_usage("%s is never '%s'; its values are %s", choices->field->name, item,
                       buffer_text(&valid));
}

static void add_name(struct choices *choices, const char *item)
{
    add_pattern(choices, item);
    /* perf takes a binary's whole path too. */
    if (choices->field == field_find("code_object") && strchr(item, '/'))
        add_pattern(choices, path_base_name(item));
    if (choices->field == field_find("comm") && strlen(item) > COMM_BYTES &&
        strcspn(item, "*?[\\") >= COMM_BYTES)
        vec_push(&choices->patterns.all, string_format("%.*s", COMM_BYTES, item));
}

static const char *digits_of(const struct field *field)
{
    if (field->format == FORMAT_ADDRESS)
        return "0123456789abcdefABCDEFxX";
    if (field->format == FORMAT_SIGNED)
        return "0123456789-";
    return field->traits & FIELD_HAS_BUCKETS ? "0123456789." : "0123456789";
}

/* Whether it is a glob that some number matches, as JSON writes them. */
static bool is_glob_for_numbers(const struct field *field, const char *glob)
{
    size_t literal = strcspn(glob, "*?[");
    if (!glob[literal] ||
        (field->format == FORMAT_ADDRESS ? strncasecmp(glob, "0x", MIN(literal, 2)) != 0
                                         : text_starts_with(glob, "0x")))
        return false;
    for (const char *at = glob; *at; at++) {
        size_t length = *at == '[' && strchr(at, ']') ? strcspn(at, "]") + 1 : 1;
        OWNED_MEMORY char *one = string_format("%.*s", (int)length, at);
        bool matches_digit = false;
        for (const char *digit = digits_of(field); *digit; digit++)
            matches_digit |= fnmatch(one, (char[]){*digit, 0}, 0) == 0;
        if (!matches_digit)
            return false;
        at += length - 1;
    }
    return true;
}

/* Text shows an estimated latency as its bucket: 100-200 ns. */
static struct error *add_bucket(struct choices *choices, struct quantity from, const char *item,
                                const char *upper_end)
{
    struct latency_bucket bucket = latency_bucket_of((double)from.value);
    struct quantity below;
    const char *rest = quantity_read(choices->field, upper_end, &below);
    if (!rest || *rest || (double)below.value != bucket.below_ns ||
        !quantity_has_unit_of(below, cell_ns(1)))
        return error_usage("latency has no bucket '%s'; they are 1-2, 2-5, 5-10 ns and so on, and "
                           "other ranges are two comparisons such as 'latency>=5'",
                           item);
    vec_push(&choices->numbers, (struct quantity){from.value, cost_unit_name(COST_NS), true});
    return NULL;
}

static struct error *check_whole(const struct field *field, long double value, const char *item)
{
    if (value != floorl(value))
        return error_usage("%s is never '%s'; its values are whole numbers", field->name, item);
    uint64_t number = (uint64_t)fabsl(value);
    if (field == field_find("cacheline") && number != CACHE_LINE_OF(number))
        return error_usage(
            "cacheline is never '%s'; the line that holds that address is 0x%" PRIx64, item,
            (uint64_t)CACHE_LINE_OF(number));
    if (field == field_find("data_page_size") && __builtin_popcountll(number) != 1)
        return error_usage(
            "data_page_size is never '%s'; its values are powers of two, such as 4K, 2M and 1G",
            item);
    return NULL;
}

static struct error *add_number(struct choices *choices, const char *item)
{
    const struct field *field = choices->field;
    if (is_glob_for_numbers(field, item)) {
        add_pattern(choices, item);
        return NULL;
    }
    struct quantity number;
    const char *rest = quantity_read(field, item, &number);
    if (rest && *rest == '-' && field->traits & FIELD_HAS_BUCKETS)
        return add_bucket(choices, number, item, rest + 1);
    if (!rest || *rest)
        return error_usage("'%s' is not a%s %s, which is %s", item,
                           strchr("aeiou", field->name[0]) ? "n" : "", field->name,
                           quantity_examples(field));
    if (!(field->traits & FIELD_HAS_BUCKETS))
        TRY(check_whole(field, number.value, item));
    vec_push(&choices->numbers, number);
    return NULL;
}

static bool has_names(const struct field *field)
{
    return !field_is_numeric(field) && !(field->traits & FIELD_IS_KEYWORD);
}

static struct error *add_item(struct choices *choices, const char *item)
{
    bool is_null = !*item || strcasecmp(item, "null") == 0;
    choices->has_null |= is_null;
    if (choices->field == field_find("code_object") && strchr(item, '/') &&
        !path_base_name(item)[strspn(path_base_name(item), "*")])
        return error_usage("code_object is a file's name, so it cannot match the directory '%s'",
                           item);
    if (has_names(choices->field))
        add_name(choices, item);
    else if (!is_null)
        return field_is_numeric(choices->field) ? add_number(choices, item)
                                                : add_keyword(choices, item);
    return NULL;
}

struct error *choices_add_list(struct choices *choices, const char *list)
{
    SCOPED(word_list) items = {0};
    word_list_split(&items, list);
    if (!items.all.count)
        return error_usage("the list '%s' names no %s", list, choices->field->name);
    VEC_FOR(item, &items.all)
        TRY(add_item(choices, *item));
    return NULL;
}

static bool is_keyword_with_comma(const struct field *field, const char *value)
{
    SCOPED(choices) trial = {.field = field};
    OWNED(error) *error = add_keyword(&trial, value);
    return !error;
}

struct error *choices_add_value(struct choices *choices, const char *value)
{
    const struct field *field = choices->field;
    if (has_names(field)) {
        if (!strchr(value, ',') || strpbrk(value, "*?\\") || !value[strspn(value, ", ")])
            return add_item(choices, value);
        add_name(choices, value);
    } else if (field->traits & FIELD_IS_LEVEL && strchr(value, ',') &&
               is_keyword_with_comma(field, value)) {
        /* Such as "Remote core, same node L3 hit". */
        return add_item(choices, value);
    }
    return *value ? choices_add_list(choices, value) : add_item(choices, value);
}

/* An estimate is hardly ever equal to a number, so one in its bucket matches. */
static bool number_matches(const struct field *field, struct quantity number, struct cell cell)
{
    if (!quantity_has_unit_of(number, cell))
        return false;
    if (!cell_is_ns(cell))
        return quantity_compare(field, cell, number) == 0;
    struct latency_bucket bucket = latency_bucket_of(cell.real);
    return (double)number.value >= bucket.from_ns && (double)number.value < bucket.below_ns;
}

bool choices_match(struct choices *choices, struct cell cell)
{
    const struct field *field = choices->field;
    if (!cell.text)
        return choices->has_null;
    VEC_FOR(number, &choices->numbers) {
        if (number_matches(field, *number, cell))
            return true;
    }
    if (!choices->patterns.all.count)
        return false;
    /* Text is not copied: level_implies() tells an estimate by its address. */
    const char *text = cell.text;
    if (field->format != FORMAT_TEXT) {
        choices->scratch.size = 0;
        cell_append_exact(&choices->scratch, field->format, cell);
        text = buffer_text(&choices->scratch);
    }
    VEC_FOR(pattern, &choices->patterns.all) {
        uint64_t address = 0;
        if (text_matches(field, *pattern, text) ||
            (cell.text == cell_number_mark && text_to_number(*pattern, &address) &&
             address == cell.number))
            return true;
    }
    return false;
}
