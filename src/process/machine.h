/* The threads and processes of one recording, as they are after the latest record. */
#pragma once

#include "process/address_space.h"

/** Where one image's thread-locals are in one thread. */
struct tls_block {
    const struct binary *binary;
    uint64_t bias;
    uint64_t address;
};

struct process {
    struct address_space space;
    size_t thread_count;
};

struct thread {
    uint32_t pid, tid;
    const char *comm;        /* interned; NULL if not known */
    struct process *process; /* never NULL */
    bool has_exited;
    /* Learned from its samples. */
    uint64_t thread_pointer; /* 0 if not known */
    unsigned thread_pointer_probes;
    uint64_t highest_frame;
    VEC(struct tls_block) tls_blocks;
};

struct machine;

/** Borrows the catalog and the names. */
struct machine *machine_new(struct catalog *catalog, struct names *names);
void machine_free(struct machine *machine);
DEFINE_OWNED(machine)

/** Follows a mapping, comm, fork, exit or cgroup. A binary's mapping gets that binary's identity.
 */
void machine_apply(struct machine *machine, struct record *record);
/** Whether records have announced the thread, and none has ended it. */
bool machine_has_thread(const struct machine *machine, uint32_t pid, uint32_t tid);
/** The last thread that had the id, or NULL. */
const struct thread *machine_find_thread(const struct machine *machine, uint32_t tid);
/** Valid as long as the machine. A thread that no record announced has empty memory. */
struct thread *machine_thread(struct machine *machine, uint32_t pid, uint32_t tid)
    __attribute__((returns_nonnull));

/** The cgroup's path, interned; or NULL. */
const char *machine_cgroup(const struct machine *machine, uint64_t id);

/** Learns where the thread's stack is from one of its samples. */
void thread_note_calls(struct thread *thread, const struct call_stack *calls);
