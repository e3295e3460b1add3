/* One sample on its way to a report. Each group of names is worked out when first asked for, so a
 * report pays only for the fields that it uses. */
#pragma once

#include "resolve/code.h"
#include "resolve/data.h"
#include "resolve/findings.h"
#include "resolve/stack.h"
#include "resolve/type_names.h"
#include "sample/data_source.h"
#include "sample/sampler.h"

/** The caches of one recording. */
struct resolver;

/** Borrows its arguments. */
struct resolver *resolver_new(struct names *names, struct kernel *kernel,
                              const struct stack_options *stacks,
                              const struct wrapper_globs *wrappers);
void resolver_free(struct resolver *resolver);
DEFINE_OWNED(resolver)

/** For the driver, which tells it of coming samples and of changes to the address spaces. */
struct findings_cache *resolver_findings(struct resolver *resolver);

/** Valid until the next event of the recording. */
struct naming {
    const struct sample *sample;
    const struct thread *thread;
    struct names *names;
    /* Set by the caller of naming_start(). */
    const char *recording, *event; /* interned */
    uint32_t recording_index, event_index;
    enum cost_unit cost_unit;
    uint64_t time_ns; /* since the recording's first sample */
    uint64_t cost;

    /* Private. */
    struct resolver *resolver;
    struct findings *found;
};

void naming_start(struct naming *naming, struct resolver *resolver, const struct thread *thread,
                  const struct sample *sample);

struct code_names *naming_code(struct naming *naming) __attribute__((returns_nonnull));
const struct data_names *naming_data(struct naming *naming) __attribute__((returns_nonnull));
const struct data_type *naming_type(struct naming *naming) __attribute__((returns_nonnull));
/** What naming_type() is worked out from. */
struct typing_input naming_typing_input(struct naming *naming);
/* Without a type, these give NULL. */
struct type_names naming_type_names(struct naming *naming);
const char *naming_type_offset(struct naming *naming);
/** Valid until another path is named. */
const char *naming_data_path(struct naming *naming);
/** Valid until another stack is named. */
struct named_stack naming_stack(struct naming *naming);
/** Likewise; STACK_ABSENT unless the data is in a tracked heap block. */
struct named_stack naming_allocation_stack(struct naming *naming);
/** Whether the kind is KIND_PROFILER, for less than naming_data() costs. */
bool naming_is_in_shim(const struct naming *naming);
/** Whether the access is a load, and the code beside it stores to the same place. */
bool naming_is_written_back(struct naming *naming);
enum unresolved naming_unresolved(struct naming *naming);
/** What the hardware said about this part of the access, interned; or NULL. */
const char *naming_data_source(struct naming *naming, enum data_source_part part);

/** As table_insert, but faster where like samples have had the same key. Each hint serves one
 * table, which must outlast the recording. */
void *naming_table_insert(struct naming *naming, enum hint hint, struct table *table,
                          const void *key, bool *added) __attribute__((returns_nonnull));

/** An interned name of the kernel's, as text shows it: after "[k] ", and as distinct as before. */
const char *naming_kernel_label(struct naming *naming, const char *name);

/** A recording whose samples have all been named. Its binaries, and what namings have said about
 *  them, are about to be freed. */
struct ended_recording {
    struct catalog *catalog;
    struct typed_functions *functions;
    struct type_namer *type_namer;
};

struct ended_recording resolver_end(struct resolver *resolver, struct catalog *catalog);

/** Takes the samples that a replay names. */
struct naming_sink {
    struct error *(*accept)(void *context, struct naming *naming);
    void *context;
    void (*end_recording)(void *context, const struct ended_recording *recording); /* may be NULL */
};
