#include "preload/channel.h"

#include "base/clock.h"
#include "preload/segment.h"
#include "preload/shared/kernel.h"
#include "preload/symbols.h"

#include <errno.h>
#include <linux/futex.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/resource.h>

#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23 /* Linux 5.14 */
#endif

#define LANE_COUNT 64
#define HINT_BITS 10
#define DOORBELL_WORDS (HEAP_RING_WORDS / 2)
#define PREFETCH_WORDS 32
/* Patience is counted in naps, not by the clock, so that it outlasts Ctrl-Z. */
#define NAP_NS (2 * NS_PER_MS)
#define MOST_NAPS 1500
#define NAPS_FOR_RING 25
#define NAPS_FOR_OFFER 50

/** The kernel zeroes this in a forked child, however the child was made. */
struct process_state {
    struct lane_state {
        _Alignas(HEAP_LINE_BYTES) _Atomic uint32_t is_held;
        struct lane *open; /* NULL until this process has opened it */
    } lanes[LANE_COUNT];
    _Atomic uint8_t hints[1 << HINT_BITS]; /* the lane that a thread had last */
    _Atomic uint32_t pid;
    atomic_bool has_lane, has_all_lanes;
};

static struct heap_segment *segment;
static struct process_state *process;
static struct lane *lanes[LANE_COUNT];
static atomic_bool has_stopped, is_open, is_memory_locked, has_met_limit;
static _Atomic uint64_t unanswered_at; /* one more than offers_taken, when a wait last ran out */
static bool uses_host_ticks;
static int (*vdso_clock)(clockid_t, struct timespec *); /* the program's may be faked */
static const char *is_single_threaded = "";             /* glibc's flag, from 2.32 on */

static void *map_private(size_t size)
{
    long address = host_syscall(SYS_mmap, 0, (long)size, PROT_READ | PROT_WRITE,
                                MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return address < 0 ? NULL : (void *)address;
}

/* With frees unreported, the recorder must forget this process's blocks. */
static void stop(enum heap_stop reason)
{
    if (!atomic_exchange(&has_stopped, true))
        segment_announce_stop(reason);
}

bool channel_open(bool can_track, uint64_t *min_size)
{
    segment = segment_attach(can_track);
    if (!segment)
        return false;
    process = map_private(sizeof *process);
    if (!process || kernel_call(SYS_madvise, (long)process, sizeof *process, MADV_WIPEONFORK, 0)) {
        stop(HEAP_STOP_MEMORY_LIMIT);
        return false;
    }
    /* The program may have a copy of its own, which is then the one in use. */
    const char *flag = symbol_before_shim("__libc_single_threaded");
    flag = flag ? flag : symbol_after_shim("__libc_single_threaded");
    is_single_threaded = flag ? flag : is_single_threaded;
    vdso_clock = symbol_before_shim(HOST_VDSO_CLOCK);
    uses_host_ticks = segment->uses_host_ticks;
    *min_size = segment->min_size;
    is_open = true;
    return true;
}

static __attribute__((cold, noinline)) uint64_t now_ns(void)
{
    struct timespec now = {0};
    if (vdso_clock)
        vdso_clock(RECORDING_CLOCK, &now);
    else
        kernel_call(SYS_clock_gettime, RECORDING_CLOCK, (long)&now, 0, 0);
    return (uint64_t)now.tv_sec * NS_PER_SECOND + (uint64_t)now.tv_nsec;
}

uint64_t channel_ticks(void)
{
    return uses_host_ticks ? host_ticks() : now_ns();
}

static void ring_doorbell(void)
{
    segment->doorbell++;
    kernel_call(SYS_futex, (long)&segment->doorbell, FUTEX_WAKE, 1, 0);
}

/* Ends early if the word changes. False if a signal cut it short. */
static bool nap(_Atomic uint32_t *word, uint32_t value)
{
    struct timespec length = {.tv_nsec = NAP_NS};
    return kernel_call(SYS_futex, (long)word, FUTEX_WAIT, value, (long)&length) != -EINTR;
}

/* The kernel marks a robust mutex whose holder has died. */
static bool recorder_listens(void)
{
    int holder = __atomic_load_n(&segment->recorder_alive.__data.__lock, __ATOMIC_RELAXED);
    return !segment->is_closed && !(holder & FUTEX_OWNER_DIED);
}

void channel_after_fork(void)
{
    if (is_open)
        process->pid = (uint32_t)kernel_call(SYS_getpid, 0, 0, 0, 0);
}

bool channel_is_parents(void)
{
    return is_open && process->pid && process->pid != kernel_call(SYS_getpid, 0, 0, 0, 0);
}

/* Rings that bear this pid already are those of the program before an exec. */
static bool introduce_process(void)
{
    if (!segment_shares_pids(segment))
        return false;
    if (!process->pid)
        channel_after_fork();
    for (unsigned i = 0; i < HEAP_RING_COUNT; i++) {
        uint32_t pid = process->pid;
        if (segment->owners[i] == pid)
            atomic_compare_exchange_strong(&segment->owners[i], &pid, pid | HEAP_OWNER_RETIRED);
    }
    return true;
}

/* Returns HEAP_RING_COUNT if all are taken. */
static unsigned claim_ring(void)
{
    for (unsigned i = 0; i < HEAP_RING_COUNT; i++) {
        uint32_t nobody = 0;
        if (!segment->owners[i] &&
            atomic_compare_exchange_strong(&segment->owners[i], &nobody, process->pid))
            return i;
    }
    segment->has_run_out = true;
    return HEAP_RING_COUNT;
}

static unsigned await_ring(void)
{
    for (unsigned naps = 0; naps < NAPS_FOR_RING && recorder_listens();) {
        unsigned ring = claim_ring();
        if (ring < HEAP_RING_COUNT || segment->is_full)
            return ring;
        segment->lacks_rings = true;
        ring_doorbell();
        naps += nap(&segment->is_closed, 0);
    }
    return HEAP_RING_COUNT;
}

/* The memory may be a parent's. */
static void unmap_lane(unsigned index)
{
    struct lane *lane = lanes[index];
    lanes[index] = NULL;
    if (lane && lane->ring)
        kernel_call(SYS_munmap, (long)lane->ring, sizeof *lane->ring, 0, 0);
    if (lane)
        kernel_call(SYS_munmap, (long)lane, sizeof *lane, 0, 0);
}

/* Returns 0, or why it failed. */
static enum heap_stop map_lane(unsigned index)
{
    unmap_lane(index);
    if (!index && !introduce_process())
        return HEAP_STOP_UNREACHABLE;
    unsigned ring = index ? claim_ring() : await_ring();
    if (ring == HEAP_RING_COUNT)
        return HEAP_STOP_NO_RING;
    struct lane *lane = lanes[index] = map_private(sizeof *lane);
    if (!lane || !(lane->ring = segment_map_ring(segment, ring)))
        return HEAP_STOP_MEMORY_LIMIT;
    if (is_memory_locked)
        kernel_call(SYS_munlock, (long)lane, sizeof *lane, 0, 0);
    return 0;
}

/* Lane 0 is the first to open. */
static __attribute__((noinline)) struct lane *open_lane(unsigned index)
{
    if (has_stopped || (index && (!process->has_lane || process->has_all_lanes)))
        return NULL;
    enum heap_stop failure = map_lane(index);
    if (failure) {
        unmap_lane(index);
        process->has_all_lanes = true;
        if (!index)
            stop(failure);
        return NULL;
    }
    struct lane *lane = lanes[index];
    /* One call, in place of many page faults that would be sampled. */
    kernel_call(SYS_madvise, (long)lane, offsetof(struct lane, walker.rules), MADV_POPULATE_WRITE,
                0);
    lane->lock = &process->lanes[index].is_held;
    process->lanes[index].open = lane;
    process->has_lane = true;
    return lane;
}

/* An exchange waits for the ring's stores, which costs a third of the shim's time. A lone thread
 * needs none: a signal handler that cuts in has let go again before it returns. */
static inline bool try_lock(_Atomic uint32_t *lock)
{
    if (!*is_single_threaded)
        return !atomic_exchange_explicit(lock, 1, memory_order_acquire);
    if (atomic_load_explicit(lock, memory_order_relaxed))
        return false;
    atomic_store_explicit(lock, 1, memory_order_relaxed);
    atomic_signal_fence(memory_order_seq_cst);
    return true;
}

static uint32_t room_in(const struct lane *lane, uint32_t tail)
{
    return tail + HEAP_RING_WORDS - lane->head;
}

static bool wait_for_room(struct lane *lane)
{
    uint64_t start = now_ns();
    for (unsigned naps = 0; naps < MOST_NAPS && !has_stopped && recorder_listens();) {
        uint32_t tail = lane->ring->tail;
        if (room_in(lane, tail) >= CHANNEL_WORDS_PER_HOLD) {
            segment->waited_ns += now_ns() - start;
            return true;
        }
        lane->ring->has_waiter = true;
        ring_doorbell();
        naps += nap(&lane->ring->tail, tail);
    }
    stop(HEAP_STOP_NO_ROOM);
    return false;
}

static bool pass_checkpoint(struct lane *lane)
{
    if (lane->head - lane->rung_at >= DOORBELL_WORDS) {
        lane->rung_at = lane->head;
        ring_doorbell();
    }
    if (room_in(lane, lane->ring->tail) < CHANNEL_WORDS_PER_HOLD && !wait_for_room(lane))
        return false;
    uint32_t until_full = room_in(lane, lane->ring->tail) - CHANNEL_WORDS_PER_HOLD;
    uint32_t until_doorbell = lane->rung_at + DOORBELL_WORDS - lane->head;
    lane->checkpoint = lane->head + (until_full < until_doorbell ? until_full : until_doorbell);
    return true;
}

static struct lane *try_lane(unsigned index)
{
    struct lane_state *state = &process->lanes[index];
    if (has_stopped || state->is_held || !try_lock(&state->is_held))
        return NULL;
    struct lane *lane = state->open ? state->open : open_lane(index);
    if (lane && pass_checkpoint(lane))
        return lane;
    atomic_store_explicit(&state->is_held, 0, memory_order_release);
    return NULL;
}

static inline _Atomic uint8_t *hint_of_thread(void)
{
    uint64_t thread = (uintptr_t)host_thread_pointer();
    return &process->hints[thread * UINT64_C(0x9e3779b97f4a7c15) >> (64 - HINT_BITS)];
}

static __attribute__((cold, noinline)) struct lane *find_lane(void)
{
    _Atomic uint8_t *hint = hint_of_thread();
    for (unsigned naps = 0; naps < MOST_NAPS; naps += nap(&segment->is_closed, 0)) {
        struct lane *lane = try_lane(*is_single_threaded ? 0 : *hint);
        for (unsigned index = 0; !lane && index < LANE_COUNT; index++) {
            lane = try_lane(index);
            if (lane)
                *hint = (uint8_t)index;
        }
        if (lane || has_stopped)
            return lane;
    }
    stop(HEAP_STOP_NO_ROOM);
    return NULL;
}

/* All that is rare is left to find_lane(). */
struct lane *channel_acquire(void)
{
    if (atomic_load_explicit(&has_stopped, memory_order_relaxed))
        return NULL;
    struct lane_state *state = process->lanes;
    if (!*is_single_threaded)
        state += atomic_load_explicit(hint_of_thread(), memory_order_relaxed);
    if (try_lock(&state->is_held)) {
        struct lane *lane = state->open;
        if (lane && (int32_t)(lane->checkpoint - lane->head) > 0)
            return lane;
        atomic_store_explicit(&state->is_held, 0, memory_order_release);
    }
    return find_lane();
}

void channel_release(struct lane *lane)
{
    atomic_store_explicit(lane->lock, 0, memory_order_release);
}

/* A recorder that is stopped is waited for only once. */
static void await_taking(uint64_t offer)
{
    bool is_made = false;
    for (unsigned naps = 0; naps < NAPS_FOR_OFFER && !has_stopped && recorder_listens(); naps++) {
        uint32_t taken = segment->offers_taken;
        uint64_t none = 0;
        if (is_made && segment->offered_library != offer)
            return;
        if (unanswered_at == (uint64_t)taken + 1)
            return;
        if (!is_made && atomic_compare_exchange_strong(&segment->offered_library, &none, offer)) {
            is_made = true;
            ring_doorbell();
        }
        nap(&segment->offers_taken, taken);
    }
    if (segment->offered_library)
        unanswered_at = (uint64_t)segment->offers_taken + 1;
}

/* The lane keeps channel_close() waiting. With O_PATH, the close drops none of the program's locks.
 */
void channel_offer_library(const char *path)
{
    struct lane *lane = is_open ? channel_acquire() : NULL;
    if (!lane)
        return;
    long fd = kernel_call(SYS_openat, AT_FDCWD, (long)path, O_PATH | O_CLOEXEC, 0);
    if (fd >= 0) {
        await_taking((uint64_t)kernel_call(SYS_gettid, 0, 0, 0, 0) << 32 | (uint64_t)fd);
        kernel_close(fd);
    }
    channel_release(lane);
}

/* It keeps every lock. A lane is left alone if its holder does not let go, as when this runs in a
 * signal handler that interrupted that. */
bool channel_close(enum heap_stop reason)
{
    if (channel_is_parents() || !atomic_exchange(&is_open, false))
        return false;
    stop(reason);
    for (unsigned index = 0, naps = 0; index < LANE_COUNT; index++) {
        bool is_ours = false;
        while (!(is_ours = try_lock(&process->lanes[index].is_held)) && naps < MOST_NAPS)
            naps += nap(&process->lanes[index].is_held, 1);
        if (is_ours)
            unmap_lane(index);
    }
    return true;
}

static bool may_fit_limit(int resource, size_t size)
{
    struct rlimit limit = {0};
    kernel_call(SYS_prlimit64, 0, resource, 0, (long)&limit);
    return limit.rlim_cur != RLIM_INFINITY && size < limit.rlim_cur;
}

/* Other threads may have failed at the same moment. */
bool channel_make_room(size_t size)
{
    if (size && is_open && (may_fit_limit(RLIMIT_AS, size) || may_fit_limit(RLIMIT_DATA, size))) {
        has_met_limit = true;
        channel_close(HEAP_STOP_MEMORY_LIMIT);
    }
    return size && has_met_limit;
}

void channel_unlock_memory(void)
{
    if (!is_open)
        return;
    is_memory_locked = true;
    kernel_call(SYS_munlock, (long)segment, offsetof(struct heap_segment, rings), 0, 0);
    for (unsigned index = 0; index < LANE_COUNT; index++) {
        struct lane *lane = lanes[index];
        if (lane) {
            kernel_call(SYS_munlock, (long)lane->ring, sizeof *lane->ring, 0, 0);
            kernel_call(SYS_munlock, (long)lane, sizeof *lane, 0, 0);
        }
    }
}

void channel_write(struct lane *lane, uint64_t ticks, enum heap_event_kind kind, uint64_t operand,
                   const uint64_t *words, uint32_t count)
{
    uint32_t head = lane->head;
    uint64_t *ring = lane->ring->words;
    __builtin_prefetch(ring + head % HEAP_RING_WORDS + PREFETCH_WORDS, 1);
    ring[head++ % HEAP_RING_WORDS] = ticks;
    ring[head++ % HEAP_RING_WORDS] =
        (uint64_t)kind << HEAP_KIND_SHIFT | (operand & HEAP_OPERAND_MASK);
    for (uint32_t i = 0; i < count; i++)
        ring[head++ % HEAP_RING_WORDS] = words[i];
    lane->head = head;
    atomic_store_explicit(&lane->ring->head, head, memory_order_release);
}
