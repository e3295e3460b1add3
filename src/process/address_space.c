#include "process/address_space.h"

#include "base/text.h"
#include "binary/locate.h"

#include <sys/mman.h>
#include <xxhash.h>

#define ANONYMOUS_HUGETLB_PATH "/anon_hugepage"
/* The kernel starts the heap at a random distance, of at most this, after the program. */
#define MAX_HEAP_DISTANCE ((UINT64_C(1) << 30) + (UINT64_C(32) << 20))
#define MAX_PAGE_BYTES (UINT64_C(64) << 10)
#define MAX_GUARD_BYTES (UINT64_C(1) << 20)
#define MIN_THREAD_STACK_BYTES (UINT64_C(16) << 10)
#define GO_ARENA_BYTES (UINT64_C(64) << 20)

void address_space_clear(struct address_space *space)
{
    vec_clear(&space->regions);
    vec_clear(&space->images);
    vec_clear(&space->images_in_holes);
    vec_clear(&space->stacks);
    *space = (struct address_space){0};
}

void address_space_copy(struct address_space *to, const struct address_space *from)
{
    *to = *from;
    vec_copy(&to->regions, &from->regions);
    vec_copy(&to->images, &from->images);
    vec_copy(&to->images_in_holes, &from->images_in_holes);
    vec_copy(&to->stacks, &from->stacks);
}

const struct region *address_space_region(const struct address_space *space, uint64_t address)
{
    return vec_range_at(&space->regions, address);
}

const struct image *address_space_image(const struct address_space *space, uint64_t address)
{
    const struct image *image = vec_range_at(&space->images, address);
    if (image &&
        (!image->has_used_holes || binary_segment_at(image->binary, address - image->bias)))
        return image;
    const struct region *region = image ? address_space_region(space, address) : NULL;
    return region && region->path == image->binary->path
               ? image
               : vec_range_at(&space->images_in_holes, address);
}

const struct thread_stack *address_space_stack(const struct address_space *space, uint64_t address)
{
    const struct thread_stack *stack = vec_range_at(&space->stacks, address);
    return stack && stack->is_confirmed ? stack : NULL;
}

static enum region_kind kind_of(const char *path)
{
    if (strcmp(path, "[heap]") == 0)
        return REGION_HEAP;
    if (text_starts_with(path, "[stack"))
        return REGION_STACK;
    if (!path[0] || text_starts_with(path, "//") || text_starts_with(path, "[anon") ||
        text_starts_with(path, ANONYMOUS_HUGETLB_PATH) || text_starts_with(path, "/dev/zero"))
        return REGION_ANONYMOUS;
    return path[0] == '[' && strcmp(path, VDSO_NAME) != 0 ? REGION_SPECIAL : REGION_FILE;
}

/* The kernel reports the heap's first piece before it knows that it is the heap. */
static bool is_start_of_heap(const struct address_space *space, const struct mmap_record *mapping)
{
    const struct arch *arch = address_space_arch(space);
    return !space->has_heap && space->program_end && mapping->protection & PROT_WRITE &&
           mapping->flags & MAP_PRIVATE && mapping->start >= space->program_end &&
           mapping->start - space->program_end < MAX_HEAP_DISTANCE &&
           (!arch || mapping->start < arch->mmap_area) && mapping->start % (UINT64_C(1) << 24);
}

/* Shared anonymous memory has an inode too. That of a System V segment is its id, which may be
 * zero or some other file's number. */
static uint64_t shared_file_of(const struct mmap_record *mapping)
{
    const struct file_inode *inode = &mapping->inode;
    bool is_segment = text_starts_with(mapping->path, "/SYSV");
    const uint64_t file[] = {inode->major, inode->minor, inode->number, is_segment};
    bool is_known = mapping->flags & MAP_SHARED && (inode->number || is_segment);
    return is_known ? XXH3_64bits(file, sizeof file) : 0;
}

/* Go reserves whole arenas, far below the kernel's own choices, and opens them up piece by piece.
 * The mappings of a running process may come before that of the program. */
static bool may_be_go_arena(const struct address_space *space, const struct region *region)
{
    const struct arch *arch = address_space_arch(space);
    if (region->kind != REGION_ANONYMOUS || region->is_shared ||
        (arch && region->start >= arch->mmap_area))
        return false;
    const struct region *before = address_space_region(space, region->start - 1);
    return region->start % GO_ARENA_BYTES == 0 || (before && before->may_be_go_arena);
}

bool address_space_is_go_arena(const struct address_space *space, const struct region *region)
{
    for (size_t i = 0; region->may_be_go_arena && i < space->images.count; i++) {
        if (binary_go_table(space->images.items[i].binary))
            return true;
    }
    return false;
}

static struct region region_from(const struct address_space *space,
                                 const struct mmap_record *mapping, struct names *names)
{
    OWNED_MEMORY char *path = mapping_plain_path(mapping->path);
    struct region region = {.start = mapping->start,
                            .end = mapping->start + mapping->size,
                            .origin = mapping->start,
                            .file_offset = mapping->file_offset,
                            .protection = mapping->protection,
                            .is_shared = mapping->flags & MAP_SHARED,
                            .shared_file = shared_file_of(mapping),
                            .is_hugetlb = mapping->flags & MAP_HUGETLB ||
                                          text_starts_with(path, ANONYMOUS_HUGETLB_PATH),
                            .kind = kind_of(path),
                            .path = names_intern(names, path)};
    const char *name = path[0] == '[' ? path : path_base_name(path);
    if (region.kind == REGION_ANONYMOUS && is_start_of_heap(space, mapping)) {
        region.kind = REGION_HEAP;
        name = "[heap]";
    } else if (region.kind == REGION_ANONYMOUS && path[0] != '[') {
        name = "[anon]";
    } else if (region.kind == REGION_STACK) {
        name = "[stack]";
    }
    region.name = names_intern(names, name);
    region.may_be_go_arena = may_be_go_arena(space, &region);
    return region;
}

static void insert_region(struct address_space *space, const struct region *region)
{
    size_t first = vec_count_up_to(&space->regions, region->start);
    if (first && space->regions.items[first - 1].end > region->start)
        first--;
    size_t end = vec_count_up_to(&space->regions, region->end - 1);
    struct region before = {0}, after = {0};
    if (first < end) {
        before = space->regions.items[first];
        after = space->regions.items[end - 1];
        before.end = region->start;
        after.start = region->end;
        vec_remove(&space->regions, first, end - first);
    }
    if (after.start < after.end)
        vec_insert(&space->regions, first, after);
    vec_insert(&space->regions, first, *region);
    if (before.start < before.end)
        vec_insert(&space->regions, first, before);
}

/* Thread libraries map a stack with no access, then open up all of it but the guard below. */
static uint64_t guarded_stack_end(const struct address_space *space, const struct region *region)
{
    const struct region *reserved = address_space_region(space, region->start);
    bool is_stack = region->kind == REGION_ANONYMOUS && region->protection & PROT_WRITE &&
                    reserved && reserved->kind == REGION_ANONYMOUS && !reserved->protection &&
                    reserved->start < region->start &&
                    region->start - reserved->start <= MAX_GUARD_BYTES &&
                    region->end - region->start >= MIN_THREAD_STACK_BYTES;
    return is_stack ? MIN(region->end, reserved->end) : 0;
}

static void update_stacks(struct address_space *space, const struct region *region, uint32_t tid)
{
    for (size_t i = vec_count_up_to(&space->stacks, region->end - 1); i > 0; i--) {
        const struct thread_stack *stack = &space->stacks.items[i - 1];
        if (stack->end <= region->start)
            break;
        bool is_merged_with_neighbour = region->kind == REGION_ANONYMOUS &&
                                        region->protection & PROT_WRITE &&
                                        region->start == stack->start && region->end >= stack->end;
        /* Runtimes put guard pages of their own at the far end of a stack. */
        bool is_inner_guard = region->start >= stack->start && region->end <= stack->end &&
                              region->end - stack->start <= MAX_GUARD_BYTES &&
                              !region->protection && stack->end > region->end;
        if (!is_merged_with_neighbour && !is_inner_guard)
            vec_remove(&space->stacks, i - 1, 1);
    }
    uint64_t end = guarded_stack_end(space, region);
    if (end && !vec_range_at(&space->stacks, region->start)) {
        size_t at = vec_count_up_to(&space->stacks, region->start);
        vec_insert(&space->stacks, at, (struct thread_stack){region->start, end, false, tid});
    }
}

void address_space_thread_started(struct address_space *space, uint32_t creator)
{
    VEC_FOR(stack, &space->stacks)
        stack->is_confirmed |= stack->creator == creator;
}

/* Where the size of a page is the kernel's choice, only the mappings show it. */
static uint64_t page_bytes_of(const struct binary *binary, const struct region *region)
{
    uint64_t most = binary->arch ? binary->arch->max_page_bytes : MAX_PAGE_BYTES;
    uint64_t alignment = UINT64_C(1) << __builtin_ctzll(region->start | region->end | most);
    return MAX(alignment, LEAST_PAGE_BYTES);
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
    return last->file_size ? LEAST_PAGE_UP(file_end) : LEAST_PAGE_DOWN(file_end);
}

static bool is_in_hole(const struct image *image, uint64_t start, uint64_t end)
{
    VEC_FOR(segment, &image->binary->segments) {
        uint64_t first = image->bias + segment->address;
        if (start < first + segment->memory_size && first < end)
            return false;
    }
    return image->start < start && end < image->end;
}

/* The dynamic loader reserves a library's holes, so a mapping there shows that it is gone. */
static bool takes_free_hole(const struct address_space *space, const struct image *image,
                            const struct region *region)
{
    const struct region *below = address_space_region(space, region->start);
    return region->path != image->binary->path && is_in_hole(image, region->start, region->end) &&
           !(below && below->path == image->binary->path && !below->protection);
}

/* Whether the image outlives a region that overlaps it. It may come out shorter. */
static bool survives(const struct address_space *space, struct image *image,
                     const struct region *region)
{
    if (takes_free_hole(space, image, region)) {
        image->has_used_holes = true;
        return true;
    }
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

static void end_displaced_images(struct address_space *space, image_list *images,
                                 const struct region *region)
{
    for (size_t i = vec_count_up_to(images, region->end - 1); i > 0; i--) {
        struct image *image = &images->items[i - 1];
        if (image->end <= region->start)
            break;
        if (survives(space, image, region))
            continue;
        /* To align a static PIE, the kernel maps it a second time. */
        if (image->is_main && region->path == image->binary->path && region->protection & PROT_EXEC)
            space->has_program = false;
        vec_remove(images, i - 1, 1);
    }
}

static image_list *list_for(struct address_space *space, uint64_t start, uint64_t end)
{
    const struct image *around = vec_range_at(&space->images, start);
    bool is_inside = around && around->has_used_holes && is_in_hole(around, start, end);
    return is_inside ? &space->images_in_holes : &space->images;
}

/* An exec maps the program first. The mappings of a process that was already running come in the
 * order of their addresses, and with an unlimited stack its libraries lie below the program. */
static bool may_be_program(const struct address_space *space, const struct binary *binary)
{
    return !space->has_program && (space->started_ns || !binary || !binary->is_library);
}

static void add_image(struct address_space *space, struct binary *binary, uint64_t bias)
{
    struct image image = {bias + binary->extent.start, bias + binary->extent.end, bias, binary,
                          .is_main = may_be_program(space, binary)};
    if (image.start >= image.end)
        return;
    image_list *images = list_for(space, image.start, image.end);
    size_t at = vec_count_up_to(images, image.end - 1);
    for (; at > 0 && images->items[at - 1].end > image.start; at--) {
        image.is_main |= images->items[at - 1].is_main;
        vec_remove(images, at - 1, 1);
    }
    vec_insert(images, at, image);
    if (image.is_main)
        space->program_end = LEAST_PAGE_UP(image.end);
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

/* Starts the image that a new region belongs to and ends those that it displaces, before the region
 * is added. Returns the entry of the binary that the region is part of, or NULL. */
static struct catalog_entry *update_images(struct address_space *space, const struct record *record,
                                           struct region *region, struct catalog *catalog)
{
    end_displaced_images(space, &space->images, region);
    end_displaced_images(space, &space->images_in_holes, region);
    inherit_missing(space, region);
    if (region->kind != REGION_FILE)
        return NULL;
    image_list *images = list_for(space, region->start, region->end);
    const struct image *current = vec_range_at(images, region->start);
    bool is_code = region->protection & PROT_EXEC;
    if (!is_code && (current || !is_data_segment_of_library(space, record, region)))
        return NULL;

    struct catalog_entry *entry = catalog_find(catalog, record);
    const struct segment *segment = entry->binary ? segment_mapped_by(entry->binary, region) : NULL;
    if (segment && (!current || current->binary != entry->binary))
        add_image(space, entry->binary, bias_through(segment, region));
    if (!entry->binary && is_code) {
        /* A file of the same name was loaded here before. */
        if (current)
            vec_remove(images, (size_t)(current - images->items), 1);
        mark_missing(space, region, entry);
    }
    space->has_program |= is_code && may_be_program(space, entry->binary);
    return entry;
}

static void update_code_version(struct address_space *space, const struct region *region,
                                const struct binary *binary)
{
    const uint64_t change[] = {region->start, region->end, region->file_offset,
                               (uintptr_t)region->path, (uintptr_t)binary};
    if (binary || region->protection & PROT_EXEC)
        space->code_version = XXH3_64bits_withSeed(change, sizeof change, space->code_version);
}

/* A sum, because the order of the images depends on where they were loaded. */
static void update_lookup_scope(struct address_space *space)
{
    space->lookup_scope = 0;
    VEC_FOR(image, &space->images) {
        uintptr_t binary = (uintptr_t)image->binary;
        space->lookup_scope += XXH3_64bits_withSeed(&binary, sizeof binary, image->is_main);
    }
}

/* The mapping may have been merged with the one above it, so the stack ends where its frames do. */
void address_space_frames_seen(struct address_space *space, uint64_t sp, uint64_t top)
{
    const struct region *region = address_space_region(space, sp);
    if (!region || region->kind != REGION_ANONYMOUS || top <= sp || top > region->end ||
        address_space_is_go_arena(space, region))
        return;
    const struct region *guard = address_space_region(space, region->start - 1);
    if (!guard || guard->protection)
        return;
    size_t at = vec_count_up_to(&space->stacks, top - 1);
    struct thread_stack *below = at ? &space->stacks.items[at - 1] : NULL;
    if (!below || below->end <= region->start)
        vec_insert(&space->stacks, at, (struct thread_stack){region->start, top, true, 0});
    else if (below->start == region->start)
        below->end = MAX(below->end, top);
}

struct catalog_entry *address_space_map(struct address_space *space, const struct record *record,
                                        struct catalog *catalog, struct names *names)
{
    if (!record->mapping.size)
        return NULL;
    struct region region = region_from(space, &record->mapping, names);
    const struct region *before = address_space_region(space, region.start);
    bool has_grown = before && before->start == region.start && before->end < region.end &&
                     before->path == region.path;
    region.mapped_ns = has_grown ? before->mapped_ns : record->time;
    space->has_heap |= region.kind == REGION_HEAP;
    size_t image_count = space->images.count;
    struct catalog_entry *entry = update_images(space, record, &region, catalog);
    const struct binary *binary = entry ? entry->binary : NULL;
    if (binary || space->images.count != image_count)
        update_lookup_scope(space);
    update_stacks(space, &region, record->tid);
    insert_region(space, &region);
    update_code_version(space, &region, binary);
    space->pid = record->pid;
    return entry;
}

const struct image *address_space_main_image(const struct address_space *space)
{
    VEC_FOR(image, &space->images) {
        if (image->is_main)
            return image;
    }
    return NULL;
}

const struct image *address_space_definer(const struct address_space *space, const char *name,
                                          uint64_t *value)
{
    const struct image *program = address_space_main_image(space), *found = NULL;
    if (!program || binary_exported_value(program->binary, name, value))
        return program;
    VEC_FOR(image, &space->images) {
        uint64_t candidate = 0;
        if (image->is_main || !binary_exported_value(image->binary, name, &candidate))
            continue;
        if (found)
            return NULL;
        found = image;
        *value = candidate;
    }
    return found;
}
