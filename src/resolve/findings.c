#include "resolve/findings.h"

#include "sample/sampler.h"

/* About 64 MB. Past that, it starts afresh. */
#define MAX_KNOWN 230000

/** All else that names depend on. */
struct circumstances {
    uint32_t epoch, pid;
    uint16_t sampler, width;
    uint8_t mode, op;
    bool is_in_frame, has_frames;
};

struct known_findings {
    struct sample_place key;
    struct circumstances circumstances;
    struct findings findings;
};

struct findings_cache findings_cache_make(void)
{
    /* Types are not fetched until a report is seen to ask for them. */
    size_t type_bytes = sizeof(struct findings) - offsetof(struct findings, type);
    return (struct findings_cache){.known = TABLE_OF(struct known_findings),
                                   .forecast.unwanted_bytes = type_bytes,
                                   .epoch = 1};
}

void findings_cache_clear(struct findings_cache *cache)
{
    table_clear(&cache->known);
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
    return a->epoch == b.epoch && a->pid == b.pid && a->sampler == b.sampler &&
           a->width == b.width && a->mode == b.mode && a->op == b.op &&
           a->is_in_frame == b.is_in_frame && a->has_frames == b.has_frames;
}

static struct findings *emptied(struct findings *findings)
{
    findings->code = NULL;
    findings->has_data = findings->has_type = findings->has_type_names = false;
    return findings;
}

struct findings *findings_of(struct findings_cache *cache, const struct sample *sample)
{
    if (!is_named_by_place(sample))
        return emptied(&cache->unshared);
    if (cache->known.count == MAX_KNOWN)
        table_empty(&cache->known);
    const struct access *access = &sample->access;
    struct circumstances now = {cache->epoch,
                                sample->pid,
                                (uint16_t)sample->sampler->index,
                                access->width,
                                sample->mode,
                                access->op,
                                access->is_in_frame,
                                sample->calls.count > 0};
    struct known_findings *known =
        table_insert(&cache->known, &(struct sample_place){sample->ip, access->address}, NULL);
    if (are_alike(&known->circumstances, now))
        return &known->findings;
    known->circumstances = now;
    return emptied(&known->findings);
}

void findings_expect(struct findings_cache *cache, const struct sample_place *place)
{
    const struct known_findings *known = table_expect(&cache->known, &cache->forecast, place);
    if (!known || !known->findings.code)
        return;
    __builtin_prefetch(known->findings.code);
    __builtin_prefetch(&known->findings.code->srcline);
    __builtin_prefetch(known->findings.data.data);
    if (known->findings.has_type) {
        cache->forecast.unwanted_bytes = 0;
        __builtin_prefetch(known->findings.type.at.type);
    }
    for (size_t i = 0; i < HINT_COUNT; i++) {
        if (cache->hinted[i])
            table_prefetch(cache->hinted[i], known->findings.hints[i],
                           cache->hinted[i]->entry_size);
    }
}

void findings_outdate(struct findings_cache *cache)
{
    cache->epoch++;
}
