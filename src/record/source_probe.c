#include "record/source_probe.h"

#include "base/clock.h"
#include "perfdata/decode.h"
#include "record/drain.h"

#include <sys/mman.h>
#include <unistd.h>

#define PROBE_HZ 10000
#define PROBE_LDLAT 4 /* lets a hit in L1 pass */
#define PROBE_RING_BYTES (64 << 10)
#define LONGEST_PROBE_NS (50 * NS_PER_MS)
#define BUFFER_BYTES (256 << 10)
#define PASSES 64

/* The pages are new each time, so that some accesses miss. */
static void touch(char *buffer)
{
    madvise(buffer, BUFFER_BYTES, MADV_DONTNEED);
    for (size_t i = 0; i < (size_t)PASSES * BUFFER_BYTES; i += CACHE_LINE_BYTES)
        ((volatile char *)buffer)[i % BUFFER_BYTES]++;
}

static bool has_sample_in(const struct evlist *evlist, struct queue *queue, const char *buffer)
{
    OWNED(batch) *batch = queue_pop(queue);
    struct cursor in = cursor_over((struct span){batch->records.bytes, batch->records.size}, false);
    while (in.left) {
        struct cursor ahead = in;
        struct span bytes = cursor_span(&in, record_header_read(&ahead).size);
        struct record record;
        if (record_decode(evlist->recording, bytes, &record) && record.kind == RECORD_SAMPLE &&
            record.sample.pid == (uint32_t)getpid() &&
            record.sample.access.address - (uintptr_t)buffer < BUFFER_BYTES)
            return true;
    }
    return false;
}

struct error *source_probe(const struct source *source, enum access_op operations)
{
    struct record_options options = {.source = source,
                                     .operations = operations,
                                     .ldlat = PROBE_LDLAT,
                                     .has_ldlat = source->default_ldlat != 0,
                                     .frequency_hz = PROBE_HZ,
                                     .ring_bytes = PROBE_RING_BYTES,
                                     .call_graph = CALL_GRAPH_NONE};
    SCOPED(plan) plan = {0};
    TRY(plan_make(&options, NULL, &plan));
    OWNED(evlist) *evlist = NULL;
    TRY(evlist_open(&plan, &options.targets, getpid(), &evlist));
    char *buffer =
        mmap(NULL, BUFFER_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (buffer == MAP_FAILED)
        return error_errno("cannot try it");
    OWNED(queue) *queue = queue_new();
    SCOPED(children) children = {0};
    OWNED(held_files) *held = held_files_new();
    OWNED(drain) *drain = drain_new(evlist, queue, &children, held, -1);
    bool is_seen = false;
    for (uint64_t end = clock_thread_cpu_ns() + LONGEST_PROBE_NS;
         !is_seen && clock_thread_cpu_ns() < end;) {
        evlist_start(evlist);
        touch(buffer);
        evlist_stop(evlist);
        drain_pass(drain);
        is_seen = has_sample_in(evlist, queue, buffer);
    }
    munmap(buffer, BUFFER_BYTES);
    return is_seen ? NULL
                   : error_new("it opens, but gave no addresses in a trial, as happens in a "
                               "virtual machine or under an old kernel");
}
