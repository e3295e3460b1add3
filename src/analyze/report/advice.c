#include "analyze/report/advice.h"

#include "resolve/user_code.h"

/* Advice has to concern this part of an event's cost, and this many samples. */
#define SMALLEST_PART 20
#define SMALLEST_PART_FOR_PAGES 10 /* they gain the least */
#define FEWEST_SAMPLES 16
/* The code is read for only so many of each event's sites. */
#define MOST_SITES 100

/** The misses of one instruction in one pattern, in the recording being read. */
struct site {
    struct site_key {
        const struct code_names *code;
        const char *data, *holder;
        uint32_t event_index, pattern;
    } key;
    struct amount amount;
    struct executions executions;
    uint64_t small_block_cost;
    struct estimate estimate; /* the one with the largest footprint */
    const char *own_struct;
    enum origin origin;
};

/** All code counts, as an instruction that has lost its index has no page size itself. */
struct data_pages {
    const char *key;
    uint64_t small_cost, huge_cost;
};

struct known_binary {
    const struct binary *key;
    bool is_built_by_user;
};

struct advice *advice_new(void)
{
    struct advice *advice = NEW(struct advice);
    advice->sites = TABLE_OF(struct site);
    advice->binaries = TABLE_OF(struct known_binary);
    advice->pages = TABLE_OF(struct data_pages);
    return advice;
}

void advice_free(struct advice *advice)
{
    if (!advice)
        return;
    layouts_free(advice->layouts);
    table_clear(&advice->sites);
    table_clear(&advice->binaries);
    table_clear(&advice->pages);
    vec_clear(&advice->all);
    free(advice);
}

static const char *own_struct_of(struct resolved_sample *resolved)
{
    const struct pointee *at = &resolved_type(resolved)->at;
    if (!at->type || at->type->kind != DWARFVARS_STRUCT || type_is_from_library(at->vars, at->type))
        return NULL;
    return resolved_type_names(resolved).type;
}

static enum origin origin_of(struct resolved_sample *resolved)
{
    const struct data_names *data = resolved_data(resolved);
    if (!data_has_name(data))
        return ORIGIN_UNKNOWN;
    if (data->variable)
        return ORIGIN_VARIABLE;
    return resolved->sample->block.is_mapping ? ORIGIN_MMAP : ORIGIN_ALLOCATOR;
}

static void add_page(struct advice *advice, struct resolved_sample *resolved)
{
    const struct data_names *data = resolved_data(resolved);
    if (data->kind != KIND_HEAP && data->kind != KIND_GLOBAL)
        return;
    struct data_pages *pages = table_insert(&advice->pages, &data->data, NULL);
    bool is_small = resolved->sample->data_page_size < HUGE_PAGE_BYTES;
    *(is_small ? &pages->small_cost : &pages->huge_cost) += resolved->cost;
}

static void add_miss(struct advice *advice, struct resolved_sample *resolved)
{
    const struct sample *sample = resolved->sample;
    const struct data_names *data = resolved_data(resolved);
    struct estimate estimate = sample_estimate(sample);
    bool is_new = false;
    struct site *site = table_insert(&advice->sites,
                                     &(struct site_key){resolved_code(resolved), data->data,
                                                        resolved_holder(resolved),
                                                        resolved->event_index, estimate.pattern},
                                     &is_new);
    if (is_new) {
        site->own_struct = own_struct_of(resolved);
        site->origin = origin_of(resolved);
    }
    if (estimate.footprint >= site->estimate.footprint)
        site->estimate = estimate;
    amount_add_sample(&site->amount, resolved);
    executions_add(&site->executions, executions_of_sample(sample));
    if (data->kind == KIND_HEAP && sample->block.size < HUGE_PAGE_BYTES)
        site->small_block_cost += resolved->cost;
}

static bool can_be_advised(struct advice *advice, struct resolved_sample *resolved)
{
    if (!resolved->recording_has_estimates && !data_source_has_level(resolved->sample->data_source))
        return false;
    const struct code_names *code = resolved_code(resolved);
    bool is_new = false;
    struct known_binary *known = table_insert(&advice->binaries, &code->binary, &is_new);
    if (is_new)
        known->is_built_by_user = code_is_built_by_user(code);
    return known->is_built_by_user;
}

void advice_add(struct advice *advice, struct resolved_sample *resolved)
{
    if (resolved->recording_has_estimates && resolved->sample->data_page_size)
        add_page(advice, resolved);
    if (!can_be_advised(advice, resolved))
        return;
    if (!advice->layouts) {
        advice->names = resolved->names;
        advice->layouts =
            layouts_new(&(struct layout_request){.top = SMALLEST_PART, .wants_only_splits = true},
                        advice->names);
    }
    layouts_add(advice->layouts, resolved);
    if (misses_of_sample(resolved->sample, resolved->cost).missed_cost &&
        !resolved_is_spinning(resolved))
        add_miss(advice, resolved);
}

/* Pages belong to the data, whatever code uses it. */
static bool are_one_change(const struct suggestion *a, const struct suggestion *b)
{
    if (a->kind != b->kind || a->event_index != b->event_index)
        return false;
    if (a->kind == ADVICE_HUGE_PAGES || a->kind == ADVICE_PREFETCH) {
        if (a->data != b->data)
            return false;
        if (a->kind == ADVICE_HUGE_PAGES)
            return true;
    }
    return a->symbol == b->symbol &&
           (a->remedies.loop == b->remedies.loop || a->remedies.srcline == b->remedies.srcline);
}

static void suggest(struct advice *advice, const struct suggestion *suggestion)
{
    VEC_FOR(earlier, &advice->all) {
        if (are_one_change(earlier, suggestion)) {
            amount_add(&earlier->amount, suggestion->amount);
            if (earlier->data == suggestion->data && suggestion->holder &&
                earlier->holder != suggestion->holder)
                earlier->holder = NULL;
            return;
        }
    }
    vec_push(&advice->all, *suggestion);
}

static void examine(struct advice *advice, const struct site *site,
                    struct typed_functions *functions)
{
    const struct data_pages *pages = table_find(&advice->pages, &site->key.data);
    struct missing_access access = {site->key.code, site->estimate, site->own_struct,
                                    pages && pages->small_cost > pages->huge_cost};
    access.estimate.latency_ns = executions_mean_ns(site->executions);
    struct suggestion suggestion = {.event_index = site->key.event_index,
                                    .amount = site->amount,
                                    .symbol = site->key.code->label,
                                    .data = site->key.data,
                                    .holder = site->key.holder,
                                    .origin = site->origin,
                                    .has_small_blocks =
                                        site->small_block_cost > site->amount.cost / 2,
                                    .own_struct = site->own_struct,
                                    .latency_ns = access.estimate.latency_ns,
                                    .remedies = remedies_for(&access, functions, advice->names)};
    for (suggestion.kind = 0; suggestion.kind < ADVICE_KIND_COUNT; suggestion.kind++) {
        if (suggestion.remedies.applies[suggestion.kind])
            suggest(advice, &suggestion);
    }
}

static int by_event_then_cost(uint32_t a_event, const struct amount *a, uint32_t b_event,
                              const struct amount *b)
{
    return a_event != b_event ? COMPARE(a_event, b_event) : amount_compare(a, b);
}

static int compare_sites(const void *left, const void *right)
{
    const struct site *a = left, *b = right;
    return by_event_then_cost(a->key.event_index, &a->amount, b->key.event_index, &b->amount);
}

void advice_end_recording(struct advice *advice, const struct ended_recording *recording)
{
    table_freeze(&advice->sites);
    array_sort(advice->sites.entries, advice->sites.count, sizeof(struct site), compare_sites);
    const struct site *costliest = NULL; /* of the event */
    TABLE_FOR(struct site, site, &advice->sites) {
        if (!costliest || costliest->key.event_index != site->key.event_index)
            costliest = site;
        if (site - costliest < MOST_SITES)
            examine(advice, site, recording->functions);
    }
    table_clear(&advice->sites);
    table_clear(&advice->binaries);
    table_clear(&advice->pages);
    if (advice->layouts)
        layouts_end_recording(advice->layouts, recording);
}

/* A list's nodes are reached by pointers, which a second array does not have. */
static bool is_list(const struct advice *advice, const struct layout *layout)
{
    VEC_FOR(each, &advice->all) {
        if (each->kind == ADVICE_CONTIGUOUS_NODES && each->own_struct == layout->type->shape.name)
            return true;
    }
    return false;
}

static void add_split(struct advice *advice, const struct layout *layout)
{
    VEC_FOR(change, &layout->advice.changes) {
        const struct type_user *user = change->best_user;
        if (change->kind == CHANGE_SPLIT && !change->is_presumed && !is_list(advice, layout))
            vec_push(&advice->all,
                     (struct suggestion){
                         ADVICE_SPLIT_STRUCT, layout->event_index, user->amount, user->function,
                         user->data, user->holder, .own_struct = layout->type->shape.name,
                         .remedies.srcline = user->srcline, .layout = layout, .change = change});
    }
}

static int compare_suggestions(const void *left, const void *right)
{
    const struct suggestion *a = left, *b = right;
    int order = by_event_then_cost(a->event_index, &a->amount, b->event_index, &b->amount);
    return order ? order : COMPARE(a->kind, b->kind);
}

void advice_finish(struct advice *advice, const struct overview *overview)
{
    if (!advice->layouts)
        return;
    layouts_finish(advice->layouts, overview);
    VEC_FOR(layout, &advice->layouts->shown)
        add_split(advice, *layout);
    size_t kept = 0;
    VEC_FOR(each, &advice->all) {
        uint64_t whole = overview->events.items[each->event_index].kept.cost;
        uint64_t part = each->kind == ADVICE_HUGE_PAGES ? SMALLEST_PART_FOR_PAGES : SMALLEST_PART;
        if (each->amount.samples >= FEWEST_SAMPLES && each->amount.cost >= whole / part)
            advice->all.items[kept++] = *each;
    }
    advice->all.count = kept;
    vec_sort(&advice->all, compare_suggestions);
}

const char *advice_kind_name(enum advice_kind kind)
{
    static const char *const names[] = {
        [ADVICE_LOOP_ORDER] = "loop_order",     [ADVICE_BLOCKING] = "blocking",
        [ADVICE_SPLIT_STRUCT] = "split_struct", [ADVICE_CONTIGUOUS_NODES] = "contiguous_nodes",
        [ADVICE_PREFETCH] = "prefetch",         [ADVICE_HUGE_PAGES] = "huge_pages"};
    return names[kind];
}
