#include "record/remaps.h"

#include "base/clock.h"
#include "base/text.h"
#include "binary/locate.h"

#include <sys/mman.h>

/* Reading a process's maps blocks its mmap calls, so it gets one part in this of the time. */
#define TIME_SHARE 20
#define MOST_DEBT_NS (200 * NS_PER_MS)

void remaps_clear(struct remaps *remaps)
{
    proc_maps_clear(&remaps->maps);
}

/* Whether `maps` now shows the sample's process at some moment after the sample. */
static bool look(struct remaps *remaps, const struct sample *sample)
{
    if (remaps->pid == sample->pid && remaps->read_ns > sample->time)
        return true;
    uint64_t now = clock_now_ns();
    if (remaps->paid_off_ns > now + MOST_DEBT_NS)
        return false;
    proc_maps_read(&remaps->maps, sample->pid, sample->tid);
    if (!remaps->maps.all.count)
        proc_maps_read(&remaps->maps, sample->pid, sample->pid);
    remaps->pid = sample->pid;
    remaps->read_ns = now;
    remaps->paid_off_ns = MAX(remaps->paid_off_ns, now) + TIME_SHARE * (clock_now_ns() - now);
    return true;
}

/* The process has run on since the sample. What mremap cannot have made came later, by mmap. */
static bool may_be_remapped(const struct address_space *space, const struct mmap_record *mapping)
{
    if (!mapping->protection)
        return false;
    if (strcmp(mapping->path, ANONYMOUS_PATH) == 0 || text_starts_with(mapping->path, "[anon"))
        return true;
    if (mapping->path[0] == '[' || mapping->protection & PROT_EXEC)
        return false;
    OWNED_MEMORY char *path = mapping_plain_path(mapping->path);
    VEC_FOR(region, &space->regions) {
        if (strcmp(region->path, path) == 0)
            return true;
    }
    return false;
}

static bool is_earlier_part(const struct address_space *space, const struct region *region,
                            const struct mmap_record *mapping)
{
    return region->protection == mapping->protection &&
           text_starts_with(mapping->path, region->path) &&
           !address_space_stack(space, region->start) && !address_space_image(space, region->start);
}

/* Unmapping leaves no record either, so a store may seem to go to a file that was read-only. */
static bool is_outdated(const struct region *region, const struct access *access)
{
    return region->kind == REGION_FILE && !(region->protection & PROT_WRITE) &&
           access->op & OP_STORE;
}

/* Known mappings may still have samples to come, so only those that this one grew from go. */
static void narrow(const struct address_space *space, uint64_t address, struct mmap_record *mapping)
{
    const struct region *regions = space->regions.items;
    size_t above = vec_count_up_to(&space->regions, address), below = above;
    uint64_t start = mapping->start, end = start + mapping->size;
    while (
        below && regions[below - 1].end > start &&
        (regions[below - 1].end > address || is_earlier_part(space, &regions[below - 1], mapping)))
        below--;
    if (below)
        start = MAX(start, regions[below - 1].end);
    if (above < space->regions.count)
        end = MIN(end, regions[above].start);
    mapping->file_offset += start - mapping->start;
    mapping->start = start;
    mapping->size = end - start;
}

bool remaps_find(struct remaps *remaps, const struct thread *thread, const struct sample *sample,
                 struct record *record)
{
    const struct access *access = &sample->access;
    const struct address_space *space = &thread->process->space;
    uint64_t address = access->method != ADDRESS_UNKNOWN ? access->address
                       : access->has_base_only           ? access->base.start
                                                         : 0;
    bool is_user_address = address >= LEAST_PAGE_BYTES && address <= INT64_MAX;
    const struct region *known = address_space_region(space, address);
    if (!is_user_address || !space->regions.count || (known && !is_outdated(known, access)) ||
        address_space_image(space, address) || !look(remaps, sample))
        return false;
    const struct mmap_record *mapping = proc_maps_find(&remaps->maps, address);
    if (!mapping || !may_be_remapped(space, mapping) ||
        (known && text_starts_with(mapping->path, known->path)))
        return false;
    *record =
        (struct record){RECORD_MMAP, sample->time, sample->pid, sample->tid, .mapping = *mapping};
    narrow(space, address, &record->mapping);
    return true;
}
