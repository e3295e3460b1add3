/* Which lines and threads are watched, and what the hits of a watch prove. */
#include "base/clock.h"
#include "fake_elf.h"
#include "record/bursts/watch/suspects.h"
#include "support.h"

#include <sys/mman.h>

#define PID 10
#define CODE UINT64_C(0x555555550000)
#define LINE UINT64_C(0x7f0000001000)
#define US UINT64_C(1000)

/* A letter for each step: `u` an access by the user, `w` a write from another CPU, `s` one from the
 * same. Returns how many writes count. */
static unsigned writes_found(const char *steps, uint64_t step_ns)
{
    SCOPED(burst_target) user = {0};
    SCOPED(burst_target) writer = {0};
    for (size_t i = 0; steps[i]; i++) {
        struct burst_target *target = steps[i] == 'u' ? &user : &writer;
        vec_push(&target->hits,
                 (struct hit){.recording_time = i * step_ns, .cpu = steps[i] == 'w'});
    }
    struct watch_plan plan = {arch_of_elf_machine(EM_X86_64), .word_count = 1};
    SCOPED(watch) watch = {0};
    watch_find_writes(&watch, &plan, &user, &writer);
    assert_in_range(watch.writes.count, 0, 1);
    return watch.writes.count ? watch.writes.items[0].count : 0;
}

TEST(only_writes_between_the_users_accesses_count)
{
    assert_int_equal(writes_found("wwuwuwwuwuww", 3 * US), 4);
    assert_int_equal(writes_found("uuuuuuwuuuwuuuwuuuuuu", 3 * US), 3);
}

TEST(handovers_and_rare_writes_prove_nothing)
{
    assert_int_equal(writes_found("uuuuuuwwwwww", 3 * US), 0);
    assert_int_equal(writes_found("uuuwwwwuuuwwwwuuu", 3 * US), 0);
    assert_int_equal(writes_found("uwuuuuwuuuuwuuuuwu", 3 * US), 0);
    assert_int_equal(writes_found("uwuwuwuwuwu", 100 * US), 0);
}

TEST(threads_on_one_cpu_do_not_contend)
{
    assert_int_equal(writes_found("usususususu", 3 * US), 0);
}

struct world {
    struct names *names;
    struct catalog *catalog;
    struct machine *machine;
    struct suspects *suspects;
    uint64_t now;
};

static void world_clear(struct world *world)
{
    suspects_free(world->suspects);
    machine_free(world->machine);
    catalog_free(world->catalog);
    names_free(world->names);
}

static void map(struct world *world, uint32_t pid, struct mmap_record mapping)
{
    machine_apply(world->machine, &(struct record){RECORD_MMAP, 0, pid, pid, .mapping = mapping});
}

/* Two processes, PID and the next, each with a page of its own at LINE. */
static struct world world_start(uint32_t protection)
{
    SCOPED(buffer) file = fake_elf('p');
    write_file("program", file.bytes, file.size);
    struct world world = {.names = names_new(), .now = NS_PER_SECOND};
    world.catalog = catalog_new(&(struct catalog_options){0}, world.names);
    world.machine = machine_new(world.catalog, world.names);
    world.suspects = suspects_new(world.machine);
    for (uint32_t pid = PID; pid <= PID + 1; pid++) {
        map(&world, pid,
            (struct mmap_record){CODE + FAKE_CODE, LEAST_PAGE_BYTES, FAKE_CODE,
                                 PROT_READ | PROT_EXEC, MAP_PRIVATE, .path = "program"});
        map(&world, pid,
            (struct mmap_record){LINE, LEAST_PAGE_BYTES, 0, protection, MAP_PRIVATE,
                                 .path = "//anon"});
    }
    return world;
}

/* With no address, the thread only runs. */
static void add_sample(struct world *world, uint32_t pid, uint32_t tid, uint64_t address)
{
    struct sample sample = {.time = world->now, .pid = pid, .tid = tid, .mode = MODE_USER};
    if (address)
        sample.access = (struct access){ACCESS_MADE, OP_LOAD, ADDRESS_COMPUTED, .address = address};
    suspects_add_sample(world->suspects, machine_thread(world->machine, pid, tid), &sample);
}

/* For 10 ms the first thread reads the line's third word, and the others of a process run. */
static bool run_and_choose(struct world *world, uint32_t pid, uint32_t others,
                           struct watch_plan *plan)
{
    for (unsigned tick = 0; tick < 10; tick++) {
        world->now += NS_PER_MS;
        add_sample(world, PID, PID, LINE + 16);
        for (uint32_t i = 1; i <= others; i++)
            add_sample(world, pid, PID + i, 0);
    }
    return suspects_choose(world->suspects, world->now, plan);
}

TEST(every_word_is_watched_in_every_thread_and_then_ever_less_often)
{
    SCOPED(world) world = world_start(PROT_READ | PROT_WRITE);
    unsigned words[4] = {0}, watches = 0, late_watches = 0;
    while (world.now < 60 * NS_PER_SECOND) {
        struct watch_plan plan;
        if (!run_and_choose(&world, PID, 3, &plan))
            continue;
        assert_true(plan.user.tid == PID && plan.used_word == 2 && plan.words[0] == 2);
        for (unsigned i = 0; i < plan.word_count && watches < 9; i++)
            words[plan.writer.tid - PID] |= 1U << plan.words[i];
        watches++;
        late_watches += world.now > 50 * NS_PER_SECOND;
        suspects_add_watch(world.suspects, &plan, &(struct watch){0}, world.now);
    }
    assert_memory_equal(words, ((unsigned[]){0, 0xff, 0xff, 0xff}), sizeof words);
    assert_in_range(late_watches, 5, 20);
}

TEST(a_line_that_no_other_thread_can_write_is_not_watched)
{
    struct watch_plan plan;
    SCOPED(world) writable = world_start(PROT_READ | PROT_WRITE);
    assert_false(run_and_choose(&writable, PID, 0, &plan));
    assert_false(run_and_choose(&writable, PID + 1, 1, &plan));
    SCOPED(world) constant = world_start(PROT_READ);
    assert_false(run_and_choose(&constant, PID, 1, &plan));
}

TEST(another_process_is_watched_at_its_own_address)
{
    SCOPED(world) world = world_start(PROT_READ);
    struct mmap_record shared = {LINE,       LEAST_PAGE_BYTES,  LEAST_PAGE_BYTES,    PROT_READ,
                                 MAP_SHARED, .inode.number = 7, .path = "/dev/shm/a"};
    map(&world, PID, shared);
    shared.start = 2 * LINE;
    shared.size += shared.file_offset;
    shared.file_offset = 0;
    shared.protection |= PROT_WRITE;
    map(&world, PID + 1, shared);
    struct watch_plan plan;
    assert_true(run_and_choose(&world, PID + 1, 1, &plan));
    assert_int_equal(plan.writer.pid, PID + 1);
    assert_int_equal(plan.writer.line, 2 * LINE + LEAST_PAGE_BYTES);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_writes_between_the_users_accesses_count),
        cmocka_unit_test(handovers_and_rare_writes_prove_nothing),
        cmocka_unit_test(threads_on_one_cpu_do_not_contend),
        SCRATCH_TEST(every_word_is_watched_in_every_thread_and_then_ever_less_often),
        SCRATCH_TEST(a_line_that_no_other_thread_can_write_is_not_watched),
        SCRATCH_TEST(another_process_is_watched_at_its_own_address),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
