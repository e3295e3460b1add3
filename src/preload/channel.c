#include "preload/channel.h"

#include "base/clock.h"
#include "preload/kernel.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <stddef.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/single_threaded.h>
#include <sys/stat.h>

#define LANE_COUNT 64
#define HINT_BITS 10
#define DOORBELL_WORDS (HEAP_RING_WORDS / 2)
#define PREFETCH_WORDS 32
/* Patience is counted in naps, not by the clock, so that it outlasts Ctrl-Z. */
#define NAP_NS (2 * NS_PER_MS)
#define NAPS_FOR_ROOM 1500
#define NAPS_FOR_RING 25

/** The kernel zeroes this in a forked child, however the child was made. */
struct process_state {
    struct {
        _Alignas(HEAP_LINE_BYTES) _Atomic uint32_t is_held;
        bool is_open;
    } lanes[LANE_COUNT];
    _Atomic uint8_t hints[1 << HINT_BITS]; /* the lane that a thread had last */
    _Atomic uint32_t pid;
    atomic_bool has_lane, has_all_lanes;
};

static struct heap_segment *segment;
static struct process_state *process;
static struct lane *lanes[LANE_COUNT];
static atomic_bool has_stopped;
static bool uses_host_ticks;

static void *map_private(size_t size)
{
    long address = host_syscall(SYS_mmap, 0, (long)size, PROT_READ | PROT_WRITE,
                                MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return address < 0 ? NULL : (void *)address;
}

static uint64_t read_decimal(const char **text)
{
    uint64_t number = 0;
    for (; **text >= '0' && **text <= '9'; ++*text)
        number = number * 10 + (uint64_t)(**text - '0');
    return number;
}

static struct heap_segment *attach(const char *name)
{
    long id = (long)read_decimal(&name);
    struct shmid_ds status = {0};
    if (*name++ != ':' || kernel_call(SYS_shmctl, id, IPC_STAT, (long)&status, 0) < 0 ||
        status.shm_segsz != sizeof *segment)
        return NULL;
    long address = kernel_call(SYS_shmat, id, 0, 0, 0);
    if (address < 0)
        return NULL;
    struct heap_segment *found = (struct heap_segment *)address;
    if (found->cookie == read_decimal(&name) && !found->is_closed)
        return found;
    kernel_call(SYS_shmdt, address, 0, 0, 0);
    return NULL;
}

bool channel_open(uint64_t *min_size)
{
    const char *name = getenv(HEAP_VARIABLE);
    segment = name ? attach(name) : NULL;
    process = segment ? map_private(sizeof *process) : NULL;
    if (!process || kernel_call(SYS_madvise, (long)process, sizeof *process, MADV_WIPEONFORK, 0))
        return false;
    kernel_call(SYS_madvise, (long)segment, sizeof *segment, MADV_DONTDUMP, 0);
    uses_host_ticks = segment->uses_host_ticks;
    *min_size = segment->min_size;
    return true;
}

/* With frees unreported, the recorder must forget this process's blocks. */
static void stop(void)
{
    if (!atomic_exchange(&has_stopped, true))
        kernel_call(SYS_mprotect, (long)segment->gave_up_page, sizeof segment->gave_up_page,
                    PROT_NONE, 0);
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
    process->pid = (uint32_t)kernel_call(SYS_getpid, 0, 0, 0, 0);
}

/* Rings that bear this pid already are those of the program before an exec. */
static bool introduce_process(void)
{
    struct stat status = {0};
    if (kernel_call(SYS_newfstatat, AT_FDCWD, (long)"/proc/self/ns/pid", (long)&status, 0) == 0
            ? status.st_ino != segment->pid_namespace
            : kernel_call(SYS_getppid, 0, 0, 0, 0) == 0)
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

static bool claim_ring(struct lane *lane)
{
    for (unsigned i = 0; i < HEAP_RING_COUNT; i++) {
        uint32_t nobody = 0;
        if (!segment->owners[i] &&
            atomic_compare_exchange_strong(&segment->owners[i], &nobody, process->pid)) {
            lane->ring = &segment->rings[i];
            lane->words = segment->words[i];
            lane->limit = HEAP_RING_WORDS;
            return true;
        }
    }
    return false;
}

static bool claim_first_ring(struct lane *lane)
{
    if (!introduce_process())
        return false;
    for (unsigned naps = 0; naps < NAPS_FOR_RING && recorder_listens();) {
        if (claim_ring(lane))
            return true;
        segment->lacks_rings = true;
        ring_doorbell();
        naps += nap(&segment->is_closed, 0);
    }
    return false;
}

/* Lane 0 is the first to open. The memory may be a parent's, left in any state. */
static __attribute__((noinline)) bool open_lane(unsigned index)
{
    if (index && (!process->has_lane || process->has_all_lanes))
        return false;
    if (lanes[index])
        kernel_call(SYS_munmap, (long)lanes[index], sizeof(struct lane), 0, 0);
    struct lane *lane = lanes[index] = map_private(sizeof *lane);
    if (!lane || !(index ? claim_ring(lane) : claim_first_ring(lane))) {
        process->has_all_lanes = true;
        if (!index)
            stop();
        return false;
    }
    /* One call, in place of a hundred page faults that would be sampled. */
    kernel_call(SYS_madvise, (long)lane, offsetof(struct lane, walker.memos), MADV_POPULATE_WRITE,
                0);
    lane->lock = &process->lanes[index].is_held;
    process->lanes[index].is_open = true;
    process->has_lane = true;
    return true;
}

/* An exchange waits for the ring's stores, which costs a third of the shim's time. A lone thread
 * needs none: a signal handler that cuts in has let go again before it returns. */
static inline bool try_lock(_Atomic uint32_t *lock)
{
    if (!__libc_single_threaded)
        return !atomic_exchange_explicit(lock, 1, memory_order_acquire);
    if (atomic_load_explicit(lock, memory_order_relaxed))
        return false;
    atomic_store_explicit(lock, 1, memory_order_relaxed);
    atomic_signal_fence(memory_order_seq_cst);
    return true;
}

static inline bool try_lane(unsigned index)
{
    _Atomic uint32_t *lock = &process->lanes[index].is_held;
    if (!try_lock(lock))
        return false;
    if (process->lanes[index].is_open || open_lane(index))
        return true;
    atomic_store_explicit(lock, 0, memory_order_release);
    return false;
}

static __attribute__((noinline)) struct lane *find_other_lane(_Atomic uint8_t *hint)
{
    for (unsigned naps = 0; naps < NAPS_FOR_ROOM && !has_stopped;) {
        for (unsigned index = 0; index < LANE_COUNT; index++) {
            if (!process->lanes[index].is_held && try_lane(index)) {
                *hint = (uint8_t)index;
                return lanes[index];
            }
        }
        naps += nap(&segment->is_closed, 0);
    }
    stop();
    return NULL;
}

struct lane *channel_acquire(void)
{
    if (atomic_load_explicit(&has_stopped, memory_order_relaxed))
        return NULL;
    uint64_t thread = (uintptr_t)__builtin_thread_pointer();
    _Atomic uint8_t *hint =
        &process->hints[thread * UINT64_C(0x9e3779b97f4a7c15) >> (64 - HINT_BITS)];
    unsigned index = atomic_load_explicit(hint, memory_order_relaxed);
    return try_lane(index) ? lanes[index] : find_other_lane(hint);
}

void channel_release(struct lane *lane)
{
    atomic_store_explicit(lane->lock, 0, memory_order_release);
}

static bool has_room(struct lane *lane, uint32_t words)
{
    lane->limit = lane->ring->tail + HEAP_RING_WORDS;
    return lane->limit - lane->head >= words;
}

static __attribute__((noinline)) bool wait_for_room(struct lane *lane, uint32_t words)
{
    if (has_room(lane, words))
        return true;
    uint64_t start = clock_now_ns();
    for (unsigned naps = 0; naps < NAPS_FOR_ROOM && !has_stopped && recorder_listens();) {
        lane->ring->has_waiter = true;
        ring_doorbell();
        naps += nap(&lane->ring->tail, lane->limit - HEAP_RING_WORDS);
        if (has_room(lane, words)) {
            segment->waited_ns += clock_now_ns() - start;
            return true;
        }
    }
    stop();
    return false;
}

void channel_write(struct lane *lane, enum heap_event_kind kind, uint64_t operand,
                   const uint64_t *words, uint32_t count)
{
    uint32_t start = lane->head, head = start, size = HEAP_HEADER_WORDS + count;
    if (lane->limit - head < size && !wait_for_room(lane, size))
        return;
    uint64_t *ring = lane->words;
    __builtin_prefetch(&ring[(head + PREFETCH_WORDS) % HEAP_RING_WORDS], 1);
    ring[head++ % HEAP_RING_WORDS] = uses_host_ticks ? host_ticks() : clock_now_ns();
    ring[head++ % HEAP_RING_WORDS] =
        (uint64_t)kind << HEAP_KIND_SHIFT | (operand & HEAP_OPERAND_MASK);
    for (uint32_t i = 0; i < count; i++)
        ring[head++ % HEAP_RING_WORDS] = words[i];
    lane->head = head;
    atomic_store_explicit(&lane->ring->head, head, memory_order_release);
    if (head / DOORBELL_WORDS != start / DOORBELL_WORDS)
        ring_doorbell();
}
