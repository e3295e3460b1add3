/* Names the object at a sample's data address: a global, a thread-local, a local, a heap block or,
 * failing those, the mapping. */
#pragma once

#include "process/machine.h"
#include "resolve/allocation.h"
#include "resolve/common_blocks.h"
#include "resolve/merged_constants.h"
#include "resolve/other_stacks.h"
#include "resolve/pointee.h"
#include "resolve/shared_slots.h"

enum data_kind {
    KIND_UNKNOWN,
    KIND_NONE,
    KIND_GLOBAL,
    KIND_TLS,
    KIND_STACK,
    KIND_HEAP,
    KIND_MAPPED,
    KIND_PROFILER,
};

/** Strings are interned, and NULL where they do not apply. */
struct data_names {
    enum data_kind kind;
    enum unresolved unresolved;
    const char *data;     /* the variable, else the allocation site, else the mapping */
    const char *variable; /* unlike `data`, it has one pointer for two variables of one name */
    const char *function; /* that declares the variable */
    const char *dso;      /* the binary or mapping that holds it */
    const char *section;  /* of an address in a binary that no symbol covers */
    /* Into the variable, block or mapping. With only a base it is that of element 0, and the true
     * offset is some multiple of `stride` away. */
    uint64_t offset, stride;
    bool has_offset;
    bool is_kernel; /* the memory is the kernel's own */
    /* `variable` is several, as "a|b". `local` is then one of them if they have one type. */
    bool has_alternatives;
    /* Of a global or thread-local. */
    struct binary *binary;
    const struct symbol *symbol;
    struct declaration local;      /* of a variable on the stack or in a COMMON block */
    struct allocation *allocation; /* of a tracked heap block, which is the sample's `block` */
    struct allocation *chunk;      /* in its place if a pool carves that block up */
};

/** Whether the object is a variable or has an allocation site. */
static inline bool data_has_name(const struct data_names *data)
{
    return data->variable || (data->allocation && data->allocation->site);
}

/** What data_find() needs besides the sample. */
struct data_resolver {
    struct names *names;
    const char *stack_name;
    struct kernel *kernel;
    struct allocation_resolver *allocations;
    const char *heap_name, *shim_name;
    struct locals *locals;
    struct shared_slots *slots;
    struct merged_constants *constants;
    struct common_blocks *commons;
    struct other_stacks *other_stacks;
};

struct data_resolver data_resolver_make(struct names *names, struct kernel *kernel,
                                        struct allocation_resolver *allocations,
                                        struct code_cache *code,
                                        const struct frame_sightings *sightings);
/** Frees what it made itself. */
void data_resolver_clear(struct data_resolver *resolver);
/** Whether the sample's ip is in the allocation shim, so that its kind is KIND_PROFILER. */
bool sample_ip_is_in_shim(const struct data_resolver *resolver, const struct thread *thread,
                          const struct sample *sample);
void data_find(const struct data_resolver *resolver, const struct thread *thread,
               const struct sample *sample, struct data_names *data);
/** Names a place on a stack after the `local` of a normalized pointee, with no index. `code` makes
 * the access. */
void data_name_local_array(const struct data_resolver *resolver, const struct pointee *element,
                           struct code_place code, struct data_names *data);
/** Takes back what was said of the sample's block, which is a pool's chunk and so no object. */
void data_name_pool(const struct data_resolver *resolver, struct data_names *data);
const char *data_kind_name(enum data_kind kind);
