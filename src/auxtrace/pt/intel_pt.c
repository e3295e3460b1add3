/* Makes samples of the path that an Intel PT trace shows: instructions, cycles and branches. */
#include "auxtrace/pt/calls.h"
#include "auxtrace/pt/gaps.h"
#include "auxtrace/pt/period.h"
#include "auxtrace/pt/setup.h"
#include "source/source.h"

#include <inttypes.h>

/* For the time at which code that has no timing packet is reached. */
#define CYCLES_PER_INSTRUCTION 2

struct thread_calls {
    uint64_t key; /* the tid; with the CPU for the idle threads, which share theirs */
    struct open_calls calls;
};

struct intel_pt {
    struct aux_session *session;
    const struct kernel *kernel;
    struct trace_setup setup;
    struct traced_code *code;
    enum path_detail detail;
    const struct evsel *instructions, *cycles, *branches; /* NULL if not asked for */
    bool wants_calls, wants_returns, wants_stacks, tells_gaps;
    bool has_cycle_samples;
    struct table threads;
    struct buffer chain;
    struct gaps gaps;
};

/** What is known of one stream. */
struct traced_stream {
    struct path *path;
    struct path_step step;
    bool has_step; /* that was too late for the last run */
    struct period period;
    uint64_t ticks, time, cycles;                  /* that samples are given */
    uint64_t sampled_instructions, sampled_cycles; /* the counts at the last samples */
    struct gap_cause gap;                          /* that it is in */
};

/** One run of a stream, in which the task stays the same. */
struct run {
    struct intel_pt *trace;
    const struct aux_stream *stream;
    struct traced_stream *state;
    const struct address_space *space; /* NULL if the task is not known */
    struct open_calls *calls;          /* NULL without stacks */
};

static const struct evsel *add_event(struct intel_pt *trace, const char *name, uint64_t config,
                                     bool has_stacks)
{
    struct perf_event_attr attr = {
        .type = PERF_TYPE_HARDWARE, .config = config, .sample_period = 1};
    attr.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD |
                       (trace->session->is_timeless ? 0 : PERF_SAMPLE_TIME) |
                       (has_stacks ? PERF_SAMPLE_CALLCHAIN : 0);
    struct evsel *evsel = recording_add_evsel(trace->session->recording, &attr, name);
    recording_store_source(evsel, (struct stored_source){.source = &source_traced});
    evsel->has_adjusted_callchains = true;
    return evsel;
}

/* Without letters perf lists calls, and reports on instructions and cycles with their stacks. */
static void choose_defaults(const struct intel_pt *trace, struct itrace *itrace)
{
    const char *letters = itrace->lists_samples              ? "c"
                          : trace->setup.clock.counts_cycles ? "iyg"
                                                             : "ig";
    error_free(itrace_parse(itrace, letters));
}

static void add_events(struct intel_pt *trace, const struct itrace *itrace)
{
    bool is_whole = trace->detail == PATH_WHOLE;
    trace->wants_stacks = itrace_has(itrace, 'g') && is_whole;
    trace->wants_calls = itrace_has(itrace, 'c');
    trace->wants_returns = itrace_has(itrace, 'r');
    trace->tells_gaps = itrace_has(itrace, 'e');
    if (itrace_has(itrace, 'i'))
        trace->instructions =
            add_event(trace, "instructions", PERF_COUNT_HW_INSTRUCTIONS, trace->wants_stacks);
    if (itrace_has(itrace, 'y'))
        trace->cycles = add_event(trace, "cycles", PERF_COUNT_HW_CPU_CYCLES, trace->wants_stacks);
    if (is_whole && (itrace_has(itrace, 'b') || trace->wants_calls || trace->wants_returns))
        trace->branches = add_event(trace, "branches", PERF_COUNT_HW_BRANCH_INSTRUCTIONS, false);
}

static void *open_trace(struct aux_session *session)
{
    struct trace_setup setup;
    if (!trace_setup_read(session, &setup)) {
        aux_note(session,
                 "its Intel PT trace is skipped, as the record that describes it is corrupt");
        return NULL;
    }
    struct intel_pt *trace = NEW(struct intel_pt);
    *trace = (struct intel_pt){session, catalog_kernel(session->catalog), setup,
                               .threads = TABLE_OF(struct thread_calls), .gaps = gaps_make()};
    struct itrace *itrace = &session->itrace;
    if (!itrace->letters)
        choose_defaults(trace, itrace);
    session->is_timeless = !setup.has_time || itrace_has(itrace, 'Z');
    session->is_snapshot = setup.is_snapshot;
    session->reads_code = true;
    trace->detail = itrace->quickness > 1                      ? PATH_SYNC_ADDRESSES
                    : itrace->quickness || !setup.has_outcomes ? PATH_ADDRESSES
                                                               : PATH_WHOLE;
    OWNED_MEMORY char *kcore = string_format("%s/kcore_dir/kcore", session->path);
    trace->code = traced_code_new(session->catalog, kcore);
    add_events(trace, itrace);
    if (setup.event)
        setup.event->is_auxiliary = true;
    return trace;
}

static struct traced_stream *start_stream(const struct intel_pt *trace)
{
    const struct itrace *itrace = &trace->session->itrace;
    struct traced_stream *state = NEW(struct traced_stream);
    state->path = path_new(trace->code, &trace->setup.clock, trace->detail);
    if (trace->detail != PATH_WHOLE)
        state->period = period_of_instructions(1);
    else if (!trace->instructions && !trace->cycles)
        state->period = period_of_instructions(UINT64_MAX);
    else if (itrace->unit == ITRACE_INSTRUCTIONS)
        state->period = period_of_instructions(itrace->period);
    else
        state->period = period_of_ticks(itrace->unit == ITRACE_TICKS
                                            ? itrace->period
                                            : trace_setup_ticks(&trace->setup, itrace->period));
    return state;
}

static void free_stream(void *stream_state)
{
    struct traced_stream *state = stream_state;
    path_free(state->path);
    free(state);
}

static struct error *pass_sample(const struct run *run, const struct evsel *evsel, uint64_t ip,
                                 uint64_t period)
{
    struct intel_pt *trace = run->trace;
    const struct path_step *step = &run->state->step;
    struct record record;
    struct sample *sample = &record.sample;
    aux_sample_start(&record, run->stream, evsel, run->state->time);
    sample->ip = ip;
    sample->period = period;
    sample->mode = kernel_owns(trace->kernel, ip ? ip : step->to) ? MODE_KERNEL : MODE_USER;
    if (step->is_in_guest && (!ip || trace->detail != PATH_WHOLE))
        sample->mode = MODE_GUEST;
    if (evsel == trace->branches) {
        sample->branch_target = step->to;
    } else if (run->calls) {
        open_calls_chain(run->calls, trace->kernel, ip, trace->session->itrace.stack_depth,
                         &trace->chain);
        sample->callchain = (struct span){trace->chain.bytes, trace->chain.size};
    }
    return aux_sample_pass(trace->session, &record);
}

/* Each sample stands for all that its stream has counted since the last. */
static struct error *sample_instruction(const struct run *run, uint64_t ip)
{
    struct intel_pt *trace = run->trace;
    struct traced_stream *state = run->state;
    uint64_t instructions = state->period.instructions - state->sampled_instructions;
    uint64_t cycles = state->cycles - state->sampled_cycles;
    state->sampled_instructions = state->period.instructions;
    state->sampled_cycles = state->cycles;
    if (trace->instructions)
        TRY(pass_sample(run, trace->instructions, ip, instructions));
    trace->has_cycle_samples |= cycles != 0;
    return trace->cycles && cycles ? pass_sample(run, trace->cycles, ip, cycles) : NULL;
}

/* As in perf, the end of tracing counts as a call, and its beginning as a return. */
static bool is_wanted_branch(const struct intel_pt *trace, const struct path_step *step)
{
    const unsigned calls = 1U << TRANSFER_CALL | 1U << TRANSFER_INDIRECT_CALL |
                           1U << TRANSFER_FAR_CALL | 1U << TRANSFER_INTERRUPT;
    const unsigned returns = 1U << TRANSFER_RETURN | 1U << TRANSFER_FAR_RETURN;
    if (!step->transfer && !step->begins)
        return false;
    return (!trace->wants_calls && !trace->wants_returns) ||
           (trace->wants_calls && (calls >> step->transfer & 1 || step->ends)) ||
           (trace->wants_returns && (returns >> step->transfer & 1 || step->begins));
}

static void tell_gap(const struct run *run)
{
    SCOPED(buffer) text = {0};
    const struct traced_stream *state = run->state;
    if (state->time)
        buffer_printf(&text, " at %" PRIu64 " ns", state->time);
    if (run->stream->cpu != NO_CPU)
        buffer_printf(&text, " on CPU %" PRIu32, run->stream->cpu);
    if (run->stream->tid != NO_TASK)
        buffer_printf(&text, " in thread %" PRIu32, run->stream->tid);
    if (state->step.from)
        buffer_printf(&text, " from %#" PRIx64, state->step.from);
    buffer_puts(&text, ", where ");
    gap_cause_describe(state->gap, &text);
    notice("the trace has a gap%s", buffer_text(&text));
}

/* A gap lasts until code is found again, something else is missing, or tracing ends. */
static void count_gap(const struct run *run)
{
    struct traced_stream *state = run->state;
    struct gap_cause cause = gap_cause_of(&state->step, run->trace->code, run->space);
    if (cause.gap == GAP_CODE && memcmp(&cause, &state->gap, sizeof cause) == 0)
        return;
    state->gap = cause;
    gaps_add(&run->trace->gaps, cause);
    if (run->trace->tells_gaps)
        tell_gap(run);
}

static struct error *take_step(const struct run *run)
{
    struct traced_stream *state = run->state;
    const struct path_step *step = &state->step;
    if (run->calls)
        open_calls_enter(run->calls, step);
    for (uint32_t done = 0, count = 0; done < step->count; done += count) {
        count = step->count - done;
        if (period_pass(&state->period, &count))
            TRY(sample_instruction(run, step->start + step->offsets[done + count - 1]));
    }
    state->period.is_paused |= step->ends || step->gap == GAP_CUT;
    if (run->trace->branches && is_wanted_branch(run->trace, step))
        TRY(pass_sample(run, run->trace->branches, step->from, 1));
    if (run->calls)
        open_calls_leave(run->calls, run->space, step);
    if (step->gap)
        count_gap(run);
    return NULL;
}

/* Timing packets can be far apart, and user code must not seem to run before it was mapped. So on
 * the way to it the time is estimated, as perf does. */
static uint64_t ticks_since_packet(const struct intel_pt *trace, const struct traced_stream *state)
{
    const struct path_step *step = &state->step;
    if (!(step->begins || step->transfer == TRANSFER_FAR_RETURN) ||
        kernel_owns(trace->kernel, step->to) || trace->detail != PATH_WHOLE)
        return 0;
    uint64_t cycles = (state->period.since_ticks + step->count) * CYCLES_PER_INSTRUCTION;
    uint32_t tick_ratio = trace->setup.clock.tick_ratio, core_ratio = step->clock.core_ratio;
    return tick_ratio && core_ratio ? cycles * tick_ratio / core_ratio : cycles;
}

static void time_step(const struct intel_pt *trace, struct traced_stream *state)
{
    const struct path_step *step = &state->step;
    period_enter(&state->period, step);
    /* What was spent in a gap is no cost of the code after it. */
    if (step->is_on_time && state->gap.gap && !step->follows_gap)
        state->sampled_cycles += step->clock.cycles - state->cycles;
    if (step->follows_gap || step->ends)
        state->gap = (struct gap_cause){0};
    if (!step->is_on_time)
        return;
    state->cycles = step->clock.cycles;
    uint64_t ticks = step->clock.ticks + ticks_since_packet(trace, state);
    if (ticks <= state->ticks || !step->clock.ticks || trace->session->is_timeless)
        return;
    state->ticks = ticks;
    state->time = MIN(time_from_ticks(&trace->setup.time, ticks), AUX_DRAINED - 1);
}

static struct run start_run(struct intel_pt *trace, struct aux_stream *stream)
{
    if (!stream->state)
        stream->state = start_stream(trace);
    struct run run = {trace, stream, .state = stream->state};
    if (stream->pid != NO_TASK)
        run.space =
            &machine_thread(trace->session->machine, stream->pid, stream->tid)->process->space;
    if (!trace->wants_stacks)
        return run;
    uint64_t key = stream->tid && stream->tid != NO_TASK ? stream->tid : ~(uint64_t)stream->cpu;
    run.calls = &((struct thread_calls *)table_insert(&trace->threads, &key, NULL))->calls;
    if (run.space && run.space->started_ns != run.calls->started_ns) {
        run.calls->all.count = 0;
        run.calls->started_ns = run.space->started_ns;
    }
    return run;
}

/* Most of a path lies between samples. */
static void skim(const struct run *run)
{
    struct traced_stream *state = run->state;
    if (run->trace->branches || (run->calls && run->calls->is_in_gap))
        return;
    uint32_t count =
        path_skim(state->path, run->space, period_unsampled(&state->period), !run->calls);
    if (count)
        period_pass(&state->period, &count);
}

static struct error *run_stream(void *context, struct aux_stream *stream, uint64_t limit,
                                uint64_t *next)
{
    struct run run = start_run(context, stream);
    struct traced_stream *state = run.state;
    for (;; state->has_step = false) {
        while (!state->has_step && !path_next(state->path, run.space, &state->step)) {
            struct aux_piece piece;
            TRY(aux_stream_next(stream, &piece));
            *next = AUX_DRAINED;
            if (!piece.bytes.size)
                return NULL;
            path_feed(state->path, &piece);
        }
        if (!state->has_step)
            time_step(run.trace, state);
        state->has_step = true;
        /* Code that has no time is followed last, when all mappings are known. */
        *next = state->time || !state->step.to ? state->time : AUX_DRAINED - 1;
        if (*next > limit)
            return NULL;
        TRY(take_step(&run));
        skim(&run);
    }
}

static void finish(void *context)
{
    struct intel_pt *trace = context;
    struct aux_session *session = trace->session;
    gaps_report(&trace->gaps, session);
    if (!trace->setup.has_outcomes && !session->itrace.quickness)
        aux_note(session, "the trace was recorded without the outcomes of branches, so it is read "
                          "as with --itrace=q");
    if (trace->cycles && !trace->setup.clock.counts_cycles)
        aux_note(session, "the trace counts no cycles, as `intel_pt/cyc/` would%s",
                 trace->has_cycle_samples ? ", so they are estimated from its time" : "");
    VEC_FOR(evsel, &session->recording->evsels) {
        if ((*evsel)->attr.sample_type & PERF_SAMPLE_AUX)
            aux_note(session,
                     "the pieces of trace that --aux-sample has put in samples are skipped");
    }
}

static void free_trace(void *context)
{
    struct intel_pt *trace = context;
    TABLE_FOR(struct thread_calls, entry, &trace->threads)
        vec_clear(&entry->calls.all);
    table_clear(&trace->threads);
    buffer_clear(&trace->chain);
    gaps_clear(&trace->gaps);
    traced_code_free(trace->code);
    free(trace);
}

const struct aux_decoder intel_pt_decoder = {
    .type = AUX_TYPE_INTEL_PT,
    .name = "Intel PT",
    .letters = "iybcrgeqsAZ",
    .open = open_trace,
    .run = run_stream,
    .free_stream = free_stream,
    .finish = finish,
    .free = free_trace,
};
