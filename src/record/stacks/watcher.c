#include "record/stacks/watcher.h"

#include "base/clock.h"
#include "record/stacks/poller.h"
#include "resolve/other_stacks.h"
#include "sample/call_stack.h"
#include "sample/estimate.h"
#include "source/source.h"
#include "unwind/unwind.h"

#define MAX_OWNERS 16
/* A watch ends if no other thread has a sample on the stack for this long. */
#define PATIENCE_NS (2 * NS_PER_SECOND)
/* Records arrive too late to see a first thread start, so the first programs are watched at once.
 */
#define EARLY_WATCHES 3
#define EARLY_PATIENCE_NS (500 * NS_PER_MS)
/* Polling goes on for this long after a deadline, which records that have not arrived may move. */
#define RECORD_DELAY_NS (500 * NS_PER_MS)
#define MAX_FRAMES_OF_WATCH 32768
#define MAX_SIGHTINGS 262144
/* The main thread's stack has no fixed start. */
#define MAIN_STACK UINT64_MAX
/* Frames this far apart are not on one stack. */
#define MAX_STACK_BYTES (UINT64_C(1) << 32)

struct seen_frame {
    struct seen_key {
        uint64_t region, pc, sp, cfa;
    } key;
    struct frame_sighting sighting;
};

/** A thread that is being watched. */
struct owner {
    const struct thread *thread;
    uint32_t pid, watch;
    uint64_t deadline_ns;
    struct polled_thread *polled;
    struct range used; /* by other threads; empty at first */
    struct table frames;
    VEC(struct frame_sighting)
    blocked; /* its frames when it last blocked; `last_ns` is 0 until used */
};

struct stack_user {
    struct stack_key {
        uint64_t pid, start;
    } key;
    uint32_t tid;
};

struct stack_watcher {
    struct machine *machine;
    const struct evsel *evsel; /* one with call stacks; NULL if there is none */
    bool is_timed;             /* a thread that runs for long is sure to have samples */
    struct unwinder *unwinder;
    struct poller *poller;
    VEC(struct owner) owners;
    struct table users;
    uint32_t watches, programs;
    struct frame_sightings kept;
};

struct stack_watcher *stack_watcher_new(const struct recording *opened, struct machine *machine,
                                        struct code_cache *code)
{
    struct stack_watcher *watcher = NEW(struct stack_watcher);
    *watcher = (struct stack_watcher){machine, .unwinder = unwinder_new(code), poller_new(),
                                      .users = TABLE_OF(struct stack_user)};
    VEC_FOR(evsel, &opened->evsels) {
        if (!evsel_has_stacks(*evsel) || (*evsel)->is_auxiliary)
            continue;
        watcher->evsel = *evsel;
        watcher->is_timed |= (*evsel)->source->is_clock || (*evsel)->source->is_hardware;
    }
    return watcher;
}

static void keep_blocked(struct stack_watcher *watcher, struct owner *owner)
{
    VEC_FOR(sighting, &owner->blocked) {
        if (sighting->last_ns && watcher->kept.all.count < MAX_SIGHTINGS)
            vec_push(&watcher->kept.all, *sighting);
    }
    owner->blocked.count = 0;
}

/* A watch is kept whole or not at all, since each of its frames may speak against another. */
static void end_watch(struct stack_watcher *watcher, struct owner *owner)
{
    keep_blocked(watcher, owner);
    bool has_room = watcher->kept.all.count < MAX_SIGHTINGS;
    TABLE_FOR(struct seen_frame, seen, &owner->frames) {
        if (has_room && seen->key.sp < owner->used.end && owner->used.start < seen->key.cfa)
            vec_push(&watcher->kept.all, seen->sighting);
    }
    poller_remove(watcher->poller, owner->polled);
    table_clear(&owner->frames);
    vec_clear(&owner->blocked);
    vec_remove(&watcher->owners, (size_t)(owner - watcher->owners.items), 1);
}

void stack_watcher_free(struct stack_watcher *watcher)
{
    if (!watcher)
        return;
    while (watcher->owners.count)
        end_watch(watcher, vec_last(&watcher->owners));
    poller_free(watcher->poller);
    unwinder_free(watcher->unwinder);
    vec_clear(&watcher->owners);
    table_clear(&watcher->users);
    vec_clear(&watcher->kept.all);
    free(watcher);
}

static struct owner *owner_with_id(const struct stack_watcher *watcher, uint32_t tid)
{
    VEC_FOR(owner, &watcher->owners) {
        if (owner->thread->tid == tid)
            return owner;
    }
    return NULL;
}

/* Starts a watch or prolongs it. NULL if there is no room, or no such thread. */
static struct owner *watch(struct stack_watcher *watcher, uint32_t pid, uint32_t tid,
                           uint64_t until_ns)
{
    struct owner *owner = owner_with_id(watcher, tid);
    if (!owner) {
        if (watcher->owners.count == MAX_OWNERS || !machine_has_thread(watcher->machine, pid, tid))
            return NULL;
        vec_push(&watcher->owners,
                 (struct owner){
                     machine_thread(watcher->machine, pid, tid), pid, ++watcher->watches,
                     .polled = poller_add(watcher->poller, pid, tid, until_ns + RECORD_DELAY_NS),
                     .frames = TABLE_OF(struct seen_frame)});
        owner = vec_last(&watcher->owners);
    }
    owner->deadline_ns = MAX(owner->deadline_ns, until_ns);
    poller_prolong(watcher->poller, owner->polled, owner->deadline_ns + RECORD_DELAY_NS);
    return owner;
}

/* False for a frame whose bounds are not known. Rules that do not fit the code could compute them,
 * and the frame pointer, from the program's data. */
static bool sighting_of(const struct owner *owner, const struct call_stack *calls, uint32_t index,
                        uint64_t time, struct frame_sighting *out)
{
    struct frame frame = calls->frames[index];
    if (frame.sp < calls->frames->sp || frame.cfa <= frame.sp ||
        frame.cfa - calls->frames->sp > MAX_STACK_BYTES ||
        !address_space_region(&owner->thread->process->space, frame.cfa - 1))
        return false;
    if (frame.fp < frame.sp || frame.fp > frame.cfa)
        frame.fp = 0;
    frame.pc = frame_lookup_pc(&frame);
    frame.is_interrupted = true;
    *out = (struct frame_sighting){
        time, time, .frame = frame, owner->pid, owner->thread->tid, owner->watch};
    return true;
}

static void add_frames(struct owner *owner, const struct call_stack *calls, uint32_t first,
                       uint64_t region, uint64_t time)
{
    struct frame_sighting sighting;
    for (uint32_t i = first; i < calls->count; i++) {
        if (!sighting_of(owner, calls, i, time, &sighting))
            continue;
        sighting.region = region;
        const struct frame *frame = &sighting.frame;
        struct seen_key key = {region, frame->pc, frame->sp, frame->cfa};
        bool is_new = false;
        struct seen_frame *seen = table_insert(&owner->frames, &key, &is_new);
        if (is_new)
            seen->sighting = sighting;
        seen->sighting.last_ns = MAX(seen->sighting.last_ns, time);
    }
}

/* The thread that starts an OpenMP region runs it too, so its samples there miss no context that
 * the others work in for long. Any other frames may be hidden by blocking, unless that is polled.
 */
static void add_calls(const struct stack_watcher *watcher, struct owner *owner,
                      const struct call_stack *calls, uint64_t time, bool is_polled)
{
    if (!watcher->is_timed || calls->status == STACK_UNRELIABLE)
        return;
    if (is_polled)
        add_frames(owner, calls, 0, 0, time);
    for (uint32_t i = 0; i < calls->count; i++) {
        uint64_t region = frame_parallel_region(&owner->thread->process->space, &calls->frames[i]);
        if (region)
            add_frames(owner, calls, i + 1, region, time);
    }
}

/* The same for all of one stack; 0 if the address is on none. */
static uint64_t stack_at(const struct address_space *space, uint64_t address)
{
    const struct thread_stack *stack = address_space_stack(space, address);
    if (stack)
        return stack->start;
    const struct region *region = address_space_region(space, address);
    return region && region->kind == REGION_STACK ? MAIN_STACK : 0;
}

static void note_user(struct stack_watcher *watcher, const struct thread *thread, uint64_t sp)
{
    uint64_t stack = stack_at(&thread->process->space, sp);
    struct stack_user *user =
        table_insert(&watcher->users, &(struct stack_key){thread->pid, stack}, NULL);
    user->tid = thread->tid;
}

static void add_blocked_stack(struct stack_watcher *watcher, struct owner *owner,
                              const struct blocked_stack *stack)
{
    const struct address_space *space = &owner->thread->process->space;
    const struct arch *arch = address_space_arch(space);
    keep_blocked(watcher, owner);
    note_user(watcher, owner->thread, stack->sp);
    if (!arch)
        return;
    struct sample sample = {watcher->evsel, .mode = MODE_USER, .ip = stack->pc,
                            .stack = {stack->bytes.bytes, stack->bytes.size}};
    registers_set(&sample.registers, arch->pc, stack->pc);
    registers_set(&sample.registers, arch->sp, stack->sp);
    unwinder_run(watcher->unwinder, space, &sample);
    add_calls(watcher, owner, &sample.calls, stack->first_ns, true);
    struct frame_sighting sighting;
    for (uint32_t i = 0; sample.calls.status != STACK_UNRELIABLE && i < sample.calls.count; i++) {
        if (!sighting_of(owner, &sample.calls, i, stack->first_ns, &sighting))
            continue;
        sighting.is_blocked = true;
        sighting.last_ns = 0;
        vec_push(&owner->blocked, sighting);
    }
}

static struct polled_times catch_up(struct stack_watcher *watcher, struct owner *owner,
                                    uint64_t time)
{
    for (struct blocked_stack stack; poller_take(watcher->poller, owner->polled, time, &stack);) {
        add_blocked_stack(watcher, owner, &stack);
        buffer_clear(&stack.bytes);
    }
    return poller_times(watcher->poller, owner->polled);
}

static void add_access(struct stack_watcher *watcher, const struct sample *sample, uint64_t stack)
{
    /* A thread that blocked at once is known only by the poller. */
    VEC_FOR(each, &watcher->owners)
        catch_up(watcher, each, sample->time);
    const struct stack_user *user =
        table_find(&watcher->users, &(struct stack_key){sample->pid, stack});
    uint32_t tid = stack == MAIN_STACK ? sample->pid : user ? user->tid : sample->tid;
    struct owner *owner =
        tid != sample->tid ? watch(watcher, sample->pid, tid, sample->time + PATIENCE_NS) : NULL;
    if (!owner)
        return;
    uint64_t address = sample_scope_address(sample);
    if (sample->access.method == ADDRESS_UNKNOWN)
        address += (uint64_t)sample->access.base.displacement;
    owner->used.start = owner->used.end ? MIN(owner->used.start, address) : address;
    owner->used.end = MAX(owner->used.end, address + 1);
    if (catch_up(watcher, owner, sample->time).blocked_ns < sample->time)
        return;
    VEC_FOR(sighting, &owner->blocked) {
        if (sighting->frame.sp <= address && address < sighting->frame.cfa)
            sighting->last_ns = sample->time;
    }
}

static void add_sample(struct stack_watcher *watcher, const struct sample *sample)
{
    struct thread *thread = machine_thread(watcher->machine, sample->pid, sample->tid);
    if (thread->process->thread_count > 1 && sample->calls.count) {
        thread_note_calls(thread, &sample->calls);
        note_user(watcher, thread, sample->calls.frames->sp);
        const struct address_space *space = &thread->process->space;
        uint64_t stack = stack_at(space, sample_scope_address(sample));
        if (stack && stack != stack_at(space, sample->calls.frames->sp) && !sample->access.is_tls)
            add_access(watcher, sample, stack);
    }
    struct owner *owner = owner_with_id(watcher, sample->tid);
    if (!owner)
        return;
    struct polled_times times = catch_up(watcher, owner, sample->time);
    add_calls(watcher, owner, &sample->calls, sample->time,
              times.first_ns <= sample->time && sample->time <= times.last_ns);
}

static bool is_over(const struct owner *owner, const struct record *record)
{
    bool is_replaced = record->kind == RECORD_COMM && record->comm.is_exec;
    return record->time > owner->deadline_ns || owner->frames.count >= MAX_FRAMES_OF_WATCH ||
           (is_replaced && record->pid == owner->pid) ||
           (record->kind == RECORD_EXIT && record->tid == owner->thread->tid);
}

void stack_watcher_add(struct stack_watcher *watcher, const struct record *record)
{
    if (!watcher->evsel)
        return;
    for (size_t i = watcher->owners.count; i-- > 0;) {
        if (is_over(&watcher->owners.items[i], record))
            end_watch(watcher, &watcher->owners.items[i]);
    }
    if (record->kind == RECORD_SAMPLE)
        add_sample(watcher, &record->sample);
    else if (record->kind == RECORD_FORK && record->pid == record->task.parent_pid &&
             !record->task.is_preexisting)
        watch(watcher, record->pid, record->task.parent_tid, record->time + PATIENCE_NS);
    else if (record->kind == RECORD_COMM && record->comm.is_exec &&
             watcher->programs++ < EARLY_WATCHES)
        watch(watcher, record->pid, record->tid, record->time + EARLY_PATIENCE_NS);
}

void stack_watcher_finish(struct stack_watcher *watcher, struct frame_sightings *out)
{
    while (watcher->owners.count)
        end_watch(watcher, vec_last(&watcher->owners));
    vec_sort_by_key(&watcher->kept.all);
    *out = watcher->kept;
    watcher->kept = (struct frame_sightings){0};
}
