#include "resolve/holders/holder_path.h"

/** Whole words, so that it has no padding. */
struct hashed_step {
    XXH128_hash_t before;
    const void *subject; /* the root's variable, or the type that is loaded from */
    uint64_t flags, stride;
    int64_t offset, distance;
    uint64_t scales[MAX_SCALES];
};

static XXH128_hash_t hash_step(struct hashed_step step, const struct distance *distance)
{
    step.distance = distance->offset;
    for (unsigned i = 0; i < distance->scale_count; i++)
        step.scales[i] = distance->scales[i];
    return XXH3_128bits(&step, offsetof(struct hashed_step, scales) +
                                   distance->scale_count * sizeof *step.scales);
}

XXH128_hash_t holder_path_hash(const struct holder_path *path)
{
    XXH128_hash_t hash =
        hash_step((struct hashed_step){.subject = path->root.variable, .flags = path->origin},
                  &path->distance);
    for (const struct load_step *load = path->loads; load; load = load->next) {
        const struct pointee *place = &load->place;
        unsigned flags = place->is_array + 2U * place->is_alone + 4U * load->is_advanced +
                         8U * load->is_in_container;
        hash = hash_step(
            (struct hashed_step){hash, place->type, flags, place->stride, .offset = place->offset},
            &load->distance);
    }
    return hash;
}
