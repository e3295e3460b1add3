#include "process/heap.h"

#include <sys/mman.h>
#include <xxhash.h>

void heap_forget_blocks(struct heap *heap)
{
    block_set_free(TAKE(heap->allocated));
    block_set_free(TAKE(heap->pooled));
    VEC_FOR(block, &heap->mapped)
        block->stack->users--;
    vec_clear(&heap->mapped);
}

void heap_clear(struct heap *heap)
{
    heap_forget_blocks(heap);
    vec_clear(&heap->code);
}

void heap_copy(struct heap *to, const struct heap *from)
{
    to->allocated = block_set_copy(from->allocated);
    to->pooled = block_set_copy(from->pooled);
    vec_copy(&to->mapped, &from->mapped);
    VEC_FOR(block, &to->mapped)
        block->stack->users++;
    vec_copy(&to->code, &from->code);
}

void heap_free_pooled(struct heap *heap, uint64_t start)
{
    const struct live_block *block = block_set_find(heap->pooled, start);
    if (block && block->start == start)
        block_set_remove_within(&heap->pooled, start, block->size);
}

static struct live_block part_of(struct live_block block, uint64_t start, uint64_t end)
{
    block.start = start;
    block.size = end - start;
    block.stack->users++;
    return block;
}

struct live_block heap_unmap(struct heap *heap, uint64_t start, uint64_t size)
{
    struct live_block first = {0};
    uint64_t end = start + LEAST_PAGE_UP(size);
    if (heap->pooled && end > start)
        block_set_remove_within(&heap->pooled, start, end - start);
    for (size_t i = end > start ? vec_count_up_to(&heap->mapped, end - 1) : 0; i-- > 0;) {
        struct live_block block = heap->mapped.items[i];
        uint64_t block_end = block.start + block.size;
        if (block_end <= start)
            break;
        vec_remove(&heap->mapped, i, 1);
        if (block_end > end)
            vec_insert(&heap->mapped, i, part_of(block, end, block_end));
        if (block.start < start)
            vec_insert(&heap->mapped, i, part_of(block, block.start, start));
        if (block.start <= start)
            first = part_of(block, start, MIN(end, block_end));
        block.stack->users--;
    }
    return first;
}

void heap_map(struct heap *heap, const struct live_block *block)
{
    struct live_block replaced = heap_unmap(heap, block->start, block->size);
    if (replaced.id)
        replaced.stack->users--;
    size_t at = vec_count_up_to(&heap->mapped, block->start);
    vec_insert(&heap->mapped, at, *block);
    block->stack->users++;
}

static uint64_t source_of(const struct mmap_record *mapping)
{
    uint64_t hash = XXH3_64bits(mapping->path, strlen(mapping->path));
    hash = XXH3_64bits_withSeed(&mapping->identity, sizeof mapping->identity, hash);
    hash = XXH3_64bits_withSeed(&mapping->inode, sizeof mapping->inode, hash);
    return hash + mapping->start - mapping->file_offset;
}

static void split_code_at(struct heap *heap, uint64_t address)
{
    size_t at = vec_count_below(&heap->code, address);
    struct code_mapping *below = at ? &heap->code.items[at - 1] : NULL;
    if (!below || below->end <= address)
        return;
    struct code_mapping above = *below;
    below->end = above.start = address;
    vec_insert(&heap->code, at, above);
}

/* Only what a mapping covers is replaced: a loader maps a whole image with the protection of its
 * first segment, which may be code, and then the other segments over that. */
void heap_follow_mapping(struct heap *heap, const struct mmap_record *mapping,
                         uint64_t next_block_id)
{
    struct code_mapping code = {mapping->start, mapping->start + mapping->size, source_of(mapping),
                                next_block_id};
    if (code.start >= code.end)
        return;
    split_code_at(heap, code.start);
    split_code_at(heap, code.end);
    bool is_code = mapping->protection & PROT_EXEC;
    size_t at = vec_count_up_to(&heap->code, code.end - 1);
    for (; at > 0 && heap->code.items[at - 1].end > code.start; at--) {
        struct code_mapping old = heap->code.items[at - 1];
        if (old.file_hash != code.file_hash) {
            vec_remove(&heap->code, at - 1, 1);
            continue;
        }
        /* A change of protection is reported as a mapping too, so this code stays. */
        if (is_code && old.end < code.end)
            vec_insert(&heap->code, at,
                       (struct code_mapping){old.end, code.end, code.file_hash, next_block_id});
        code.end = old.start;
    }
    if (is_code && code.start < code.end)
        vec_insert(&heap->code, at, code);
}

static bool is_still_loaded(const struct heap *heap, uint64_t return_address, uint64_t block_id)
{
    const struct code_mapping *code = vec_range_at(&heap->code, return_address - 1);
    return code && code->first_block_id <= block_id;
}

static bool holds(const struct live_block *block, uint64_t address)
{
    return address - block->start < block->size;
}

/* With cgo, Go's runtime gets its arenas and its own tables through a C function that calls mmap.
 * Go's own linker drops that function's call-frame rules, and takes no C code but the runtime's. */
static bool is_mapped_by_go(const struct address_space *space, const struct live_block *block)
{
    const struct allocation_stack *stack = block->stack;
    const struct image *image = stack->count ? address_space_image(space, stack->callers[0]) : NULL;
    if (!image || !binary_go_table(image->binary))
        return false;
    const struct go_function *caller =
        stack->count > 1 ? binary_go_function(image->binary, stack->callers[1] - image->bias)
                         : NULL;
    return (caller && strcmp(caller->name, "runtime.callCgoMmap") == 0) ||
           !binary_fde_address(image->binary, stack->callers[0] - image->bias);
}

/* The loader and the thread library map and unmap out of the shim's sight. */
static const struct live_block *mapped_at(const struct heap *heap,
                                          const struct address_space *space, uint64_t address)
{
    size_t count = vec_count_up_to(&heap->mapped, address);
    const struct live_block *block = count ? &heap->mapped.items[count - 1] : NULL;
    if (!block || !holds(block, address) || address_space_image(space, address))
        return NULL;
    return address_space_stack(space, address) || is_mapped_by_go(space, block) ? NULL : block;
}

/* Nothing tells when a frame ends that held a pool, so those on a stack do not count. */
static const struct live_block *allocated_at(const struct heap *heap,
                                             const struct address_space *space, uint64_t address)
{
    const struct live_block *outer = block_set_find(heap->allocated, address);
    const struct live_block *inner = block_set_find(heap->pooled, address);
    if (!inner || (outer && outer->id > inner->id))
        return outer;
    const struct region *region = address_space_region(space, address);
    bool is_on_stack =
        (region && region->kind == REGION_STACK) || address_space_stack(space, address);
    return is_on_stack && !outer ? NULL : inner;
}

/* Coroutines and some threads run on memory that the program allocated for them. */
static bool is_stack_of(const struct sample *sample, const struct live_block *block)
{
    return sample->access.is_in_frame ||
           (sample->calls.count && holds(block, sample->calls.frames[0].sp));
}

void heap_attach_block(const struct heap *heap, const struct address_space *space,
                       struct sample *sample, uint64_t callers[HEAP_MAX_CALLERS])
{
    const struct access *access = &sample->access;
    bool has_address = access->method != ADDRESS_UNKNOWN;
    if (access->status != ACCESS_MADE || access->is_tls || sample->mode == MODE_GUEST ||
        !(has_address || (access->has_base_only && access->base.stride)))
        return;
    uint64_t address = has_address ? access->address : access->base.start;
    const struct live_block *allocated = allocated_at(heap, space, address);
    const struct live_block *block = allocated ? allocated : mapped_at(heap, space, address);
    if (!block || is_stack_of(sample, block))
        return;
    const struct allocation_stack *stack = block->stack;
    for (uint32_t i = 0; i < stack->count; i++)
        callers[i] = is_still_loaded(heap, stack->callers[i], block->id) ? stack->callers[i] : 0;
    sample->block = (struct heap_block){.id = block->id,
                                        .start = block->start,
                                        .size = block->size,
                                        .is_mapping = !allocated,
                                        .callers = callers,
                                        .caller_count = stack->count};
}
