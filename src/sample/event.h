/* Everything that flows through the pipeline, in time order: samples, and the changes to tasks
 * and mappings that give them meaning. Strings are borrowed from the record. */
#pragma once

#include "base/error.h"
#include "sample/identity.h"
#include "sample/sample.h"

/** The path of the kernel's mapping is this, and the name of the symbol that is at `file_offset`.
 */
#define KERNEL_NAME "[kernel.kallsyms]"

/** The machine on which a mapping was made. */
enum mapping_host {
    HOST_THIS,
    HOST_OTHER,
    HOST_UNKNOWN,
};

struct mapping_event {
    uint64_t start, size, file_offset;
    uint32_t protection, flags; /* PROT_*, MAP_* */
    bool is_kernel;
    struct file_identity identity;
    struct file_inode inode;
    const char *path;
    enum mapping_host host;
};

struct comm_event {
    const char *name;
    bool is_exec;
};

struct task_event {
    uint32_t parent_pid, parent_tid;
    bool is_preexisting; /* describes a task found running, whose mappings follow */
};

struct loss_event {
    const struct sampler *sampler;
    uint64_t count;
    bool is_total; /* repeats what earlier events counted */
};

enum event_kind {
    EVENT_IGNORED,
    EVENT_SAMPLE,
    EVENT_MAPPING,
    EVENT_COMM,
    EVENT_FORK,
    EVENT_EXIT,
    EVENT_LOST,
    EVENT_THROTTLE,     /* the kernel paused a sampler; uses `loss` */
    EVENT_ANNOUNCEMENT, /* the samplers, or what else describes the recording, may now change */
};

struct event {
    enum event_kind kind;
    uint64_t time;
    uint32_t pid, tid;
    union {
        struct sample sample;
        struct mapping_event mapping;
        struct comm_event comm;
        struct task_event task;
        struct loss_event loss;
    };
};

/** The next stage of the pipeline. It may change the event, and keeps none of it. */
struct event_sink {
    struct error *(*accept)(void *context, struct event *event);
    void *context;
};
