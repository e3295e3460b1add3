/* One sample on its way to a report. Each group of names is worked out when first asked for, so a
 * report pays only for the fields that it uses. */
#pragma once

#include "resolve/code.h"
#include "resolve/data.h"
#include "resolve/resolve_cache.h"
#include "resolve/stack.h"
#include "resolve/types/type_names.h"
#include "sample/data_source.h"
#include "sample/totals.h"

/** The caches of one recording. */
struct resolver;

/** Borrows its arguments. */
struct resolver *resolver_new(struct names *names, struct kernel *kernel,
                              const struct stack_options *stacks,
                              const struct wrapper_globs *wrappers);
void resolver_free(struct resolver *resolver);
DEFINE_OWNED(resolver)

/** Says that samples are coming from these instructions, up to TABLE_BATCH_ENTRIES of them. */
void resolver_expect(const struct resolver *resolver, const struct code_place *places,
                     size_t count);
/** Likewise for their places. */
void resolver_expect_places(struct resolver *resolver, const struct sample_place *places,
                            size_t count);
/** Says that the next samples come in the order of these instructions, which ascend. */
void resolver_foresee(struct resolver *resolver, const uint64_t *ips, size_t count);
/** Says that some address may have changed its meaning. */
void resolver_outdate(struct resolver *resolver);

/** One sample, or several that differ only in details that the sink ignores. Valid while the sink
 *  has it. */
struct resolved_sample {
    const struct sample *sample;
    const struct thread *thread;
    struct names *names;
    /* Set by the caller of resolve_sample(). */
    const char *recording, *event; /* interned */
    uint32_t recording_index, event_index;
    enum cost_unit cost_unit;
    uint64_t time_ns; /* since the recording's first sample */
    const struct totals *totals;
    bool is_contended; /* probably on a line that threads fight over */

    /* Private. */
    struct resolver *resolver;
    struct findings *found;
    const char *const *source_parts;
};

void resolve_sample(struct resolved_sample *resolved, struct resolver *resolver,
                    const struct thread *thread, const struct sample *sample);

static inline uint64_t resolved_cost(const struct resolved_sample *resolved)
{
    return resolved->totals->amount.cost;
}

struct code_names *resolved_code(struct resolved_sample *resolved) __attribute__((returns_nonnull));
const struct data_names *resolved_data(struct resolved_sample *resolved)
    __attribute__((returns_nonnull));
const struct data_type *resolved_type(struct resolved_sample *resolved)
    __attribute__((returns_nonnull));
/** What resolved_type() is worked out from. */
struct typing_input resolved_typing_input(struct resolved_sample *resolved);
/* Without a type, these give NULL. */
struct type_names resolved_type_names(struct resolved_sample *resolved);
const char *resolved_type_offset(struct resolved_sample *resolved);
/** Valid until another path is named. */
const char *resolved_data_path(struct resolved_sample *resolved);
/** Valid until another stack is named. */
struct named_stack resolved_stack(struct resolved_sample *resolved);
/** Likewise; STACK_ABSENT unless the data is in a tracked heap block. */
struct named_stack resolved_allocation_stack(struct resolved_sample *resolved);
/** Whether the kind is KIND_PROFILER, for less than resolved_data() costs. */
bool resolved_is_in_shim(const struct resolved_sample *resolved);
/** Whether the access is a load, and the code beside it stores to the same place. */
bool resolved_is_written_back(struct resolved_sample *resolved);
enum unresolved unresolved_reason(struct resolved_sample *resolved);
/** What the hardware said about this part of the access, interned; or NULL. */
const char *resolved_data_source(struct resolved_sample *resolved, enum data_source_part part);

/** An interned name of the kernel's, as text shows it: after "[k] ", and as distinct as before. */
const char *resolved_kernel_label(struct resolved_sample *resolved, const char *name);

/** A recording whose samples have all been named. Its binaries, and what namings have said about
 *  them, are about to be freed. */
struct ended_recording {
    struct catalog *catalog;
    struct typed_functions *functions;
    struct type_namer *type_namer;
};

struct ended_recording resolver_end(struct resolver *resolver, struct catalog *catalog);

/** Takes the samples that a replay names. Calls come one at a time, but from any thread. */
struct sample_sink {
    struct error *(*accept)(void *context, struct resolved_sample *resolved);
    void *context;
    void (*end_recording)(void *context, const struct ended_recording *recording); /* may be NULL */
    /* With DETAIL_TIME among these, a naming may stand for several samples, and they come in no
     * order of time. */
    unsigned ignored_details;
};
