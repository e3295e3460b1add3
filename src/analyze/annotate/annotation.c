#include "analyze/annotate/annotation.h"

#include "analyze/name_match.h"
#include "base/spelling.h"

#include <fnmatch.h>

struct placed_function {
    struct function_place {
        const char *label, *object;
        uint64_t start;
        struct file_identity build;
    } key;
    struct annotated_function *function;
};

struct function_of_code {
    const struct code_names *key;
    struct annotated_function *function;
};

struct annotation *annotation_new(const struct annotation_request *request, struct names *names)
{
    struct annotation *annotation = NEW(struct annotation);
    *annotation = (struct annotation){.request = *request,
                                      .names = names,
                                      .by_place = TABLE_OF(struct placed_function),
                                      .by_code = TABLE_OF(struct function_of_code)};
    annotation->hit_rows = grouping_new(&(struct grouping_options){.has_details = true});
    return annotation;
}

static void function_free(struct annotated_function *function)
{
    TABLE_FOR(struct hit, hit, &function->hit_table)
        vec_clear(&hit->amounts.all);
    table_clear(&function->hit_table);
    vec_clear(&function->hits);
    vec_clear(&function->amounts.all);
    listing_clear(&function->listing);
    free(function);
}

void annotation_free(struct annotation *annotation)
{
    if (!annotation)
        return;
    VEC_FOR(function, &annotation->all)
        function_free(*function);
    vec_clear(&annotation->all);
    vec_clear(&annotation->shown);
    table_clear(&annotation->by_place);
    table_clear(&annotation->by_code);
    grouping_free(annotation->hit_rows);
    free(annotation);
}

static enum function_match match_of(const char *wanted, const struct code_names *code)
{
    if (!wanted || strcmp(wanted, code->label) == 0)
        return FUNCTION_IS_IT;
    if (name_abbreviates(wanted, code->label) || fnmatch(wanted, code->label, 0) == 0)
        return FUNCTION_RESEMBLES;
    const struct dwarfvars_function *function = binary_innermost_call(code->binary, code->address);
    for (; function; function = function->caller) {
        if ((function->name && name_abbreviates(wanted, function->name)) ||
            (function->linkage_name && strcmp(wanted, function->linkage_name) == 0))
            return function->caller ? FUNCTION_INLINES_IT : FUNCTION_RESEMBLES;
    }
    return FUNCTION_UNWANTED;
}

static struct annotated_function *find_function(struct annotation *annotation,
                                                const struct code_names *code)
{
    struct function_place place = {code->label, code->dso, .start = code->function_start};
    if (code->binary)
        place.build = code->binary->identity;
    else
        place.start = 0; /* a run-time address, which differs between recordings */
    struct placed_function *placed = table_insert(&annotation->by_place, &place, NULL);
    if (!placed->function) {
        placed->function = NEW(struct annotated_function);
        *placed->function =
            (struct annotated_function){code->symbol,
                                        code->label,
                                        code->dso,
                                        .has_start = code->symbol || code->function_start,
                                        .is_binary_missing = code->is_binary_missing,
                                        .hit_table = TABLE_OF(struct hit),
                                        .start = place.start};
        vec_push(&annotation->all, placed->function);
    }
    return placed->function;
}

static struct annotated_function *function_of(struct annotation *annotation,
                                              const struct code_names *code)
{
    struct function_of_code *known = table_insert(&annotation->by_code, &code, NULL);
    if (!known->function) {
        struct annotated_function *function = known->function = find_function(annotation, code);
        enum function_match match = match_of(annotation->request.symbol, code);
        function->match = MAX(function->match, match);
        function->binary = code->binary;
    }
    return known->function;
}

static void amounts_add(struct amounts *amounts, const struct resolved_sample *resolved)
{
    while (amounts->all.count <= resolved->event_index)
        vec_push(&amounts->all, (struct amount){0});
    amount_add_sample(&amounts->all.items[resolved->event_index], resolved);
}

static uint64_t offset_of(struct resolved_sample *resolved)
{
    const struct code_names *code = resolved_code(resolved);
    return code->binary || code->symbol ? resolved_symbol_offset(resolved) : NO_PLACE_OFFSET;
}

static struct error *add_sample(void *context, struct resolved_sample *resolved)
{
    struct annotation *annotation = context;
    struct annotated_function *function = function_of(annotation, resolved_code(resolved));
    bool is_described = annotation->request.uses_shown_values;
    /* The heading has the shim's cost. Its code is shown only to those who ask for it. */
    if (is_described && !annotation->request.symbol && resolved_is_in_shim(resolved))
        function->match = FUNCTION_UNWANTED;
    struct type_names names = resolved_type_names(resolved);
    struct hit_key key = {offset_of(resolved),
                          is_described ? resolved_data_label(resolved)
                                       : resolved_data(resolved)->data,
                          names.type, names.member, resolved_holder(resolved)};
    struct hit *hit = table_insert(&function->hit_table, &key, NULL);
    if (!hit->number)
        hit->number = ++annotation->hit_count;
    grouping_add_with_key(annotation->hit_rows, resolved, hit->number);
    amounts_add(&hit->amounts, resolved);
    amounts_add(&function->amounts, resolved);
    return NULL;
}

struct ranked_function {
    struct amount amount;
    size_t index;
};

static int by_falling_cost(const void *left, const void *right)
{
    const struct ranked_function *a = left, *b = right;
    return amount_compare(&a->amount, &b->amount);
}

/* False if no function has come as far as the event. */
static bool choose_for_event(struct annotation *annotation, enum function_match match, size_t event)
{
    OWNED_VEC VEC(struct ranked_function) ranking = {0};
    bool has_event = false;
    for (size_t i = 0; i < annotation->all.count; i++) {
        const struct annotated_function *function = annotation->all.items[i];
        struct amount amount = amounts_of_event(&function->amounts, event);
        has_event |= event < function->amounts.all.count;
        if (function->match == match && amount.samples)
            vec_push(&ranking, (struct ranked_function){amount, i});
    }
    vec_sort(&ranking, by_falling_cost);
    if (annotation->request.top)
        ranking.count = MIN(ranking.count, annotation->request.top);
    VEC_FOR(ranked, &ranking)
        annotation->all.items[ranked->index]->is_chosen = true;
    return has_event;
}

/* Costs only grow, so a function that is chosen in the end was also chosen after the last
 * recording that has samples in it, when its binary was open. */
static void choose(struct annotation *annotation)
{
    enum function_match best = FUNCTION_INLINES_IT;
    VEC_FOR(function, &annotation->all) {
        (*function)->is_chosen = false;
        best = MAX(best, (*function)->match);
    }
    for (size_t event = 0; choose_for_event(annotation, best, event); event++)
        continue;
    annotation->left_out = 0;
    VEC_FOR(function, &annotation->all)
        annotation->left_out += (*function)->match == best && !(*function)->is_chosen;
}

static void make_listing(const struct annotation *annotation, struct annotated_function *function,
                         const struct ended_recording *recording)
{
    struct listing_source source = {function->binary, function->start, annotation->names,
                                    recording};
    if (function->binary && function->has_start && annotation->request.lists_unsampled &&
        !function->listing.lines.count)
        listing_add_function(&function->listing, &source);
    TABLE_FOR(struct hit, hit, &function->hit_table)
        listing_add_line(&function->listing, &source, hit->key.offset);
    if (function->binary)
        function->recorded = catalog_options(recording->catalog)->recorded.modified;
}

static void end_recording(void *context, const struct ended_recording *recording)
{
    struct annotation *annotation = context;
    choose(annotation);
    VEC_FOR(function, &annotation->all) {
        if ((*function)->is_chosen)
            make_listing(annotation, *function, recording);
        (*function)->binary = NULL;
    }
    table_clear(&annotation->by_code);
}

struct sample_sink annotation_sink(struct annotation *annotation)
{
    return (struct sample_sink){add_sample, annotation, .end_recording = end_recording};
}

static double weight_of(const struct amounts *amounts, const struct overview *overview)
{
    double weight = 0;
    for (size_t i = 0; i < amounts->all.count; i++)
        weight += (double)amounts->all.items[i].cost /
                  (double)MAX(overview->events.items[i].kept.cost, 1);
    return weight;
}

static uint64_t first_sample(const struct amounts *amounts)
{
    uint64_t first = UINT64_MAX;
    VEC_FOR(amount, &amounts->all)
        first = amount->samples ? MIN(first, amount->first) : first;
    return first;
}

static int by_offset_then_weight(const void *left, const void *right)
{
    const struct hit *a = *(const struct hit *const *)left, *b = *(const struct hit *const *)right;
    if (a->key.offset != b->key.offset)
        return COMPARE(a->key.offset, b->key.offset);
    return a->weight != b->weight ? COMPARE(b->weight, a->weight)
                                  : COMPARE(first_sample(&a->amounts), first_sample(&b->amounts));
}

static int by_falling_weight(const void *left, const void *right)
{
    const struct annotated_function *a = *(struct annotated_function *const *)left;
    const struct annotated_function *b = *(struct annotated_function *const *)right;
    return a->weight != b->weight ? COMPARE(b->weight, a->weight) : COMPARE(a->start, b->start);
}

void annotation_finish(struct annotation *annotation, const struct overview *overview)
{
    VEC_FOR(listed, &annotation->all) {
        struct annotated_function *function = *listed;
        if (!function->is_chosen)
            continue;
        TABLE_FOR(struct hit, hit, &function->hit_table) {
            hit->weight = weight_of(&hit->amounts, overview);
            vec_push(&function->hits, hit);
        }
        vec_sort(&function->hits, by_offset_then_weight);
        function->weight = weight_of(&function->amounts, overview);
        vec_push(&annotation->shown, function);
    }
    vec_sort(&annotation->shown, by_falling_weight);
}

char *annotation_nearest_name(const struct annotation *annotation)
{
    SCOPED(spelling) spelling = {.typed = annotation->request.symbol};
    VEC_FOR(function, &annotation->all)
        spelling_offer(&spelling, (*function)->label);
    return TAKE(spelling.nearest);
}
