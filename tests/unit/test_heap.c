#include "process/heap.h"
#include "support.h"

#include <sys/mman.h>

#define SLOTS 256
#define KIB UINT64_C(1024)

static struct allocation_stack *some_stack(struct allocation_stacks *stacks)
{
    return allocation_stacks_intern(stacks, &(uint64_t){0x1234}, 1);
}

static uint64_t next_random(uint64_t *seed)
{
    *seed = *seed * UINT64_C(6364136223846793005) + 1;
    return *seed >> 33;
}

static uint64_t id_at(const struct block_set *set, uint64_t address)
{
    const struct live_block *block = block_set_find(set, address);
    return block ? block->id : 0;
}

/* A slot's block is anywhere in the slot and up to half its size, so that none overlap. */
static void toggle_block(struct block_set **set, struct live_block *block, struct live_block slot,
                         uint64_t *seed)
{
    struct live_block taken;
    if (block->id) {
        assert_true(block_set_take(set, block->start, &taken));
        assert_int_equal(taken.id, block->id);
        taken.stack->users--;
        block->id = 0;
        return;
    }
    slot.start += 1 + next_random(seed) % (slot.size / 2 - 1);
    slot.size = 1 + (next_random(seed) % (slot.size / 2) >> next_random(seed) % 12);
    *block = slot;
    block_set_add(set, block);
}

static void assert_holds(const struct block_set *set, const struct live_block *blocks)
{
    for (const struct live_block *block = blocks; block < blocks + SLOTS; block++) {
        assert_int_equal(id_at(set, block->start - 1), 0);
        assert_int_equal(id_at(set, block->start), block->id);
        assert_int_equal(id_at(set, block->start + block->size - 1), block->id);
        assert_int_equal(id_at(set, block->start + block->size), 0);
    }
}

TEST(a_set_and_its_copy_each_agree_with_a_list)
{
    for (uint64_t slot_size = 32, seed = 1; slot_size < UINT64_C(1) << 32; slot_size *= 24) {
        struct allocation_stacks stacks = allocation_stacks_make();
        struct live_block slot = {.size = slot_size, .stack = some_stack(&stacks)};
        struct block_set *sets[2] = {0};
        struct live_block lists[2][SLOTS] = {0};
        for (slot.id = 1; slot.id < 20000; slot.id++) {
            if (slot.id % 3000 == 0) {
                block_set_free(sets[1]);
                sets[1] = block_set_copy(sets[0]);
                memcpy(lists[1], lists[0], sizeof lists[0]);
            }
            size_t side = next_random(&seed) % 2, index = next_random(&seed) % SLOTS;
            slot.start = (index + 1) * slot_size;
            toggle_block(&sets[side], &lists[side][index], slot, &seed);
        }
        for (size_t side = 0; side < 2; side++) {
            assert_holds(sets[side], lists[side]);
            block_set_free(sets[side]);
        }
        assert_int_equal(slot.stack->users, 1);
        allocation_stacks_clear(&stacks);
    }
}

TEST(the_newest_block_wins_where_a_free_went_unreported)
{
    struct allocation_stacks stacks = allocation_stacks_make();
    struct allocation_stack *stack = some_stack(&stacks);
    struct block_set *set = NULL;
    block_set_add(&set, &(struct live_block){64 * KIB, 64, 1, stack});
    block_set_add(&set, &(struct live_block){60 * KIB, 8 * KIB, 2, stack});
    assert_int_equal(id_at(set, 64 * KIB), 2);
    block_set_free(set);
    allocation_stacks_clear(&stacks);
}

TEST(a_range_takes_the_blocks_inside_it_from_one_copy)
{
    for (uint64_t size = 4 * KIB; size < UINT64_C(1) << 46; size <<= 11) {
        struct allocation_stacks stacks = allocation_stacks_make();
        struct allocation_stack *stack = some_stack(&stacks);
        const struct live_block blocks[] = {{size, size + 8, 1, stack},
                                            {size - 8, 8, 2, stack},
                                            {size, size, 3, stack},
                                            {size, 8, 4, stack},
                                            {2 * size - 8, 8, 5, stack}};
        struct block_set *set = NULL;
        for (size_t i = 0; i < COUNT_OF(blocks); i++)
            block_set_add_nested(&set, &blocks[i]);
        struct block_set *copy = block_set_copy(set);
        block_set_remove_within(&set, size, size);
        assert_int_equal(id_at(set, size - 1), 2);
        assert_int_equal(id_at(set, size), 1);
        assert_int_equal(id_at(set, 2 * size - 1), 1);
        assert_int_equal(id_at(copy, size), 4);
        assert_int_equal(id_at(copy, size + 8), 3);
        assert_int_equal(id_at(copy, 2 * size - 1), 5);
        block_set_free(set);
        block_set_free(copy);
        assert_int_equal(stack->users, 1);
        allocation_stacks_clear(&stacks);
    }
}

TEST(unmapping_the_middle_leaves_both_ends)
{
    struct allocation_stacks stacks = allocation_stacks_make();
    struct heap heap = {0};
    heap_map(&heap, &(struct live_block){64 * KIB, 64 * KIB, 1, some_stack(&stacks)});
    assert_int_equal(heap_unmap(&heap, 80 * KIB, 1).size, 4 * KIB);
    assert_int_equal(heap.mapped.count, 2);
    assert_int_equal(heap.mapped.items[0].size, 16 * KIB);
    assert_int_equal(heap.mapped.items[1].start, 84 * KIB);
    assert_int_equal(heap.mapped.items[1].size, 44 * KIB);
    heap_clear(&heap);
    allocation_stacks_clear(&stacks);
}

static void map_file(struct heap *heap, const char *path, struct range kib, uint32_t protection,
                     uint64_t next_block_id)
{
    struct mmap_record mapping = {.start = kib.start * KIB,
                                  .size = (kib.end - kib.start) * KIB,
                                  .file_offset = kib.start * KIB,
                                  .protection = protection,
                                  .path = path};
    heap_follow_mapping(heap, &mapping, next_block_id);
}

static uint64_t code_since(const struct heap *heap, uint64_t kib)
{
    const struct code_mapping *code = vec_range_at(&heap->code, kib * KIB);
    return code ? code->first_block_id : 0;
}

TEST(a_mapping_replaces_only_the_code_that_it_covers)
{
    struct heap heap = {0};
    map_file(&heap, "a", (struct range){0, 64}, PROT_EXEC, 1);
    map_file(&heap, "b", (struct range){16, 32}, PROT_READ, 2);
    map_file(&heap, "a", (struct range){40, 48}, PROT_READ, 3);
    assert_int_equal(code_since(&heap, 15), 1);
    assert_int_equal(code_since(&heap, 16), 0);
    assert_int_equal(code_since(&heap, 40), 1);
    map_file(&heap, "a", (struct range){0, 80}, PROT_EXEC, 4);
    for (uint64_t kib = 0; kib < 80; kib++)
        assert_int_equal(code_since(&heap, kib), (kib >= 16 && kib < 32) || kib >= 64 ? 4 : 1);
    heap_clear(&heap);
}

TEST(only_stacks_in_use_are_kept)
{
    struct allocation_stacks stacks = allocation_stacks_make();
    struct allocation_stack *kept = some_stack(&stacks);
    for (uint64_t caller = 1 << 20; caller < (1 << 20) + 100000; caller++)
        allocation_stacks_intern(&stacks, &caller, 1)->users--;
    assert_in_range(stacks.by_hash.count, 1, 10000);
    assert_ptr_equal(some_stack(&stacks), kept);
    allocation_stacks_clear(&stacks);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_set_and_its_copy_each_agree_with_a_list),
        cmocka_unit_test(the_newest_block_wins_where_a_free_went_unreported),
        cmocka_unit_test(a_range_takes_the_blocks_inside_it_from_one_copy),
        cmocka_unit_test(unmapping_the_middle_leaves_both_ends),
        cmocka_unit_test(a_mapping_replaces_only_the_code_that_it_covers),
        cmocka_unit_test(only_stacks_in_use_are_kept),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
