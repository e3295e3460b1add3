#include "record/pages/page_sizes.h"

#include "base/clock.h"

/* How long a sighting stands in for those that fail, as after the process has ended. */
#define EXPIRY_NS NS_PER_SECOND
#define MOST_ENTRIES 65536

struct mapping_key {
    uint64_t pid, origin, mapped_ns;
};

/** The pages in an aligned range of HUGE_PAGE_BYTES have one size. */
struct page_range {
    struct page_range_key {
        struct mapping_key mapping;
        uint64_t number;
    } key;
    uint64_t size;
    uint64_t since_ns, seen_ns;
};

/** When a mapping was first seen to have pages of a size. */
struct witness {
    struct witness_key {
        struct mapping_key mapping;
        uint64_t size;
    } key;
    uint64_t seen_ns;
};

struct page_sizes page_sizes_new(void)
{
    return (struct page_sizes){.ranges = TABLE_OF(struct page_range),
                               .witnesses = TABLE_OF(struct witness)};
}

void page_sizes_clear(struct page_sizes *sizes)
{
    page_probe_clear(&sizes->probe);
    table_clear(&sizes->ranges);
    table_clear(&sizes->witnesses);
}

static void note_sighting(struct page_sizes *sizes, struct page_range *range,
                          struct sighting sighting)
{
    bool is_first = false;
    struct witness *witness = table_insert(
        &sizes->witnesses, &(struct witness_key){range->key.mapping, sighting.size}, &is_first);
    if (is_first)
        witness->seen_ns = sighting.to_ns;
    if (range->size != sighting.size)
        range->since_ns = range->size ? sighting.to_ns : witness->seen_ns;
    range->size = sighting.size;
    range->seen_ns = sighting.from_ns;
}

void page_sizes_fill(struct page_sizes *sizes, const struct address_space *space,
                     struct sample *sample)
{
    uint64_t address = sample->access.address;
    const struct region *region = address_space_region(space, address);
    if (!region || sample->access.method == ADDRESS_UNKNOWN || sample->data_page_size)
        return;
    if (sizes->ranges.count >= MOST_ENTRIES)
        table_clear(&sizes->ranges);
    if (sizes->witnesses.count >= MOST_ENTRIES)
        table_clear(&sizes->witnesses);
    struct page_range_key key = {{sample->pid, region->origin, region->mapped_ns},
                                 address / HUGE_PAGE_BYTES};
    struct page_range *range = table_insert(&sizes->ranges, &key, NULL);
    if (range->seen_ns < sample->time) {
        struct sighting sighting = page_probe_look(&sizes->probe, sample, region);
        if (sighting.size)
            note_sighting(sizes, range, sighting);
    }
    if (range->since_ns <= sample->time && sample->time < range->seen_ns + EXPIRY_NS)
        sample->data_page_size = range->size;
}
