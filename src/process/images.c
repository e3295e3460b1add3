#include "process/images.h"

#include <sys/mman.h>

#define MAX_PAGE_BYTES (UINT64_C(64) << 10)

/* Where the size of a page is the kernel's choice, only the mappings show it. */
static uint64_t page_bytes_of(const struct binary *binary, const struct region *region)
{
    uint64_t most = binary->arch ? binary->arch->max_page_bytes : MAX_PAGE_BYTES;
    uint64_t alignment = UINT64_C(1) << __builtin_ctzll(region->start | region->end | most);
    return MAX(alignment, PAGE_BYTES);
}

static bool segment_holds_offset(const struct segment *segment, uint64_t file_offset,
                                 uint64_t page_bytes)
{
    return file_offset >= (segment->file_offset & -page_bytes) &&
           file_offset < segment->file_offset + segment->file_size;
}

static uint64_t bias_through(const struct segment *segment, const struct region *region)
{
    return region->start - region->file_offset + segment->file_offset - segment->address;
}

/* Whether the region maps the image's file where the loader would have put it. */
static bool is_file_part(const struct image *image, const struct region *region)
{
    if (region->path != image->binary->path)
        return false;
    /* The holes between segments keep the offsets of the loader's first mapping. */
    VEC_FOR(segment, &image->binary->segments) {
        if (bias_through(segment, region) == image->bias)
            return true;
    }
    return false;
}

static uint64_t anonymous_bss_start(const struct image *image)
{
    const struct segment *last = vec_last(&image->binary->segments);
    uint64_t file_end = image->bias + last->address + last->file_size;
    return last->file_size ? PAGE_UP(file_end) : PAGE_DOWN(file_end);
}

/* Whether the image outlives a region that overlaps it. It may come out shorter. */
static bool survives(struct image *image, const struct region *region)
{
    if (region->kind == REGION_FILE)
        return is_file_part(image, region);
    /* The program is never unloaded, whatever it does to its own pages. */
    if (image->is_main)
        return true;
    uint64_t bss = anonymous_bss_start(image);
    if (region->start < bss)
        return false;
    /* The .bss itself is reported again when a neighbour is merged with it. */
    if (region->start - bss >= page_bytes_of(image->binary, region) || region->end < image->end)
        image->end = region->start;
    return true;
}

static void end_displaced_images(struct address_space *space, const struct region *region)
{
    for (size_t i = vec_count_up_to(&space->images, region->end - 1); i > 0; i--) {
        struct image *image = &space->images.items[i - 1];
        if (image->end <= region->start)
            break;
        if (!survives(image, region))
            vec_remove(&space->images, i - 1, 1);
    }
}

static void add_image(struct address_space *space, struct binary *binary, uint64_t bias)
{
    struct image image = {bias + binary->extent.start, bias + binary->extent.end, bias, binary,
                          .is_main = !space->has_program};
    if (image.start >= image.end)
        return;
    size_t at = vec_count_up_to(&space->images, image.end - 1);
    for (; at > 0 && space->images.items[at - 1].end > image.start; at--) {
        image.is_main |= space->images.items[at - 1].is_main;
        vec_remove(&space->images, at - 1, 1);
    }
    vec_insert(&space->images, at, image);
    if (image.is_main)
        space->program_end = PAGE_UP(image.end);
}

/* A loader maps the whole image from offset 0 and then its segments over that. This finds
 * libraries that have data alone. */
static bool is_data_segment_of_library(const struct address_space *space,
                                       const struct record *record, const struct region *region)
{
    const struct region *below = address_space_region(space, region->start);
    return region->protection & PROT_WRITE && record->mapping.flags & MAP_PRIVATE && below &&
           below->path == region->path && !below->file_offset && !below->missing &&
           below->origin < region->start && !(below->protection & PROT_WRITE);
}

static const struct segment *segment_mapped_by(const struct binary *binary,
                                               const struct region *region)
{
    uint32_t wanted = region->protection & PROT_EXEC ? PF_X : PF_W;
    VEC_FOR(segment, &binary->segments) {
        if (segment->flags & wanted &&
            segment_holds_offset(segment, region->file_offset, page_bytes_of(binary, region)))
            return segment;
    }
    return NULL;
}

/* With the file gone, its extent can only be told from its neighbours. */
static void mark_missing(struct address_space *space, struct region *region,
                         struct catalog_entry *entry)
{
    region->missing = entry;
    VEC_FOR(other, &space->regions) {
        if (other->path == region->path)
            other->missing = entry;
    }
}

static void inherit_missing(const struct address_space *space, struct region *region)
{
    const struct region *before = address_space_region(space, region->start - 1);
    if (!before || !before->missing || before->kind != REGION_FILE)
        return;
    bool is_bss = region->kind == REGION_ANONYMOUS && before->protection & PROT_WRITE;
    if (is_bss || region->path == before->path)
        region->missing = before->missing;
}

struct binary *images_update(struct address_space *space, const struct record *record,
                             struct region *region, struct catalog *catalog)
{
    end_displaced_images(space, region);
    inherit_missing(space, region);
    if (region->kind != REGION_FILE)
        return NULL;
    const struct image *current = address_space_image(space, region->start);
    bool is_code = region->protection & PROT_EXEC;
    if (!is_code && (current || !is_data_segment_of_library(space, record, region)))
        return NULL;

    struct catalog_entry *entry = catalog_find(catalog, record->pid, &record->mapping);
    const struct segment *segment = entry->binary ? segment_mapped_by(entry->binary, region) : NULL;
    if (segment && (!current || current->binary != entry->binary))
        add_image(space, entry->binary, bias_through(segment, region));
    if (!entry->binary && is_code) {
        /* A file of the same name was loaded here before. */
        if (current)
            vec_remove(&space->images, (size_t)(current - space->images.items), 1);
        mark_missing(space, region, entry);
    }
    space->has_program |= is_code;
    return entry->binary;
}
