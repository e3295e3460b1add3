/* Arm SPE in perf's files. Each load and store becomes one sample of the event that recorded it. */
#include "auxtrace/decoder.h"
#include "auxtrace/spe_data_source.h"
#include "auxtrace/spe_packets.h"
#include "source/source.h"

#include <inttypes.h>

/* AUXTRACE_INFO. The first version has two words and no number. */
#define FIRST_VERSION_WORDS 2
enum {
    INFO_HEADER_WORDS = 1,
    INFO_PMU_TYPE,
};
/* For each CPU, after the header. */
enum {
    CPU_NUMBER = 1,
    CPU_FURTHER_WORDS,
    CPU_MIDR,
    CPU_PMU_TYPE,
    CPU_LEAST_PERIOD,
};

struct core {
    uint32_t key; /* the CPU */
    const struct evsel *evsel;
    uint64_t midr, period;
};

struct spe {
    struct aux_session *session;
    struct table cores;
    struct core usual; /* for a thread's stream, and for a CPU that is not listed */
    uint64_t accesses, other_operations, bad_bytes;
    uint64_t unfinished_bytes; /* that the streams hold back */
    bool has_guessed_threads;
};

struct spe_stream {
    struct core core;
    struct buffer bytes;
    struct packets packets; /* over the bytes */
    size_t unfinished_bytes;
    struct sample next; /* with its time converted */
    bool has_next;
    uint64_t ticks, time; /* of the last sample */
    bool is_after_gap, is_repeating;
};

/* The kernel writes no samples of this event, so its attr need not list their fields. */
static const struct evsel *adopt_event(struct aux_session *session, uint64_t pmu_type)
{
    const struct evsel *traced = aux_traced_event(session, pmu_type);
    if (!traced || pmu_type < PERF_TYPE_MAX)
        return NULL;
    struct evsel *evsel = session->recording->evsels.items[traced->index];
    evsel->attr.sample_type |= PERF_SAMPLE_DATA_SRC;
    if (!(evsel->attr.sample_type & PERF_SAMPLE_WEIGHT_TYPE))
        evsel->attr.sample_type |= PERF_SAMPLE_WEIGHT;
    recording_store_source(evsel, (struct stored_source){.source = source_named("spe")});
    return evsel;
}

static struct core core_of(const struct evsel *evsel, uint32_t cpu, uint64_t midr,
                           uint64_t least_period)
{
    return (struct core){
        cpu, evsel, midr,
        source_real_period(evsel->source, evsel->attr.sample_period, least_period)};
}

/* A thread may have run on any CPU, so its data sources are known only if all agree. */
static void read_cores(struct spe *spe)
{
    struct aux_session *session = spe->session;
    size_t count = session->data->info.count;
    for (uint64_t at = aux_info(session, INFO_HEADER_WORDS); at < count;) {
        uint64_t further = MIN(aux_info(session, at + CPU_FURTHER_WORDS), count);
        const struct evsel *evsel = adopt_event(session, aux_info(session, at + CPU_PMU_TYPE));
        if (evsel && CPU_MIDR + further > CPU_LEAST_PERIOD) {
            struct core core =
                core_of(evsel, (uint32_t)aux_info(session, at + CPU_NUMBER),
                        aux_info(session, at + CPU_MIDR), aux_info(session, at + CPU_LEAST_PERIOD));
            if (!spe->cores.count)
                spe->usual = core;
            else if (!spe_cores_agree(core.midr, spe->usual.midr))
                spe->usual.midr = 0;
            *(struct core *)table_insert(&spe->cores, &core.key, NULL) = core;
        }
        at += CPU_MIDR + further;
    }
}

/* The packets' ticks convert to perf's default clock alone. */
static bool has_comparable_times(struct aux_session *session, const struct evsel *traced)
{
    bool has_times = false;
    VEC_FOR(evsel, &session->recording->evsels)
        has_times |= (*evsel)->attr.sample_id_all && (*evsel)->attr.sample_type & PERF_SAMPLE_TIME;
    return has_times && !traced->attr.use_clockid && session->data->time.multiplier;
}

static void *open_trace(struct aux_session *session)
{
    bool lists_cores = session->data->info.count > FIRST_VERSION_WORDS;
    const struct evsel *evsel =
        adopt_event(session, aux_info(session, lists_cores ? INFO_PMU_TYPE : 0));
    if (!evsel) {
        aux_note(session, "its Arm SPE trace data is skipped, as none of its events is SPE's");
        return NULL;
    }
    const char *cpuid = session->recording->cpuid;
    struct spe *spe = NEW(struct spe);
    *spe = (struct spe){session, TABLE_OF(struct core),
                        .usual = core_of(evsel, NO_CPU, cpuid ? strtoull(cpuid, NULL, 16) : 0, 0)};
    if (lists_cores)
        read_cores(spe);
    session->is_timeless = !has_comparable_times(session, evsel);
    return spe;
}

static void hold_back(struct spe *spe, struct spe_stream *own, size_t bytes)
{
    spe->unfinished_bytes += bytes - own->unfinished_bytes;
    own->unfinished_bytes = bytes;
}

/* Joins the stream's next piece, if it has one, to the start of an unfinished record. */
static struct error *refill(struct spe *spe, struct aux_stream *stream, bool *has_more)
{
    struct spe_stream *own = stream->state;
    struct aux_piece piece;
    TRY(aux_stream_next(stream, &piece));
    size_t unfinished = own->packets.in.left;
    *has_more = piece.bytes.size;
    hold_back(spe, own, *has_more ? 0 : unfinished);
    if (!*has_more)
        return NULL;
    spe->bad_bytes += piece.is_continued ? 0 : unfinished;
    own->is_after_gap |= !piece.is_continued;
    buffer_consume(&own->bytes, own->bytes.size - (piece.is_continued ? unfinished : 0));
    buffer_append(&own->bytes, piece.bytes.bytes, piece.bytes.size);
    own->packets.in = cursor_over((struct span){own->bytes.bytes, own->bytes.size}, false);
    own->packets.end_offset = piece.offset + piece.bytes.size;
    return NULL;
}

/* A snapshot may start with records that the last one had. Nothing else turns time back. */
static bool read_new_access(struct spe_stream *own)
{
    while (spe_next_access(&own->packets, &own->next)) {
        uint64_t ticks = own->next.time;
        own->is_repeating = own->is_after_gap ? ticks && ticks < own->ticks
                                              : own->is_repeating && ticks <= own->ticks;
        own->is_after_gap = false;
        if (!own->is_repeating) {
            own->ticks = ticks;
            return true;
        }
    }
    return false;
}

static struct error *find_next(struct spe *spe, struct aux_stream *stream)
{
    struct spe_stream *own = stream->state;
    struct packets *packets = &own->packets;
    for (bool has_more = true; has_more && !(own->has_next = read_new_access(own));)
        TRY(refill(spe, stream, &has_more));
    spe->bad_bytes += packets->bad_bytes;
    spe->other_operations += packets->other_operations;
    packets->bad_bytes = packets->other_operations = 0;
    if (!own->has_next)
        return NULL;
    struct aux_session *session = spe->session;
    /* Without ts_enable. Once samples have had times, it is too late to do without them. */
    if (!own->next.time && !own->time && !spe->accesses)
        session->is_timeless = true;
    if (own->next.time && !session->is_timeless)
        own->time = MIN(time_from_ticks(&session->data->time, own->next.time), AUX_DRAINED - 1);
    own->next.time = own->time;
    return NULL;
}

/* A context packet has the thread's id outside all pid namespaces, which may be none that the
 * recording knows. The switch records then decide. */
static void find_thread(struct spe *spe, uint32_t context, struct sample *sample)
{
    const struct thread *thread = machine_find_thread(spe->session->machine, context);
    if (thread && context != NO_TASK) {
        sample->pid = thread->pid;
        sample->tid = thread->tid;
    } else if (!context && sample->mode == MODE_KERNEL) {
        sample->pid = sample->tid = 0;
    } else if (context != NO_TASK && sample->tid == NO_TASK) {
        sample->tid = context;
    } else {
        spe->has_guessed_threads |= spe->session->is_timeless && sample->cpu != NO_CPU;
    }
}

static struct error *pass_next(struct spe *spe, const struct aux_stream *stream)
{
    const struct spe_stream *own = stream->state;
    struct record record;
    struct sample *sample = &record.sample;
    aux_sample_start(&record, stream, own->core.evsel, own->next.time);
    sample->ip = own->next.ip;
    sample->mode = own->next.mode;
    sample->access = own->next.access;
    sample->weight = own->next.weight;
    sample->data_source = own->next.data_source;
    sample->physical_address = own->next.physical_address;
    sample->period = own->core.period;
    find_thread(spe, own->next.tid, sample);
    spe->accesses++;
    return aux_sample_pass(spe->session, &record);
}

static struct spe_stream *stream_new(const struct spe *spe, uint32_t cpu)
{
    const struct core *core = table_find(&spe->cores, &cpu);
    struct spe_stream *own = NEW(struct spe_stream);
    own->core = core ? *core : spe->usual;
    own->packets.cpu_id = own->core.midr;
    return own;
}

static struct error *run(void *state, struct aux_stream *stream, uint64_t limit, uint64_t *next)
{
    struct spe *spe = state;
    if (!stream->state)
        stream->state = stream_new(spe, stream->cpu);
    struct spe_stream *own = stream->state;
    for (;; own->has_next = false) {
        if (!own->has_next)
            TRY(find_next(spe, stream));
        if (!own->has_next)
            *next = AUX_DRAINED;
        else if (spe->session->is_timeless)
            *next = AUX_DRAINED - 1;
        else
            *next = MAX(own->next.time, 1);
        if (!own->has_next || *next > limit)
            return NULL;
        TRY(pass_next(spe, stream));
    }
}

static void free_stream(void *state)
{
    struct spe_stream *own = state;
    buffer_clear(&own->bytes);
    free(own);
}

static void finish(void *state)
{
    struct spe *spe = state;
    struct aux_session *session = spe->session;
    uint64_t bad_bytes = spe->bad_bytes + spe->unfinished_bytes;
    if (bad_bytes)
        aux_note(session,
                 "%" PRIu64 " bytes of Arm SPE data were in no whole record, and were skipped",
                 bad_bytes);
    if (spe->other_operations && !spe->accesses)
        aux_note(session, "no Arm SPE record is of a load or store; record with "
                          "load_filter=1,store_filter=1");
    if (spe->has_guessed_threads)
        aux_note(session,
                 "Arm SPE records have neither a thread nor a time that can be used, so each CPU's "
                 "go to its last thread, which may be wrong; record with ts_enable=1 and no -k");
    if (session->data->collisions)
        aux_note(session, AUX_COLLISION_NOTE);
}

static void free_trace(void *state)
{
    struct spe *spe = state;
    table_clear(&spe->cores);
    free(spe);
}

const struct aux_decoder arm_spe_decoder = {
    AUX_TYPE_ARM_SPE,   "Arm SPE",          .letters = "M",
    .open = open_trace, .run = run,         .free_stream = free_stream,
    .finish = finish,   .free = free_trace, .next_access = spe_next_access,
};
