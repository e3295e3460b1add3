/* Copies the stacks of blocked threads, which have no samples. It reads /proc from a thread of its
 * own, and neither stops nor wakes them. */
#pragma once

#include "base/buffer.h"

#include <stdbool.h>

/** A thread's stack, as it was for as long as the thread did not run. */
struct blocked_stack {
    uint64_t first_ns, last_ns;
    uint64_t sp, pc;
    struct buffer bytes; /* from sp up */
};

/** How far a thread has been polled. */
struct polled_times {
    uint64_t first_ns, last_ns; /* both 0 if it has not been */
    uint64_t blocked_ns;        /* up to which the stack that was last taken holds */
};

struct poller;
struct polled_thread;

struct poller *poller_new(void);
/** Every thread must have been removed. */
void poller_free(struct poller *poller);

/** Never NULL, even if the thread cannot be read. It is polled until `deadline_ns`. */
struct polled_thread *poller_add(struct poller *poller, uint32_t pid, uint32_t tid,
                                 uint64_t deadline_ns);
void poller_prolong(struct poller *poller, struct polled_thread *thread, uint64_t deadline_ns);
void poller_remove(struct poller *poller, struct polled_thread *thread);

/** Gives the thread's next stack, if that was seen by `time_ns`. The caller clears its bytes. */
bool poller_take(struct poller *poller, struct polled_thread *thread, uint64_t time_ns,
                 struct blocked_stack *stack);
struct polled_times poller_times(struct poller *poller, const struct polled_thread *thread);
