/* A watch is a burst of watchpoints on one cache line, in two threads at once: in the line's user
 * for any access to one word, and in a possible writer for writes to a few words. If their hits
 * alternate, the line is going to and fro between two CPUs. doc/sharing.md describes the method. */
#pragma once

#include "record/bursts/burst.h"

#define LINE_WORDS (CACHE_LINE_BYTES / WORD_BYTES)

struct watched_thread {
    uint32_t pid, tid;
    uint64_t line; /* its address in that process */
};

struct watch_plan {
    const struct arch *arch;
    const struct evsel *evsel; /* whose samples made the line a suspect */
    struct watched_thread user, writer;
    /* Words are numbered within the line. */
    uint8_t used_word, words[MAX_BREAKPOINTS];
    unsigned word_count;
};

/** The first of some writes by one instruction to one word. */
struct caught_write {
    struct watched_thread writer;
    const struct evsel *evsel;
    uint32_t user_tid, count, cpu;
    uint64_t time, pc;
    unsigned word;
    struct registers registers; /* after the write */
    size_t stack_size;
    uint8_t stack[HIT_STACK_BYTES];
};

struct watch {
    VEC(struct caught_write) writes; /* in time order; none unless the line went to and fro */
    double delay_ns;                 /* of both threads together, as is the next */
    uint64_t off_cpu_ns;
    int refusal; /* the errno of an event that could not be opened */
};

/** Takes a fraction of a millisecond. Threads that sleep or are traced are left alone. */
struct watch watch_run(const struct watch_plan *plan, double trap_ns);
/** Its last step, which fills in the writes from the two threads' hits. */
void watch_find_writes(struct watch *watch, const struct watch_plan *plan,
                       const struct burst_target *user, const struct burst_target *writer);
void watch_clear(struct watch *watch);

static inline uint64_t word_address(const struct watched_thread *thread, uint64_t word)
{
    return thread->line + word * WORD_BYTES;
}
