#include "analyze/report/breakdown.h"

struct source_cost {
    struct source_key {
        uint64_t event_index, data_source;
    } key;
    const char *parts[PART_COUNT];
    uint64_t cost;
};

struct breakdown breakdown_make(void)
{
    return (struct breakdown){TABLE_OF(struct source_cost)};
}

void breakdown_clear(struct breakdown *breakdown)
{
    table_clear(&breakdown->sources);
}

void breakdown_add(struct breakdown *breakdown, struct resolved_sample *resolved)
{
    struct source_key key = {resolved->event_index, resolved->sample->data_source};
    bool is_new = false;
    struct source_cost *source = table_insert(&breakdown->sources, &key, &is_new);
    for (unsigned part = 0; is_new && part < PART_COUNT; part++)
        source->parts[part] = resolved_data_source(resolved, part);
    source->cost += resolved->cost;
}

static struct portion *portion_named(struct portions *portions, const char *name)
{
    VEC_FOR(portion, &portions->all) {
        if (portion->name == name)
            return portion;
    }
    vec_push(&portions->all, (struct portion){.name = name});
    return vec_last(&portions->all);
}

static int by_falling_cost(const void *left, const void *right)
{
    const struct portion *a = left, *b = right;
    return a->cost != b->cost ? COMPARE(b->cost, a->cost) : strcmp(a->name, b->name);
}

struct portions breakdown_portions(const struct breakdown *breakdown, uint32_t event_index,
                                   enum data_source_part part)
{
    struct portions portions = {0};
    TABLE_FOR(struct source_cost, source, &breakdown->sources) {
        if (source->key.event_index == event_index && source->parts[part] && source->cost)
            portion_named(&portions, source->parts[part])->cost += source->cost;
    }
    vec_sort(&portions.all, by_falling_cost);
    return portions;
}

void portions_clear(struct portions *portions)
{
    vec_clear(&portions->all);
}
