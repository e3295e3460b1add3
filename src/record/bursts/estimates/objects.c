#include "record/bursts/estimates/objects.h"

#define FEWEST_SAMPLES 5

struct object {
    uint32_t key;
    uint32_t samples, repeats; /* the latter follow another of the object's, in their thread */
    struct interval addresses;
};

struct last_object {
    uint32_t key; /* the thread */
    uint32_t object;
};

static struct table count_objects(const struct sample_log *log, const struct site *site)
{
    struct table objects = TABLE_OF(struct object);
    SCOPED(table) threads = TABLE_OF(struct last_object);
    VEC_FOR(sample, &site->samples) {
        if (!sample->address)
            continue;
        bool is_new = false, is_new_thread = false;
        struct object *object = table_insert(&objects, &sample->object, &is_new);
        struct last_object *last =
            table_insert(&threads, &log->samples.items[sample->index].tid, &is_new_thread);
        object->samples++;
        object->repeats += is_new_thread || last->object == sample->object;
        object->addresses.first =
            is_new ? sample->address : MIN(object->addresses.first, sample->address);
        object->addresses.last = MAX(object->addresses.last, sample->address);
        last->object = sample->object;
    }
    return objects;
}

/* If the instruction went from object to object at random, an object's share of the samples would
 * also be the share of repeats among its own. */
static bool is_visited_in_turn(const struct object *object, size_t all_samples)
{
    double share = (double)object->samples / (double)all_samples;
    return object->samples >= FEWEST_SAMPLES && object->samples < all_samples &&
           object->repeats + 1 >= (1 + share) / 2 * object->samples;
}

struct address_ranges objects_divide(const struct sample_log *log, const struct site *site)
{
    SCOPED(table) objects = count_objects(log, site);
    OWNED_VEC VEC(struct interval) apart = {0};
    size_t all_samples = 0;
    TABLE_FOR(struct object, object, &objects)
        all_samples += object->samples;
    TABLE_FOR(struct object, object, &objects) {
        if (is_visited_in_turn(object, all_samples))
            vec_push(&apart, object->addresses);
    }
    vec_sort_by_key(&apart);
    struct address_ranges ranges = {0};
    uint64_t next = 0;
    VEC_FOR(range, &apart) {
        if (range->first < next) {
            vec_last(&ranges.all)->last = MAX(next - 1, range->last);
        } else {
            if (range->first > next)
                vec_push(&ranges.all, (struct interval){next, range->first - 1});
            vec_push(&ranges.all, *range);
        }
        next = MIN(vec_last(&ranges.all)->last, UINT64_MAX - 1) + 1;
    }
    vec_push(&ranges.all, (struct interval){next, UINT64_MAX});
    return ranges;
}

void address_ranges_clear(struct address_ranges *ranges)
{
    vec_clear(&ranges->all);
}
