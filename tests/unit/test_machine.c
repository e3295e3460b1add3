/* Feeds the machine the records that the kernel would, and asks what is where. */
#include "fake_elf.h"
#include "process/machine.h"
#include "support.h"

#include <sys/mman.h>

#define PID 10
#define PROGRAM UINT64_C(0x555555550000)
#define LIBRARY UINT64_C(0x7f0000100000)
#define ELSEWHERE UINT64_C(0x7f0000800000)
#define READ_WRITE (PROT_READ | PROT_WRITE)
#define ANONYMOUS "//anon"

struct world {
    struct names *names;
    struct catalog *catalog;
    struct machine *machine;
};

static void world_clear(struct world *world)
{
    machine_free(world->machine);
    catalog_free(world->catalog);
    names_free(world->names);
}

static const struct address_space *space_of(struct world *world, uint32_t pid)
{
    return &machine_thread(world->machine, pid, pid)->process->space;
}

static void map(struct world *world, const char *path, uint64_t start, uint64_t size,
                uint64_t offset, uint32_t protection)
{
    struct record record = {
        RECORD_MMAP, .pid = PID, .tid = PID,
        .mapping = {start, size, offset, protection, MAP_PRIVATE, .path = path}};
    machine_apply(world->machine, &record);
}

/* As the dynamic loader does it. */
static void load(struct world *world, const char *path, uint64_t base)
{
    map(world, path, base, FAKE_END, 0, PROT_READ);
    map(world, path, base + FAKE_CODE, 0x1000, FAKE_CODE, PROT_READ | PROT_EXEC);
    map(world, path, base + FAKE_DATA, 0x1000, FAKE_DATA_OFFSET, READ_WRITE);
    map(world, ANONYMOUS, base + FAKE_BSS, FAKE_END - FAKE_BSS, 0, READ_WRITE);
}

static void apply_task(struct world *world, enum record_kind kind, uint32_t pid, uint32_t tid)
{
    machine_apply(world->machine,
                  &(struct record){kind, .pid = pid, .tid = tid, .task = {PID, .parent_tid = PID}});
}

/* A process that runs "program" and has loaded "one.so". The file "two.so" exists too. */
static struct world world_start(void)
{
    const char *const files[] = {"program", "one.so", "two.so"};
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        SCOPED(buffer) file = fake_elf(files[i][0]);
        write_file(files[i], file.bytes, file.size);
    }
    struct world world = {.names = names_new()};
    world.catalog = catalog_new(&(struct catalog_options){0}, world.names);
    world.machine = machine_new(world.catalog, world.names);
    load(&world, "program", PROGRAM);
    load(&world, "one.so", LIBRARY);
    return world;
}

static const char *owner(struct world *world, uint32_t pid, uint64_t address)
{
    const struct image *image = address_space_image(space_of(world, pid), address);
    return image ? image->binary->name : "";
}

static const char *region_name(struct world *world, uint64_t address)
{
    const struct region *region = address_space_region(space_of(world, PID), address);
    return region ? region->name : "";
}

TEST(an_image_includes_its_anonymous_bss)
{
    SCOPED(world) world = world_start();
    assert_string_equal(owner(&world, PID, LIBRARY - 1), "");
    assert_string_equal(owner(&world, PID, LIBRARY), "one.so");
    assert_string_equal(owner(&world, PID, LIBRARY + FAKE_END - 1), "one.so");
    assert_string_equal(owner(&world, PID, LIBRARY + FAKE_END), "");
    assert_int_equal(address_space_main_image(space_of(&world, PID))->bias, PROGRAM);
}

/* The fake file has a page between its code and its data. */
#define HOLE (FAKE_CODE + 0x1000)

TEST(a_mapping_between_segments_leaves_the_image_whole)
{
    SCOPED(world) world = world_start();
    map(&world, ANONYMOUS, LIBRARY + HOLE, 0x1000, 0, READ_WRITE);
    assert_string_equal(owner(&world, PID, LIBRARY + FAKE_CODE), "one.so");
    assert_string_equal(owner(&world, PID, LIBRARY + HOLE), "");
    assert_string_equal(owner(&world, PID, LIBRARY + FAKE_BSS), "one.so");
}

TEST(a_mapping_in_a_reserved_hole_ends_the_image)
{
    SCOPED(world) world = world_start();
    map(&world, "one.so", LIBRARY + HOLE, 0x1000, HOLE, PROT_NONE);
    map(&world, ANONYMOUS, LIBRARY + HOLE, 0x1000, 0, READ_WRITE);
    assert_string_equal(owner(&world, PID, LIBRARY + FAKE_CODE), "");
}

TEST(a_program_that_is_mapped_again_is_still_the_program)
{
    SCOPED(world) world = world_start();
    map(&world, "program", PROGRAM, 0x1000, FAKE_CODE, PROT_READ | PROT_EXEC);
    assert_int_equal(address_space_main_image(space_of(&world, PID))->bias, PROGRAM - FAKE_CODE);
}

TEST(a_later_mapping_replaces_what_it_covers)
{
    SCOPED(world) world = world_start();
    map(&world, "/data/wide", ELSEWHERE, 0x5000, 0, PROT_READ);
    map(&world, "/data/narrow (deleted)", ELSEWHERE + 0x1000, 0x1000, 0, PROT_READ);
    assert_string_equal(region_name(&world, ELSEWHERE + 0xfff), "wide");
    assert_string_equal(region_name(&world, ELSEWHERE + 0x1000), "narrow");
    assert_string_equal(region_name(&world, ELSEWHERE + 0x2000), "wide");
    assert_int_equal(address_space_region(space_of(&world, PID), ELSEWHERE + 0x2000)->origin,
                     ELSEWHERE);
    map(&world, ANONYMOUS, ELSEWHERE - 0x1000, 0x4000, 0, READ_WRITE);
    assert_string_equal(region_name(&world, ELSEWHERE + 0x1000), "[anon]");
    assert_string_equal(region_name(&world, ELSEWHERE + 0x3000), "wide");
    assert_string_equal(region_name(&world, ELSEWHERE + 0x5000), "");
}

TEST(a_library_outlives_changes_to_its_own_pages)
{
    SCOPED(world) world = world_start();
    map(&world, "one.so", LIBRARY + FAKE_DATA, 0x1000, FAKE_DATA_OFFSET, PROT_READ);
    map(&world, ANONYMOUS, LIBRARY + FAKE_BSS, 0x100000, 0, READ_WRITE);
    assert_string_equal(owner(&world, PID, LIBRARY + FAKE_END - 1), "one.so");
    assert_string_equal(owner(&world, PID, LIBRARY + FAKE_END), "");
}

TEST(an_unrelated_mapping_ends_a_library)
{
    SCOPED(world) world = world_start();
    load(&world, "two.so", LIBRARY + 0x2000);
    assert_string_equal(owner(&world, PID, LIBRARY), "");
    assert_string_equal(owner(&world, PID, LIBRARY + FAKE_BSS), "two.so");
    map(&world, ANONYMOUS, LIBRARY, 0x4000, 0, READ_WRITE);
    assert_string_equal(owner(&world, PID, LIBRARY + FAKE_END), "");
}

TEST(a_missing_library_is_not_its_predecessor)
{
    SCOPED(world) world = world_start();
    load(&world, "gone.so", LIBRARY);
    for (uint64_t at = LIBRARY; at < LIBRARY + FAKE_END; at += 0x1000) {
        assert_string_equal(owner(&world, PID, at), "");
        assert_non_null(address_space_region(space_of(&world, PID), at)->missing);
    }
}

TEST(a_child_gets_a_copy_until_it_calls_exec)
{
    SCOPED(world) world = world_start();
    apply_task(&world, RECORD_FORK, 20, 20);
    load(&world, "two.so", LIBRARY);
    assert_string_equal(owner(&world, 20, LIBRARY), "one.so");
    machine_apply(world.machine,
                  &(struct record){RECORD_COMM, .pid = 20, .tid = 20, .comm = {"next", true}});
    assert_string_equal(owner(&world, 20, LIBRARY), "");
    assert_string_equal(machine_thread(world.machine, 20, 20)->comm, "next");
    assert_string_equal(owner(&world, PID, LIBRARY), "two.so");
}

TEST(memory_lasts_until_the_last_thread_exits)
{
    SCOPED(world) world = world_start();
    apply_task(&world, RECORD_FORK, PID, 11);
    apply_task(&world, RECORD_EXIT, PID, PID);
    assert_string_equal(owner(&world, PID, PROGRAM), "program");
    apply_task(&world, RECORD_EXIT, PID, 11);
    assert_string_equal(owner(&world, PID, PROGRAM), "");
}

TEST(a_guarded_mapping_is_a_stack_once_a_thread_starts)
{
    SCOPED(world) world = world_start();
    map(&world, ANONYMOUS, ELSEWHERE, 0x21000, 0, PROT_NONE);
    map(&world, ANONYMOUS, ELSEWHERE + 0x1000, 0x20000, 0, READ_WRITE);
    assert_null(address_space_stack(space_of(&world, PID), ELSEWHERE + 0x1000));
    apply_task(&world, RECORD_FORK, PID, 11);
    assert_non_null(address_space_stack(space_of(&world, PID), ELSEWHERE + 0x1000));
    assert_null(address_space_stack(space_of(&world, PID), ELSEWHERE));
    map(&world, "/data/file", ELSEWHERE + 0x8000, 0x1000, 0, PROT_READ);
    assert_null(address_space_stack(space_of(&world, PID), ELSEWHERE + 0x1000));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(an_image_includes_its_anonymous_bss),
        SCRATCH_TEST(a_mapping_between_segments_leaves_the_image_whole),
        SCRATCH_TEST(a_mapping_in_a_reserved_hole_ends_the_image),
        SCRATCH_TEST(a_program_that_is_mapped_again_is_still_the_program),
        SCRATCH_TEST(a_later_mapping_replaces_what_it_covers),
        SCRATCH_TEST(a_library_outlives_changes_to_its_own_pages),
        SCRATCH_TEST(an_unrelated_mapping_ends_a_library),
        SCRATCH_TEST(a_missing_library_is_not_its_predecessor),
        SCRATCH_TEST(a_child_gets_a_copy_until_it_calls_exec),
        SCRATCH_TEST(memory_lasts_until_the_last_thread_exits),
        SCRATCH_TEST(a_guarded_mapping_is_a_stack_once_a_thread_starts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
