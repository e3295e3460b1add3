#include "replay/namer.h"

#include "recover/completer.h"

#include <sys/mman.h>
#include <sys/utsname.h>

struct namer {
    struct namer_setting setting;
    const struct recording *recording;
    struct utsname this_machine;
    struct catalog *catalog;
    struct machine *machine;
    struct completer *completer;
    struct resolver *resolver;
    const struct thread *latest; /* to be sampled; NULL at first */
    struct contention contention;
};

struct namer *namer_new(const struct namer_setting *setting, const struct recording *recording,
                        struct timespec modified)
{
    struct replay_options *options = setting->options;
    struct namer *namer = NEW(struct namer);
    namer->setting = *setting;
    namer->recording = recording;
    uname(&namer->this_machine);
    namer->catalog = catalog_new(&(struct catalog_options){.symfs = options->symfs,
                                                           .recorded = modified,
                                                           .kernel_files = options->kernel_files},
                                 setting->names);
    namer->machine = machine_new(namer->catalog, setting->names);
    namer->completer = completer_new(false);
    namer->resolver = resolver_new(setting->names, catalog_kernel(namer->catalog), &options->stacks,
                                   &options->wrappers);
    return namer;
}

void namer_free(struct namer *namer)
{
    if (!namer)
        return;
    resolver_free(namer->resolver);
    completer_free(namer->completer);
    machine_free(namer->machine);
    catalog_free(namer->catalog);
    free(namer);
}

static void identify_mapping(const struct namer *namer, struct mmap_record *mapping)
{
    const struct file_identity *listed = recording_build_id(namer->recording, mapping->path);
    const char *host = namer->recording->hostname;
    if (listed)
        mapping->identity = *listed;
    if (!host)
        mapping->host = HOST_UNKNOWN;
    else if (strcmp(host, namer->this_machine.nodename) != 0)
        mapping->host = HOST_OTHER;
}

void namer_apply(struct namer *namer, struct record *record)
{
    if (record->kind == RECORD_MMAP && !(record->mapping.protection & PROT_EXEC))
        namer->setting.overview->has_data_mappings = true;
    if (record->kind == RECORD_MMAP && record->mapping.identity.kind == IDENTITY_NONE)
        identify_mapping(namer, &record->mapping);
    machine_apply(namer->machine, record);
    resolver_outdate(namer->resolver);
}

static const struct thread *complete(struct namer *namer, struct sample *sample)
{
    struct thread *thread = machine_thread(namer->machine, sample->pid, sample->tid);
    completer_run(namer->completer, thread, sample);
    if (thread_note_calls(thread, &sample->calls))
        resolver_outdate(namer->resolver);
    return namer->latest = thread;
}

/* Without `contention`, the bundle says what it has encountered. */
static struct error *pass_on(struct namer *namer, const struct bundle *bundle,
                             struct contention *contention)
{
    const struct thread *thread = complete(namer, bundle->sample);
    const struct namer_setting *setting = &namer->setting;
    struct overview *overview = setting->overview;
    struct resolved_sample resolved;
    resolve_sample(&resolved, namer->resolver, thread, bundle->sample);
    resolved.recording = vec_last(&overview->recordings)->name;
    resolved.recording_index = (uint32_t)overview->recordings.count - 1;
    resolved.event_index = event_stats_event_of(setting->stats, bundle->sample->evsel);
    struct event_overview *event = &overview->events.items[resolved.event_index];
    resolved.event = event->name;
    resolved.cost_unit = event->cost_unit;
    resolved.time_ns = bundle->time_ns;
    resolved.totals = &bundle->totals;

    struct amount amount = bundle->totals.amount;
    amount_add(&event->all, amount);
    event->examined += bundle->sample->access.status != ACCESS_UNEXAMINED ? amount.samples : 0;
    event->shim_cost += resolved_is_in_shim(&resolved) ? amount.cost : 0;
    if (!filter_keeps(&setting->options->filter, &resolved))
        return NULL;
    amount_add(&event->kept, amount);
    enum encounter encounter =
        contention ? contention_watch(contention, bundle->sample) : bundle->encounter;
    resolved.is_contended = encounter_is_contention(encounter, bundle->sample->access.op);
    return setting->sink.accept(setting->sink.context, &resolved);
}

struct error *namer_take(struct namer *namer, const struct bundle *one)
{
    return pass_on(namer, one, &namer->contention);
}

static struct error *take_bundle(void *context, const struct bundle *bundle)
{
    return pass_on(context, bundle, NULL);
}

/* Takes them for the latest thread's. A wrong guess only costs time. */
static void expect_samples(void *context, const struct sample_place *places, size_t count)
{
    const struct namer *namer = context;
    struct code_place instructions[TABLE_BATCH_ENTRIES];
    size_t found = 0;
    for (size_t i = 0; namer->latest && i < count; i++) {
        const struct image *code =
            address_space_image(&namer->latest->process->space, places[i].ip);
        if (code)
            instructions[found++] = (struct code_place){code->binary, places[i].ip - code->bias};
    }
    resolver_expect_places(namer->resolver, places, count);
    if (!found)
        return;
    completer_expect(namer->completer, instructions, found);
    resolver_expect(namer->resolver, instructions, found);
}

static void foresee_samples(void *context, const uint64_t *ips, size_t count)
{
    const struct namer *namer = context;
    resolver_foresee(namer->resolver, ips, count);
}

struct bundle_sink namer_sink(struct namer *namer)
{
    return (struct bundle_sink){take_bundle, expect_samples, foresee_samples, namer};
}

void namer_finish(struct namer *namer)
{
    const struct sample_sink *sink = &namer->setting.sink;
    struct ended_recording ended = resolver_end(namer->resolver, namer->catalog);
    if (sink->end_recording)
        sink->end_recording(sink->context, &ended);
}
