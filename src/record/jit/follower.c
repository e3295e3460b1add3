#include "record/jit/follower.h"

#include "base/clock.h"
#include "record/jit/map_tail.h"
#include "sample/call_stack.h"

#include <sys/mman.h>

/* Code that is replaced has no name for about this long. */
#define POLL_NS (2 * NS_PER_MS)
/* While no process has a map. */
#define SEARCH_NS (5 * NS_PER_MS)
#define LONGEST_WAIT_NS (100 * NS_PER_MS)
/* With many maps, polling gets one part in this of a CPU. */
#define TIME_SHARE 50

struct jit_follower {
    struct notes *notes;
    struct table pcs; /* that samples have outside binaries */
    pthread_t thread;
    bool has_thread;

    pthread_mutex_t lock; /* for the rest. The poller adds no map and no tail */
    pthread_cond_t wake;
    bool is_stopping;
    struct jit_maps maps;
    struct old_maps old;
    VEC(struct map_tail) tails;
};

struct sampled_pc {
    uint64_t key;
};

struct jit_follower *jit_follower_new(struct notes *notes)
{
    struct jit_follower *follower = NEW(struct jit_follower);
    *follower = (struct jit_follower){.notes = notes,
                                      .pcs = TABLE_OF(struct sampled_pc),
                                      .lock = PTHREAD_MUTEX_INITIALIZER,
                                      .maps = jit_maps_make(),
                                      .old = old_maps_find()};
    clock_cond_init(&follower->wake);
    return follower;
}

static void stop_thread(struct jit_follower *follower)
{
    if (!follower->has_thread)
        return;
    pthread_mutex_lock(&follower->lock);
    follower->is_stopping = true;
    pthread_cond_signal(&follower->wake);
    pthread_mutex_unlock(&follower->lock);
    pthread_join(follower->thread, NULL);
    follower->has_thread = false;
}

void jit_follower_free(struct jit_follower *follower)
{
    if (!follower)
        return;
    stop_thread(follower);
    VEC_FOR(tail, &follower->tails)
        map_tail_clear(tail);
    vec_clear(&follower->tails);
    old_maps_clear(&follower->old);
    jit_maps_clear(&follower->maps);
    table_clear(&follower->pcs);
    pthread_cond_destroy(&follower->wake);
    free(follower);
}

static struct jit_map *map_of(struct jit_follower *follower, struct process_id process)
{
    return table_find(&follower->maps.all, &process);
}

static void *poll_maps(void *context)
{
    struct jit_follower *follower = context;
    pthread_mutex_lock(&follower->lock);
    while (!follower->is_stopping) {
        uint64_t cpu_ns = clock_thread_cpu_ns();
        uint64_t wait_ns = follower->tails.count ? SEARCH_NS : LONGEST_WAIT_NS;
        VEC_FOR(tail, &follower->tails) {
            map_tail_poll(tail, &follower->old, map_of(follower, tail->process));
            wait_ns = tail->is_own ? POLL_NS : wait_ns;
        }
        wait_ns = MAX(wait_ns, TIME_SHARE * (clock_thread_cpu_ns() - cpu_ns));
        clock_cond_wait(&follower->wake, &follower->lock, MIN(wait_ns, LONGEST_WAIT_NS));
    }
    pthread_mutex_unlock(&follower->lock);
    return NULL;
}

static void follow(struct jit_follower *follower, struct process_id process,
                   struct process_id parent)
{
    if (map_of(follower, process))
        return;
    struct map_tail tail = map_tail_open(process);
    pthread_mutex_lock(&follower->lock);
    struct jit_map *map = table_insert(&follower->maps.all, &process, NULL);
    map->parent = parent;
    vec_push(&follower->tails, tail);
    pthread_cond_signal(&follower->wake);
    pthread_mutex_unlock(&follower->lock);
    /* Without the thread, each map is still read when its process ends. */
    if (!follower->has_thread)
        follower->has_thread = pthread_create(&follower->thread, NULL, poll_maps, follower) == 0;
}

static void finish_tail(struct jit_follower *follower, size_t index)
{
    pthread_mutex_lock(&follower->lock);
    struct map_tail *tail = &follower->tails.items[index];
    map_tail_finish(tail, &follower->old, map_of(follower, tail->process), follower->notes);
    map_tail_clear(tail);
    vec_remove(&follower->tails, index, 1);
    pthread_mutex_unlock(&follower->lock);
}

static void end_process(struct jit_follower *follower, uint32_t pid)
{
    for (size_t i = follower->tails.count; i-- > 0;) {
        if (follower->tails.items[i].process.pid == pid)
            finish_tail(follower, i);
    }
}

static void add_pc(struct jit_follower *follower, const struct address_space *space, uint64_t pc)
{
    if (!address_space_image(space, pc))
        table_insert(&follower->pcs, &pc, NULL);
}

static void add_sample(struct jit_follower *follower, const struct address_space *space,
                       const struct sample *sample)
{
    if (sample->mode == MODE_USER)
        add_pc(follower, space, sample->ip);
    for (size_t i = 0; i < sample->calls.count; i++)
        add_pc(follower, space, frame_lookup_pc(&sample->calls.frames[i]));
    for (size_t i = 0; sample->block.callers && i < sample->block.caller_count; i++)
        add_pc(follower, space, sample->block.callers[i] - 1);
}

static bool maps_code(const struct address_space *space, const struct mmap_record *mapping)
{
    const struct region *region = address_space_region(space, mapping->start);
    return mapping->protection & PROT_EXEC && region && region->kind != REGION_SPECIAL &&
           !address_space_image(space, mapping->start);
}

static void add_fork(struct jit_follower *follower, struct machine *machine,
                     const struct record *record, struct process_id child)
{
    const struct task_record *task = &record->task;
    struct process_id parent = address_space_process(
        &machine_thread(machine, task->parent_pid, task->parent_tid)->process->space);
    end_process(follower, record->pid);
    if (map_of(follower, parent))
        follow(follower, child, parent);
}

void jit_follower_add(struct jit_follower *follower, struct machine *machine,
                      const struct record *record)
{
    bool is_mapping = record->kind == RECORD_MMAP && !record->mapping.is_kernel;
    bool is_loss = record->kind == RECORD_LOST || record->kind == RECORD_THROTTLE;
    if (!is_mapping && (!follower->tails.count || is_loss || record->pid == NO_TASK))
        return;
    /* For a thread that has just ended, this changes nothing. */
    const struct process *process = machine_thread(machine, record->pid, record->tid)->process;
    struct process_id id = address_space_process(&process->space);
    if (record->kind == RECORD_SAMPLE && map_of(follower, id))
        add_sample(follower, &process->space, &record->sample);
    else if (is_mapping && maps_code(&process->space, &record->mapping))
        follow(follower, id, (struct process_id){0});
    else if (record->kind == RECORD_FORK && record->pid == record->tid)
        add_fork(follower, machine, record, id);
    else if ((record->kind == RECORD_COMM && record->comm.is_exec) ||
             (record->kind == RECORD_EXIT && !process->thread_count))
        end_process(follower, record->pid);
}

/* A map names all of a program's functions, and that of a server may have grown for weeks. */
static void drop_unsampled_lines(struct jit_map *map, const uint64_t *pcs, size_t count)
{
    size_t kept = 0;
    VEC_FOR(line, &map->lines) {
        size_t up_to_end = array_count_up_to(pcs, count, sizeof *pcs, line->start + line->size - 1);
        if (up_to_end && pcs[up_to_end - 1] >= line->start)
            map->lines.items[kept++] = *line;
        else
            free(line->name);
    }
    map->lines.count = kept;
}

void jit_follower_finish(struct jit_follower *follower, struct jit_maps *out)
{
    stop_thread(follower);
    while (follower->tails.count) {
        map_of(follower, vec_last(&follower->tails)->process)->is_left_running = true;
        finish_tail(follower, follower->tails.count - 1);
    }
    OWNED_VEC VEC(uint64_t) pcs = {0};
    TABLE_FOR(struct sampled_pc, pc, &follower->pcs)
        vec_push(&pcs, pc->key);
    vec_sort_by_key(&pcs);
    TABLE_FOR(struct jit_map, map, &follower->maps.all)
        drop_unsampled_lines(map, pcs.items, pcs.count);
    jit_maps_clear(out);
    *out = follower->maps;
    out->is_kept = true;
    follower->maps = jit_maps_make();
}
