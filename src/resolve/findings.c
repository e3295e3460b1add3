#include "resolve/findings.h"

#include "sample/sampler.h"

#define KNOWN_BITS 8

/** All that names depend on. */
struct circumstances {
    uint64_t ip, address, epoch;
    uint32_t pid;
    uint16_t sampler, width;
    uint8_t mode, op;
    bool is_in_frame, has_frames;
};

struct known_findings {
    struct circumstances circumstances;
    struct findings findings;
};

struct findings_cache findings_cache_make(void)
{
    return (struct findings_cache){allocate(1U << KNOWN_BITS, sizeof(struct known_findings)),
                                   .epoch = 1};
}

void findings_cache_clear(struct findings_cache *cache)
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
           a->sampler == b.sampler && a->width == b.width && a->mode == b.mode && a->op == b.op &&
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
    const struct access *access = &sample->access;
    struct circumstances now = {sample->ip,
                                access->address,
                                cache->epoch,
                                sample->pid,
                                (uint16_t)sample->sampler->index,
                                access->width,
                                sample->mode,
                                access->op,
                                access->is_in_frame,
                                sample->calls.count > 0};
    struct known_findings *known =
        &cache->known[(now.ip ^ now.address) * HASH_MULTIPLIER >> (64 - KNOWN_BITS)];
    if (are_alike(&known->circumstances, now))
        return &known->findings;
    known->circumstances = now;
    return emptied(&known->findings);
}

void findings_outdate(struct findings_cache *cache)
{
    cache->epoch++;
}
