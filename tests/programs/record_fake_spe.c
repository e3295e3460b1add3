/* Preloaded into memprof, stands in for the kernel's SPE driver. Its operations are page faults,
 * and like the hardware it hands over their packets only when the event is stopped.
 *
 * FAKE_SPE may be `unprivileged`, `no_clock` for a counter that stands still, or `small` for a
 * limit on locked memory. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define PMU_TYPE 1000
#define TS_ENABLE 1
#define PA_ENABLE 2
#define MAX_FDS 4096
#define RECORD_BYTES 64
#define SMALL_BYTES (256 << 10)

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name,performance-no-int-to-ptr) */

struct trailer {
    uint32_t pid, tid;
    uint64_t time, cpu, id;
};

struct fault {
    struct perf_event_header header;
    uint64_t id, ip;
    uint32_t pid, tid;
    uint64_t time, address, cpu;
};

static struct descriptor {
    struct descriptor *owner; /* of its ring */
    struct perf_event_mmap_page *real, *shown;
    size_t ring_bytes;
    uint8_t *aux;
    uint64_t config, written, flags;
    struct trailer last;
} descriptors[MAX_FDS];

static long (*real_syscall)(long, ...);
static const char *mode;
static uint64_t first_ns, first_ticks;
static double ticks_per_ns;

static void read_clocks(uint64_t *ns, uint64_t *ticks)
{
    for (uint64_t least = UINT64_MAX, tries = 0; tries < 10; tries++) {
        struct timespec before, after;
        uint64_t count;
        clock_gettime(CLOCK_MONOTONIC, &before);
#ifdef __aarch64__
        __asm__ volatile("isb; mrs %0, cntvct_el0" : "=r"(count));
#else
        __builtin_ia32_lfence();
        count = __builtin_ia32_rdtsc();
#endif
        clock_gettime(CLOCK_MONOTONIC, &after);
        uint64_t taken = (uint64_t)(after.tv_nsec - before.tv_nsec);
        if (after.tv_sec == before.tv_sec && taken < least) {
            least = taken;
            *ns = (uint64_t)before.tv_sec * 1000000000 + (uint64_t)before.tv_nsec + taken / 2;
            *ticks = count;
        }
    }
}

static long call(long number, long a, long b, long c, long d, long e, long f)
{
    if (!real_syscall)
        *(void **)&real_syscall = dlsym(RTLD_NEXT, "syscall");
    return real_syscall(number, a, b, c, d, e, f);
}

__attribute__((constructor)) static void start(void)
{
    mode = getenv("FAKE_SPE") ? getenv("FAKE_SPE") : "";
    unsetenv("LD_PRELOAD");
    read_clocks(&first_ns, &first_ticks);
}

static long fail(int cause)
{
    errno = cause;
    return -1;
}

static long open_event(struct perf_event_attr attr, const long *rest)
{
    uint64_t config = attr.config;
    if (attr.type == PMU_TYPE) {
        if (attr.freq)
            return fail(EINVAL);
        if (strcmp(mode, "unprivileged") == 0 && (config & PA_ENABLE || !attr.exclude_kernel))
            return fail(EACCES);
        attr.type = PERF_TYPE_SOFTWARE;
        attr.config = PERF_COUNT_SW_PAGE_FAULTS;
        attr.sample_period = 1;
        attr.sample_type &= ~(uint64_t)PERF_SAMPLE_PHYS_ADDR;
    }
    long fd = call(SYS_perf_event_open, (long)&attr, rest[0], rest[1], rest[2], rest[3], 0);
    if (fd >= 0 && fd < MAX_FDS)
        descriptors[fd] = (struct descriptor){&descriptors[fd], .config = config};
    return fd;
}

long syscall(long number, ...)
{
    va_list list;
    va_start(list, number);
    void *first = va_arg(list, void *);
    long rest[5];
    for (int i = 0; i < 5; i++)
        rest[i] = va_arg(list, long);
    va_end(list);
    if (number == SYS_perf_event_open)
        return open_event(*(struct perf_event_attr *)first, rest);
    return call(number, (long)first, rest[0], rest[1], rest[2], rest[3], rest[4]);
}

static void *map(void *place, size_t size, int protection, int flags, int fd, off_t offset)
{
    return (void *)call(SYS_mmap, (long)place, (long)size, protection, flags, fd, offset);
}

/* From now on memprof sees a ring that is filled from here. */
static void *map_aux(struct descriptor *event, size_t size, int protection, off_t offset)
{
    const int writable = PROT_READ | PROT_WRITE, anonymous = MAP_PRIVATE | MAP_ANONYMOUS;
    struct descriptor *ring = event->owner;
    if (!ring->shown || ring->shown->aux_size != size || size & (size - 1) ||
        size < 2 * (size_t)getpagesize() || protection != writable ||
        ring->shown->aux_offset != (uint64_t)offset || (size_t)offset < ring->ring_bytes)
        return (void *)fail(EINVAL);
    if (strcmp(mode, "small") == 0 && size > SMALL_BYTES)
        return (void *)fail(EPERM);
    ring->real = map(NULL, ring->ring_bytes, writable, MAP_SHARED, (int)(ring - descriptors), 0);
    map(ring->shown, ring->ring_bytes, writable, anonymous | MAP_FIXED, -1, 0);
    *ring->shown = *ring->real;
    ring->config = event->config;
    return ring->aux = map(NULL, size, writable, anonymous, -1, 0);
}

void *mmap(void *place, size_t size, int protection, int flags, int fd, off_t offset)
{
    struct descriptor *event = fd >= 0 && fd < MAX_FDS ? &descriptors[fd] : NULL;
    if (!event || !event->owner)
        return map(place, size, protection, flags, fd, offset);
    if (offset)
        return map_aux(event, size, protection, offset);
    event->ring_bytes = size;
    return event->shown = map(place, size, protection, flags, fd, offset);
}

void *mmap64(void *place, size_t size, int protection, int flags, int fd, off64_t offset)
{
    return mmap(place, size, protection, flags, fd, offset);
}

int close(int fd)
{
    if (fd >= 0 && fd < MAX_FDS && descriptors[fd].owner) {
        if (descriptors[fd].real)
            munmap(descriptors[fd].real, descriptors[fd].ring_bytes);
        descriptors[fd] = (struct descriptor){0};
    }
    return (int)call(SYS_close, fd, 0, 0, 0, 0, 0);
}

static uint8_t *ring_byte(struct perf_event_mmap_page *page, uint64_t position)
{
    return (uint8_t *)page + page->data_offset + position % page->data_size;
}

static void show(struct descriptor *ring, const void *record, size_t size)
{
    for (size_t i = 0; i < size; i++)
        memcpy(ring_byte(ring->shown, ring->shown->data_head++), (const uint8_t *)record + i, 1);
}

static void end_stretch(struct descriptor *ring)
{
    uint64_t head = ring->shown->aux_head;
    struct {
        struct perf_event_header header;
        uint64_t offset, size, flags;
        struct trailer trailer;
    } record = {
        {PERF_RECORD_AUX, 0, sizeof record}, head, ring->written - head, ring->flags, ring->last};
    if (record.size || record.flags)
        show(ring, &record, sizeof record);
    ring->shown->aux_head = ring->written;
    ring->flags = 0;
}

static uint8_t *put(uint8_t *at, uint8_t header, uint64_t payload)
{
    size_t size = 1U << (header >> 4 & 3);
    *at = header;
    return (uint8_t *)memcpy(at + 1, &payload, size) + size;
}

/* A load from RAM that took 200 cycles. */
static void write_packets(struct descriptor *ring, const struct fault *fault)
{
    uint64_t size = ring->shown->aux_size, address_bits = (UINT64_C(1) << 56) - 1;
    if (ring->written + RECORD_BYTES - ring->shown->aux_tail >= size) {
        ring->flags = PERF_AUX_FLAG_TRUNCATED;
        return;
    }
    uint8_t *at = memset(ring->aux + ring->written % size, 0, RECORD_BYTES);
    ring->written += RECORD_BYTES;
    ring->last = (struct trailer){fault->pid, fault->tid, fault->time, fault->cpu, fault->id};
    at = put(at, 0xb0, (fault->ip & address_bits) | UINT64_C(1) << 63 | fault->ip >> 63 << 62);
    at = put(put(put(at, 0x49, 0), 0x52, 0x31e), 0x98, 200);
    at = put(put(at, 0xb2, fault->address), 0x43, 14);
    if (ring->config & PA_ENABLE)
        at = put(at, 0xb3, 0x80001000);
    uint64_t ticks = first_ticks + (uint64_t)((double)(fault->time - first_ns) * ticks_per_ns);
    if (ring->config & TS_ENABLE)
        put(at, 0x71, strcmp(mode, "no_clock") == 0 ? 0 : ticks);
    else
        *at = 1;
}

/* The driver does not stop between two tasks that have inherited the same events. */
static void hand_over(struct descriptor *ring)
{
    uint64_t ns = 0, ticks = 0, head = __atomic_load_n(&ring->real->data_head, __ATOMIC_ACQUIRE);
    read_clocks(&ns, &ticks);
    ticks_per_ns = (double)(ticks - first_ticks) / (double)(ns - first_ns);
    for (uint64_t *tail = (uint64_t *)&ring->real->data_tail; *tail < head;) {
        union {
            struct fault fault;
            uint8_t bytes[128];
        } record;
        for (size_t i = 0; i < sizeof record; i++)
            record.bytes[i] = *ring_byte(ring->real, *tail + i);
        struct perf_event_header header = record.fault.header;
        if (header.type == PERF_RECORD_SAMPLE)
            write_packets(ring, &record.fault);
        else
            show(ring, &record, header.size);
        *tail += header.size;
    }
    ring->last.time = ns;
    end_stretch(ring);
}

int ioctl(int fd, unsigned long request, ...)
{
    va_list list;
    va_start(list, request);
    long argument = va_arg(list, long);
    va_end(list);
    int result = (int)call(SYS_ioctl, fd, (long)request, argument, 0, 0, 0);
    if (request == PERF_EVENT_IOC_SET_OUTPUT)
        descriptors[fd].owner = &descriptors[argument];
    if (request == PERF_EVENT_IOC_DISABLE && fd < MAX_FDS && descriptors[fd].owner &&
        descriptors[fd].owner->aux)
        hand_over(descriptors[fd].owner);
    return result;
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name,performance-no-int-to-ptr) */
