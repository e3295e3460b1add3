#include "record/heap/rings.h"

#include "base/clock.h"
#include "base/file.h"
#include "host_arch.h"
#include "preload/shared/seccomp.h"
#include "record/moment.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/futex.h>
#include <signal.h>
#include <string.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define BACKLOG_LIMIT_BYTES ((size_t)32 << 20)
#define BACKLOG_BUSY_BYTES ((size_t)1 << 20)
#define IDLE_WAIT_NS (50 * NS_PER_MS)
#define CLOCK_SOURCE "/sys/devices/system/clocksource/clocksource0/current_clocksource"

struct heap_rings {
    struct heap_segment *segment;
    struct held_files *held;
    int id;
    bool uses_host_ticks;
    pthread_t thread;
    bool is_running;
    atomic_bool is_closed;
    atomic_size_t backlog_bytes;

    pthread_mutex_t lock; /* for the rest */
    struct heap_chunk *first, **end;
    VEC(struct moment) moments; /* at which a collection began */
    uint64_t reaped_ns;
};

static void futex(_Atomic uint32_t *word, int operation, uint32_t value, uint64_t timeout_ns)
{
    struct timespec timeout = {.tv_nsec = (long)timeout_ns};
    syscall(SYS_futex, word, operation, value, &timeout);
}

static struct moment read_clocks(const struct heap_rings *rings)
{
    struct moment now = moment_now();
    return rings->uses_host_ticks ? now : (struct moment){now.ns, now.ns};
}

/* The kernel keeps time by the CPU's counter only if it is steady and the same on all CPUs. */
static bool is_counter_reliable(void)
{
    OWNED_MEMORY char *source = file_first_line(CLOCK_SOURCE);
    return source && strcmp(source, HOST_CLOCK_SOURCE) == 0;
}

static void lock_while_alive(pthread_mutex_t *recorder_alive)
{
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(recorder_alive, &attributes);
    pthread_mutexattr_destroy(&attributes);
    pthread_mutex_lock(recorder_alive);
}

struct error *heap_rings_open(uint64_t min_size, struct heap_rings **out)
{
    int id = shmget(IPC_PRIVATE, sizeof(struct heap_segment), SHM_NORESERVE | S_IRUSR | S_IWUSR);
    if (id < 0)
        return error_errno("cannot make shared memory");
    struct heap_segment *segment = shmat(id, NULL, 0);
    struct error *error = (intptr_t)segment == -1 ? error_errno("cannot map shared memory") : NULL;
    /* It goes with its last user, and until then Linux lets others attach. */
    shmctl(id, IPC_RMID, NULL);
    if (error)
        return error;
    struct heap_rings *rings = *out = NEW(struct heap_rings);
    *rings = (struct heap_rings){.segment = segment,
                                 .id = id,
                                 .uses_host_ticks = is_counter_reliable(),
                                 .lock = PTHREAD_MUTEX_INITIALIZER,
                                 .end = &rings->first};
    vec_push(&rings->moments, read_clocks(rings));
    struct stat pid_namespace = {0};
    stat("/proc/self/ns/pid", &pid_namespace);
    segment->cookie = clock_now_ns();
    segment->pid_namespace = pid_namespace.st_ino;
    segment->min_size = min_size;
    segment->uses_host_ticks = rings->uses_host_ticks;
    lock_while_alive(&segment->recorder_alive);
    return NULL;
}

char *heap_rings_name(const struct heap_rings *rings)
{
    return string_format("%d:%" PRIu64 ":%ld", rings->id, rings->segment->cookie, seccomp_depth());
}

static void append_chunk(struct heap_rings *rings, const struct heap_chunk *header, uint32_t tail)
{
    size_t size = header->count * sizeof header->words[0];
    struct heap_chunk *chunk = reallocate(NULL, 1, sizeof *chunk + size);
    *chunk = *header;
    const uint64_t *words = rings->segment->rings[header->ring].words;
    uint32_t start = tail % HEAP_RING_WORDS, first = MIN(header->count, HEAP_RING_WORDS - start);
    memcpy(chunk->words, words + start, first * sizeof *words);
    memcpy(chunk->words + first, words, (header->count - first) * sizeof *words);
    rings->backlog_bytes += sizeof *chunk + size;
    *rings->end = chunk;
    rings->end = &chunk->next;
}

static void collect_ring(struct heap_rings *rings, uint32_t index, uint32_t owner, bool reaps)
{
    struct heap_ring *ring = &rings->segment->rings[index];
    uint32_t pid = owner & ~HEAP_OWNER_RETIRED;
    bool is_last = owner != pid || (reaps && kill((pid_t)pid, 0) < 0 && errno == ESRCH);
    uint32_t tail = ring->tail, count = MIN(ring->head - tail, HEAP_RING_WORDS);
    if (count || is_last)
        append_chunk(rings, &(struct heap_chunk){NULL, index, pid, is_last, count}, tail);
    if (is_last) {
        ring->head = ring->tail = 0;
        rings->segment->owners[index] = 0;
    } else if (count) {
        ring->tail = tail + count;
        if (atomic_exchange(&ring->has_waiter, false))
            futex(&ring->tail, FUTEX_WAKE, 1, 0);
    }
}

static void collect(struct heap_rings *rings)
{
    struct moment now = read_clocks(rings);
    vec_push(&rings->moments, now);
    bool reaps = atomic_exchange(&rings->segment->lacks_rings, false) ||
                 now.ns - rings->reaped_ns >= IDLE_WAIT_NS;
    if (reaps)
        rings->reaped_ns = now.ns;
    bool is_full = true;
    for (uint32_t i = 0; i < HEAP_RING_COUNT; i++) {
        uint32_t owner = rings->segment->owners[i];
        if (owner)
            collect_ring(rings, i, owner, reaps);
        is_full &= rings->segment->owners[i] != 0;
    }
    if (reaps || !is_full)
        rings->segment->is_full = is_full;
}

static void hold_offered_library(struct heap_rings *rings)
{
    struct heap_segment *segment = rings->segment;
    uint64_t offer = segment->offered_library;
    if (!offer)
        return;
    held_files_add_descriptor(rings->held, (uint32_t)(offer >> 32), (int)offer);
    atomic_compare_exchange_strong(&segment->offered_library, &offer, 0);
    segment->offers_taken++;
    futex(&segment->offers_taken, FUTEX_WAKE, INT_MAX, 0);
}

static void *run_thread(void *context)
{
    struct heap_rings *rings = context;
    for (;;) {
        uint32_t rung = rings->segment->doorbell;
        if (rings->is_closed)
            return NULL;
        hold_offered_library(rings);
        bool has_room = rings->backlog_bytes < BACKLOG_LIMIT_BYTES;
        if (has_room) {
            pthread_mutex_lock(&rings->lock);
            collect(rings);
            pthread_mutex_unlock(&rings->lock);
        }
        futex(&rings->segment->doorbell, FUTEX_WAIT, rung, has_room ? IDLE_WAIT_NS : NS_PER_MS);
    }
}

struct error *heap_rings_start(struct heap_rings *rings, struct held_files *held)
{
    rings->held = held;
    errno = pthread_create(&rings->thread, NULL, run_thread, rings);
    rings->is_running = !errno;
    return errno ? error_errno("cannot start a thread") : NULL;
}

void heap_rings_close(struct heap_rings *rings)
{
    rings->is_closed = true;
    rings->segment->is_closed = true;
    rings->segment->doorbell++;
    futex(&rings->segment->doorbell, FUTEX_WAKE, 1, 0);
    if (rings->is_running)
        pthread_join(rings->thread, NULL);
    rings->is_running = false;
}

void heap_rings_free(struct heap_rings *rings)
{
    if (!rings)
        return;
    heap_rings_close(rings);
    while (rings->first) {
        struct heap_chunk *chunk = rings->first;
        rings->first = chunk->next;
        free(chunk);
    }
    pthread_mutex_unlock(&rings->segment->recorder_alive);
    shmdt(rings->segment);
    vec_clear(&rings->moments);
    free(rings);
}

/* Drops the moments that no later time will need. */
static uint64_t ticks_at(struct heap_rings *rings, uint64_t time_ns)
{
    size_t count = vec_count_up_to(&rings->moments, time_ns);
    if (count > 1)
        vec_remove(&rings->moments, 0, count - 1);
    const struct moment *before = rings->moments.items, *after = before + 1;
    if (!count || rings->moments.count == 1)
        return count ? before->ticks : 0;
    double share = (double)(time_ns - before->ns) / (double)(after->ns - before->ns);
    return before->ticks + (uint64_t)(share * (double)(after->ticks - before->ticks));
}

struct heap_chunk *heap_rings_take(struct heap_rings *rings, uint64_t time_ns, uint64_t *ticks)
{
    pthread_mutex_lock(&rings->lock);
    if (time_ns >= vec_last(&rings->moments)->ns)
        collect(rings);
    *ticks = ticks_at(rings, time_ns);
    struct heap_chunk *chunks = TAKE(rings->first);
    rings->end = &rings->first;
    pthread_mutex_unlock(&rings->lock);
    return chunks;
}

void heap_rings_return(struct heap_rings *rings, struct heap_chunk *chunk)
{
    rings->backlog_bytes -= sizeof *chunk + chunk->count * sizeof chunk->words[0];
    free(chunk);
}

bool heap_rings_are_busy(const struct heap_rings *rings)
{
    return rings->backlog_bytes >= BACKLOG_BUSY_BYTES;
}

bool heap_rings_have_run_out(const struct heap_rings *rings)
{
    return rings->segment->has_run_out;
}

uint64_t heap_rings_waited_ns(const struct heap_rings *rings)
{
    return rings->segment->waited_ns;
}
