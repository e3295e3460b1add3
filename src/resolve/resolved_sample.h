/* A sample with its names: the function, the data object, the type and the call stack.
 *
 * Each group of names is resolved when it is first asked for, so a command pays only for the fields
 * that it uses. The costly work behind them is cached in the resolver, by instruction, variable and
 * allocation stack. */
#pragma once

#include "resolve/code.h"
#include "resolve/data.h"
#include "resolve/stack.h"
#include "resolve/types/type_names.h"
#include "sample/data_source.h"
#include "sample/evsel.h"
#include "sample/topology.h"
#include "sample/watched_write.h"

/** The caches of one recording. */
struct resolver;

/** Borrows its arguments. */
struct resolver *resolver_new(struct names *names, struct catalog *catalog,
                              const struct frame_sightings *sightings,
                              const struct stack_options *stacks,
                              const struct wrapper_globs *wrappers);
void resolver_free(struct resolver *resolver);
DEFINE_OWNED(resolver)

/** Passes samples from all over the recording to resolved_vote(). */
struct recording_preview {
    void (*run)(void *context);
    void *context;
};

/** The preview is run once, when the holder of a tracked block is first asked for. */
void resolver_set_preview(struct resolver *resolver, struct recording_preview preview);
/** Says that a sample at this instruction is coming, as for table_prefetch(). */
void resolver_prefetch(struct resolver *resolver, struct code_place place);

/** Valid while the sink has it. */
struct resolved_sample {
    const struct sample *sample;
    const struct thread *thread;
    struct names *names;
    /* Set by the caller of resolved_sample_init(). */
    const char *recording, *event; /* interned */
    const char *cgroup;            /* likewise, or NULL */
    const struct topology *topology;
    struct trace_decoder *traces;
    uint32_t recording_index, event_index;
    enum cost_unit cost_unit;
    uint64_t cost;
    uint64_t number;  /* counts up from 1, over all recordings */
    uint64_t time_ns; /* since the recording's first sample */
    bool recording_has_estimates;

    /* Private: what has been resolved so far. */
    struct resolver *resolver;
    struct code_names *code;
    const char *const *data_src_parts;
    bool has_data, has_type, has_type_names, has_spinning, is_spinning;
    struct data_names data;
    struct data_type type;
    struct type_names type_names;
    bool has_holder;
    const char *holder;
};

/** Resolves nothing yet. Borrows its arguments. */
void resolved_sample_init(struct resolved_sample *resolved, struct resolver *resolver,
                          const struct thread *thread, const struct sample *sample);

struct code_names *resolved_code(struct resolved_sample *resolved) __attribute__((returns_nonnull));
const struct data_names *resolved_data(struct resolved_sample *resolved)
    __attribute__((returns_nonnull));
const struct data_type *resolved_type(struct resolved_sample *resolved)
    __attribute__((returns_nonnull));
/** The function that a traced branch went to; interned, or NULL. */
const char *resolved_target_symbol(const struct resolved_sample *resolved);
/** The instruction's bytes into its function, if resolved_code() has a symbol or a binary. */
uint64_t resolved_symbol_offset(struct resolved_sample *resolved);
/** The function that declares the variable, if it is a local or a static; interned. */
const char *resolved_data_function(struct resolved_sample *resolved);
/** The program's expression for what points to the heap memory; interned, or NULL. */
const char *resolved_holder(struct resolved_sample *resolved);
/** Lets the sample's evidence count for the holder of its block. */
void resolved_vote(struct resolved_sample *resolved);
/** What resolved_type() is worked out from. */
struct typing_input resolved_typing_input(struct resolved_sample *resolved);
/* Without a type, these give NULL. */
struct type_names resolved_type_names(struct resolved_sample *resolved);
const char *resolved_type_offset(struct resolved_sample *resolved);
const char *resolved_type_line(struct resolved_sample *resolved);
/** Valid until another path is named. */
const char *resolved_data_path(struct resolved_sample *resolved);
/* As trace_decoder_json() and trace_decoder_text(). */
const char *resolved_trace_json(const struct resolved_sample *resolved);
const char *resolved_trace_text(const struct resolved_sample *resolved);
/** Valid until another stack is named. */
struct named_stack resolved_stack(struct resolved_sample *resolved);
/** As stack_user_frame(). */
struct user_frame resolved_user_frame(const struct resolved_sample *resolved);
/** The line to cite: the user's own, else the innermost. Interned, or NULL. */
const char *resolved_cited_line(struct resolved_sample *resolved);
/** As stack_fingerprint(). */
uint64_t resolved_stack_fingerprint(const struct resolved_sample *resolved);
/** Likewise; STACK_ABSENT unless the data is in a tracked heap block. */
struct named_stack resolved_allocation_stack(struct resolved_sample *resolved);
/** Whether the kind is KIND_PROFILER, for less than resolved_data() costs. */
bool resolved_is_in_shim(const struct resolved_sample *resolved);
/** Whether the access is a load, and the code beside it stores to the same place. */
bool resolved_is_written_back(struct resolved_sample *resolved);
/** Whether the thread was in a spin-wait. */
bool resolved_is_spinning(struct resolved_sample *resolved);
enum unresolved unresolved_reason(struct resolved_sample *resolved);
/** What the hardware said about this part of the access, interned; or NULL. */
const char *resolved_data_source(struct resolved_sample *resolved, enum data_source_part part);

/* What text shows. Where there is no name, these say why, in parentheses; and a name of the
 * kernel's follows "[k] ". They are interned. */
const char *resolved_symbol_label(struct resolved_sample *resolved);
/** NULL for a sample of an event that has no addresses. */
const char *resolved_data_label(struct resolved_sample *resolved);

/** Interned; or NULL. */
static inline const char *resolved_alloc_caller(struct resolved_sample *resolved)
{
    const struct allocation *allocation = resolved_data(resolved)->allocation;
    return allocation ? allocation->caller_name : NULL;
}

/** The thread's name, interned; or NULL. */
static inline const char *resolved_comm(const struct resolved_sample *resolved)
{
    const char *comm = resolved->thread->comm;
    return comm && *comm ? comm : NULL;
}

/** A recording whose samples have all been passed on. Its binaries and their DWARF are about to be
 * freed. */
struct ended_recording {
    struct catalog *catalog;
    struct typed_functions *functions;
    struct type_namer *type_namer;
};

struct ended_recording resolver_end(struct resolver *resolver, struct catalog *catalog);

/** Where a replay sends its samples: one of these is how each command gets its input. */
struct sample_sink {
    struct error *(*accept)(void *context, struct resolved_sample *resolved);
    void *context;
    void (*end_recording)(void *context, const struct ended_recording *recording); /* may be NULL */
    /** Gets the watched writes too, in their place among the samples, if it is not NULL. */
    void (*accept_write)(void *context, struct resolved_sample *resolved,
                         const struct watched_write *write);
};
