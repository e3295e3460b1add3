/* One decoded perf record: a sample, a loss, or a change to tasks or mappings. Records pass from
 * stage to stage in time order. Their strings are borrowed from the encoded bytes. */
#pragma once

#include "base/error.h"
#include "sample/identity.h"
#include "sample/sample.h"

/** The kernel's mapping has this path, followed by the name of the symbol at `file_offset`. */
#define KERNEL_NAME "[kernel.kallsyms]"

/** The machine on which a mapping was made. */
enum mapping_host {
    HOST_THIS,
    HOST_OTHER,
    HOST_UNKNOWN,
};

struct mmap_record {
    uint64_t start, size, file_offset;
    uint32_t protection, flags; /* PROT_*, MAP_* */
    bool is_kernel;
    struct file_identity identity;
    struct file_inode inode;
    const char *path;
    enum mapping_host host;
};

struct comm_record {
    const char *name;
    bool is_exec;
};

struct task_record {
    uint32_t parent_pid, parent_tid;
    bool is_preexisting; /* describes a task found running, whose mappings follow */
};

struct cgroup_record {
    uint64_t id;
    const char *path;
};

struct lost_record {
    const struct evsel *evsel;
    uint64_t count;
    bool is_total; /* repeats what earlier records counted */
};

/** The record's task came to run on a CPU, or left it. */
struct switch_record {
    uint32_t cpu;
    bool is_out;
    uint32_t next_pid, next_tid; /* the task that it left the CPU to, or NO_TASK */
};

/** The kernel has put bytes of a hardware trace in an AUX buffer. */
struct aux_record {
    uint64_t offset, size, flags; /* PERF_AUX_FLAG_* */
    uint32_t cpu;
};

enum record_kind {
    RECORD_IGNORED,
    RECORD_SAMPLE,
    RECORD_MMAP,
    RECORD_COMM,
    RECORD_FORK,
    RECORD_EXIT,
    RECORD_CGROUP,
    RECORD_LOST,
    RECORD_THROTTLE, /* the kernel paused an evsel; uses `loss` */
    RECORD_SWITCH,   /* also the start of a trace, which names the task that runs */
    RECORD_AUX,
};

struct record {
    enum record_kind kind;
    uint64_t time;
    uint32_t pid, tid;
    union {
        struct sample sample;
        struct mmap_record mapping;
        struct comm_record comm;
        struct task_record task;
        struct cgroup_record cgroup;
        struct lost_record loss;
        struct switch_record change;
        struct aux_record aux;
    };
};

/** The next stage of the pipeline. It may change the record, and keeps none of it. */
struct record_sink {
    struct error *(*accept)(void *context, struct record *record);
    void *context;
    /** Is told each sample's ip a few records early, to prefetch with. May be NULL. */
    void (*prefetch)(void *context, uint64_t ip);
};
