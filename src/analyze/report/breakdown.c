#include "analyze/report/breakdown.h"

#include "sample/estimate.h"

struct data_src_cost {
    struct data_src_key {
        uint64_t event_index, data_source, estimated_level;
    } key;
    const char *parts[PART_COUNT];
    uint64_t cost;
};

struct breakdown breakdown_make(void)
{
    return (struct breakdown){TABLE_OF(struct data_src_cost)};
}

void breakdown_clear(struct breakdown *breakdown)
{
    table_clear(&breakdown->data_srcs);
}

void breakdown_add(struct breakdown *breakdown, struct resolved_sample *resolved)
{
    enum estimated_level level = sample_estimate(resolved->sample).level;
    struct data_src_key key = {resolved->event_index, resolved->sample->data_source, level};
    bool is_new = false;
    struct data_src_cost *data_src = table_insert(&breakdown->data_srcs, &key, &is_new);
    for (unsigned part = 0; is_new && part < PART_COUNT; part++)
        data_src->parts[part] = resolved_data_source(resolved, part);
    if (!data_src->parts[PART_LEVEL])
        data_src->parts[PART_LEVEL] = estimated_level_name(level);
    data_src->cost += resolved->cost;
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
    TABLE_FOR(struct data_src_cost, data_src, &breakdown->data_srcs) {
        if (data_src->key.event_index == event_index && data_src->parts[part] && data_src->cost)
            portion_named(&portions, data_src->parts[part])->cost += data_src->cost;
    }
    vec_sort(&portions.all, by_falling_cost);
    return portions;
}

void portions_clear(struct portions *portions)
{
    vec_clear(&portions->all);
}
