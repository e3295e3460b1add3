#include "resolve/resolve_cache.h"

#include "sample/evsel.h"

#define FEWEST_BITS 8
/* About 75 MB. */
#define MOST_BITS 18

/** All that names depend on. */
struct circumstances {
    uint64_t ip, address, epoch;
    uint32_t pid;
    uint16_t evsel, width;
    uint8_t mode, op;
    bool is_in_frame, has_frames;
};

struct known_findings {
    struct circumstances circumstances;
    struct findings findings;
};

struct resolve_cache resolve_cache_make(void)
{
    return (struct resolve_cache){allocate(1U << FEWEST_BITS, sizeof(struct known_findings)),
                                  FEWEST_BITS, .epoch = 1};
}

void resolve_cache_clear(struct resolve_cache *cache)
{
    free(TAKE(cache->known));
}

static bool is_named_by_place(const struct sample *sample)
{
    const struct frame *frame = sample->calls.count ? sample->calls.frames : NULL;
    return !sample->registers.valid && !sample->block.id && !sample->access.is_tls &&
           sample->access.status == ACCESS_MADE && sample->access.method == ADDRESS_EXACT &&
           (!frame || (!frame->sp && frame->pc == sample->ip));
}

static bool are_alike(const struct circumstances *a, struct circumstances b)
{
    return a->ip == b.ip && a->address == b.address && a->epoch == b.epoch && a->pid == b.pid &&
           a->evsel == b.evsel && a->width == b.width && a->mode == b.mode && a->op == b.op &&
           a->is_in_frame == b.is_in_frame && a->has_frames == b.has_frames;
}

static struct findings *emptied(struct findings *findings)
{
    findings->code = NULL;
    findings->has_data = findings->has_type = findings->has_type_names = false;
    return findings;
}

static struct known_findings *room_for(const struct resolve_cache *cache, struct sample_place place)
{
    uint64_t hash = (place.ip * HASH_MULTIPLIER ^ place.address) * HASH_MULTIPLIER;
    return &cache->known[hash >> (64 - cache->bits)];
}

struct findings *resolve_cache_find(struct resolve_cache *cache, const struct sample *sample)
{
    if (!is_named_by_place(sample))
        return emptied(&cache->unshared);
    const struct access *access = &sample->access;
    struct circumstances now = {sample->ip,
                                access->address,
                                cache->epoch,
                                sample->pid,
                                (uint16_t)sample->evsel->index,
                                access->width,
                                sample->mode,
                                access->op,
                                access->is_in_frame,
                                sample->calls.count > 0};
    struct known_findings *known = room_for(cache, (struct sample_place){now.ip, now.address});
    if (are_alike(&known->circumstances, now))
        return &known->findings;
    cache->data_losses += known->findings.has_data && known->circumstances.epoch == now.epoch;
    known->circumstances = now;
    return emptied(&known->findings);
}

void resolve_cache_expect(struct resolve_cache *cache, const struct sample_place *places,
                          size_t count)
{
    if (cache->bits < MOST_BITS && cache->data_losses >> cache->bits) {
        free(cache->known);
        cache->bits += 2;
        cache->known = allocate((size_t)1 << cache->bits, sizeof *cache->known);
        cache->data_losses = 0;
    }
    for (size_t i = 0; cache->bits > FEWEST_BITS && i < count; i++)
        memory_prefetch(room_for(cache, places[i]), sizeof *cache->known);
}

void resolve_cache_outdate(struct resolve_cache *cache)
{
    cache->epoch++;
}
