/* A burst is a few hardware breakpoints on one running thread. Each samples the registers
 * a fixed number of times, and the kernel then disarms it. So whatever becomes of
 * the recorder, the thread is never held up for longer than was planned. */
#pragma once

#include "base/arena.h"
#include "binary/binary.h"
#include "record/ring.h"
#include "unwind/stack_dump.h"

#define MAX_BREAKPOINTS 4
/* For how many traps' time the thread is held up by an event that is opened, armed and closed; and
 * by the kernel's disarming it after its last hit. */
#define TRAPS_PER_EVENT 2.8
#define TRAPS_TO_DISARM 1.7
#define HIT_STACK_BYTES 512
/* The hits of one burst that fit in its ring, if they have more than their time. */
#define MAX_HITS_WITH_STATE 80

enum hit_contents {
    HIT_TIME,
    HIT_REGISTERS,
    HIT_STACK, /* the registers, and the start of the stack */
};

enum breakpoint_kind {
    BREAK_ON_EXECUTE, /* before the instruction */
    BREAK_ON_WRITE,   /* after a write to the aligned word at the address */
    BREAK_ON_ACCESS,  /* or after a read too */
};

struct breakpoint {
    uint64_t address;
    uint32_t limit; /* of its hits */
    enum hit_contents contents;
    bool ends_burst; /* with its last hit; the first of a burst always does */
};

struct hit {
    uint64_t time; /* on a clock that stands still while the thread is off its CPU */
    uint64_t recording_time;
    uint32_t cpu;
    unsigned breakpoint;
    bool is_last; /* of its breakpoint; disarming that delays the next hit */
    struct registers registers;
    struct span stack;
};

#define MAX_HOT_LOOPS 3

/** On some CPUs, such as Zen 3, code runs up to 12 times slower while a breakpoint is armed in its
 *  cache line. That matters where the line holds a small loop, and the breakpoint is outside it. */
struct hot_loop {
    uint64_t start, end;
    double share; /* of the thread's time; 0 if it is unused */
};

/** What the bursts on one thread share. */
struct burst_target {
    const struct arch *arch;
    uint32_t pid, tid;
    VEC(struct hit) hits;             /* of the last burst */
    uint64_t armed_at, ended_at;      /* likewise, on the hits' clock */
    uint32_t traps, events, disarmed; /* of all bursts */
    double slowed_ns;                 /* likewise: what they may have taken from hot loops */
    uint64_t off_cpu_ns;              /* since it was opened */
    uint64_t returned_at; /* on the hits' clock, from its last long absence from its CPU; or 0 */
    int refusal;          /* the errno of a breakpoint that could not be opened */

    /* For the caller to set. */
    double trap_ns;
    struct hot_loop hot_loops[MAX_HOT_LOOPS];
    double code_spread; /* the part of its last samples that were alone in their cache line */

    /* Private. */
    struct ring ring;
    struct arena stacks;
    int page_map;
    uint64_t switched_out_at, deadline;
    bool is_off_cpu, has_failed;
};

/** Leaves the cause of a failure in errno. No burst waits beyond `patience_ns` from now. */
bool burst_target_open(struct burst_target *target, const struct arch *arch, uint32_t pid,
                       uint32_t tid, uint64_t patience_ns);
void burst_target_clear(struct burst_target *target);

/** Arms breakpoints on instructions, all at one moment, and waits until the burst ends or time is
 * up. Returns whether there are hits. */
bool burst_run(struct burst_target *target, const struct breakpoint *breakpoints, size_t count,
               uint64_t timeout_ns);

struct burst {
    struct burst_target *target;
    const struct breakpoint *breakpoints;
    size_t count;
    enum breakpoint_kind kind; /* of them all */
};

/** Runs bursts on two threads side by side, for a fixed time. Returns whether both have hits. */
bool burst_run_pair(struct burst first, struct burst second, uint64_t ns);

/** The share of the thread's time that is in hot loops which a breakpoint here would slow. */
double burst_slowed_share(const struct burst_target *target, uint64_t address);
/** For how long the bursts have held the thread up, at most. */
double burst_delay_ns(const struct burst_target *target);
/** What a burst of one hit takes from the time between that hit and the next burst's. */
static inline double burst_one_hit_ns(const struct burst_target *target)
{
    return (1 + TRAPS_PER_EVENT + TRAPS_TO_DISARM) * target->trap_ns;
}

/** Lets the thread run untrapped. */
void burst_pause(struct burst_target *target, uint64_t ns);
/** After other work has had its CPU, the thread finds the caches cold and runs slower than usual.
 *  Waits until that is past; false if time is up. */
bool burst_await_warmth(struct burst_target *target);
/** The hits' clock. */
uint64_t burst_now(struct burst_target *target);
/** Reads at most LEAST_PAGE_BYTES of the thread's memory as it is now; false if that is not
 * allowed, or a page is not present. */
bool burst_read(struct burst_target *target, uint64_t address, void *out, size_t size);

/** The address of an access by the hit's instruction; false if the registers do not give it. That
 * of a thread-local lacks the thread pointer. */
bool hit_address(const struct hit *hit, const struct address_form *form, uint64_t bias,
                 uint64_t *address);
