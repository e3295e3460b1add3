#include "record/events/plan_text.h"

#include "base/clock.h"
#include "record/events/attr.h"

#include <inttypes.h>

/* A load from local RAM takes a few hundred cycles. */
#define RARE_LATENCY 1000
/* A program that always waits for memory makes some tens of millions of slow loads a second. */
#define RARE_SLOW_LOAD_PERIOD 1000000
#define RARE_HARDWARE_PERIOD 1000000000
#define FEW_SAMPLES 10
#define MOST_EVENTS_NAMED 6

static bool takes_samples(const struct planned_event *event)
{
    return !event->is_sideband && !event->is_auxiliary;
}

static void describe_rate(const struct planned_event *event, struct buffer *out)
{
    uint64_t rate = event->attr.sample_period;
    const char *unit = event->source->event_noun ? event->source->event_noun : "event";
    if (event->attr.freq)
        buffer_printf(out, "%" PRIu64 " samples a second", rate);
    else if (event->source->is_clock)
        buffer_printf(out, "a sample every %" PRIu64 " ns", rate);
    else if (rate == 1)
        buffer_printf(out, "every %s", unit);
    else
        buffer_printf(out, "one %s in %" PRIu64, unit, rate);
}

static bool have_one_rate(const struct planned_event *a, const struct planned_event *b)
{
    return a->attr.freq == b->attr.freq && a->attr.sample_period == b->attr.sample_period &&
           a->source == b->source;
}

void plan_describe(const struct plan *plan, struct buffer *out)
{
    OWNED_VEC VEC(const struct planned_event *) events = {0};
    uint32_t stack_bytes = STACK_BYTES;
    VEC_FOR(event, &plan->events) {
        if (takes_samples(event))
            vec_push(&events, event);
        if (event->can_shrink_stack)
            stack_bytes = MIN(stack_bytes, event->attr.sample_stack_user);
    }
    if (plan->source)
        buffer_printf(out, "source %s: ", plan->source->name);
    if (events.count == 1 && plan->source && plan->source->address_origin) {
        describe_rate(events.items[0], out);
        buffer_printf(out, ", with addresses %s", plan->source->address_origin);
        events.count = 0;
    }
    size_t unnamed = events.count - MIN(events.count, MOST_EVENTS_NAMED);
    events.count -= unnamed;
    for (size_t i = 0; i < events.count; i++) {
        bool is_last = i + 1 == events.count;
        buffer_printf(out, "%s, ", events.items[i]->name);
        if (is_last || !have_one_rate(events.items[i], events.items[i + 1])) {
            describe_rate(events.items[i], out);
            buffer_puts(out, is_last ? "" : "; ");
        }
    }
    if (unnamed)
        buffer_printf(out, "; and %zu more", unnamed);
    if (stack_bytes < STACK_BYTES)
        buffer_printf(out, "; stack dumps cut to %" PRIu32 " KB to fit the buffers",
                      stack_bytes >> 10);
}

void plan_announce(const struct plan *plan, bool is_quiet)
{
    SCOPED(buffer) line = {0};
    plan_describe(plan, &line);
    if (!is_quiet)
        notice("%s", buffer_text(&line));
    plan_print_notes(plan, is_quiet);
}

void plan_print_notes(const struct plan *plan, bool is_quiet)
{
    VEC_FOR(note, &plan->notes) {
        if (note->is_warning)
            warning("%s", note->text);
        else if (!is_quiet)
            notice("%s", note->text);
    }
}

/* Whether its period counts slow loads alone, and not operations of every kind. */
static bool counts_slow_loads(const struct planned_event *event)
{
    return (event->is_l3_miss || event->takes_ldlat) && event->source->is_hardware &&
           !event->source->tags_any_operation && !event->source->aux;
}

static void hint_at_rarity(struct plan *plan, const struct planned_event *event)
{
    uint64_t period = event->attr.freq ? 0 : event->attr.sample_period;
    bool is_slow_load =
        (event->is_l3_miss && event->source->is_hardware) || counts_slow_loads(event);
    if (event->ldlat >= RARE_LATENCY)
        plan_warn(plan,
                  "few loads take %" PRIu64 " cycles, as even RAM answers in a few hundred; "
                  "if samples are scarce, lower --ldlat",
                  event->ldlat);
    if (period >= (is_slow_load ? RARE_SLOW_LOAD_PERIOD : RARE_HARDWARE_PERIOD))
        plan_warn(
            plan, "a period of %" PRIu64 " gives few samples of %s; without one, memprof takes %s",
            period, event->name, event->source->aux ? "thousands a second" : "about 1000 a second");
}

static void hint_at_unsampled_cores(struct plan *plan)
{
    bool has_core = false, has_atom = false;
    VEC_FOR(event, &plan->events) {
        has_core |= strcmp(event->pmu, "cpu_core") == 0;
        has_atom |= strcmp(event->pmu, "cpu_atom") == 0;
    }
    if (has_core != has_atom)
        plan_note(plan,
                  "only the %s cores are sampled; `taskset -c $(cat /sys/devices/%s/cpus) CMD` "
                  "keeps a command on them",
                  has_core ? "performance" : "efficiency", has_core ? "cpu_core" : "cpu_atom");
}

static const char *ldlat_scope(const struct source *source)
{
    return source->ldlat_scope;
}

void plan_add_hints(struct plan *plan, const struct record_options *options)
{
    bool has_ldlat = false, has_addresses = false;
    VEC_FOR(event, &plan->events) {
        if (!takes_samples(event))
            continue;
        has_ldlat |= event->takes_ldlat;
        has_addresses |= (event->attr.sample_type & PERF_SAMPLE_ADDR) != 0;
        hint_at_rarity(plan, event);
        if (options->operations == OP_STORE && !event->source->aux &&
            (event->ldlat || (event->is_l3_miss && counts_slow_loads(event))))
            plan_warn(plan, "%s samples only loads, and -t store drops them", event->name);
        if (event->source->kernel_only_warning && event->attr.exclude_user)
            plan_warn(plan, "%s", event->source->kernel_only_warning);
    }
    if (options->has_ldlat && !has_ldlat && plan->source && plan->source->no_ldlat_reason) {
        plan_warn(plan, "--ldlat has no effect: %s", plan->source->no_ldlat_reason);
    } else if (options->has_ldlat && !has_ldlat) {
        SCOPED(buffer) needs = {0};
        sources_list(ldlat_scope, ", ", ", or ", &needs);
        plan_warn(plan, "--ldlat has no effect: it needs %s", buffer_text(&needs));
    }
    if (options->wants_physical_addresses && !has_addresses)
        plan_warn(plan, "--phys-data has no effect: it needs addresses from the hardware or the "
                        "kernel, as with " EXACT_SOURCE_OPTION);
    hint_at_unsampled_cores(plan);
}

void plan_explain_few_samples(const struct plan *plan, uint64_t samples)
{
    VEC_FOR(event, &plan->events) {
        if (!samples && event->attr.type == PERF_TYPE_BREAKPOINT) {
            notice("nothing touched %s; addresses change from run to run unless the program is "
                   "linked with -no-pie or run under `setarch -R`",
                   event->name);
            return;
        }
        if (samples < FEW_SAMPLES && event->source->is_hardware &&
            (event->ldlat || event->is_l3_miss)) {
            notice("%s was rare in this run; for more samples run longer, or lower -c or --ldlat",
                   event->name);
            return;
        }
    }
}
