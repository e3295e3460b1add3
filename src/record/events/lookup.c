#include "record/events/lookup.h"

#include "arch/arch.h"
#include "base/text.h"
#include "record/events/generic.h"
#include "record/events/tracepoints.h"
#include "record/events/vendor.h"

#include <ctype.h>
#include <inttypes.h>
#include <linux/hw_breakpoint.h>
#include <strings.h>

/* The event of an -e that is being looked up. */
struct request {
    struct plan *plan;
    const struct pmus *pmus;
    const struct record_options *options;
    const char *text;
    const struct event_spec *spec;
    size_t group_start; /* the index in the plan of its group's first event */
};

static bool covers(const struct cpu_list *all, const struct cpu_list *some)
{
    size_t at = 0;
    VEC_FOR(cpu, &some->numbers) {
        while (at < all->numbers.count && all->numbers.items[at] != *cpu)
            at++;
    }
    return at < all->numbers.count;
}

/* On a hybrid, a group is one group for each kind of core. */
static size_t find_leader(const struct request *request, const struct cpu_list *cpus)
{
    for (size_t i = request->group_start; i < request->plan->events.count; i++) {
        const struct planned_event *event = &request->plan->events.items[i];
        if (event->leader == NO_LEADER && covers(&event->cpus, cpus))
            return i;
    }
    return NO_LEADER;
}

/* Reports match events by name, and must not add up two of them. */
static char *unique_name(const struct plan *plan, const char *wanted)
{
    size_t namesakes = 0, length = strlen(wanted);
    VEC_FOR(event, &plan->events) {
        namesakes += strncmp(event->name, wanted, length) == 0 &&
                     (!event->name[length] || event->name[length] == '#');
    }
    return namesakes ? string_format("%s#%zu", wanted, namesakes + 1) : string_copy(wanted);
}

/* `pmu` is NULL for the kernel's own kinds of event. */
static struct planned_event *push(const struct request *request, const struct pmu *pmu,
                                  const struct perf_event_attr *attr, const char *name)
{
    static const char *const kinds[] = {[PERF_TYPE_SOFTWARE] = "software",
                                        [PERF_TYPE_TRACEPOINT] = "tracepoint",
                                        [PERF_TYPE_BREAKPOINT] = "breakpoint"};
    struct planned_event event = {.name = unique_name(request->plan, name),
                                  .pmu = string_copy(pmu ? pmu->name : kinds[attr->type]),
                                  .attr = *attr,
                                  .modifiers = request->spec->modifiers,
                                  .settings = request->spec->settings};
    if (pmu && pmu->cpus.numbers.count)
        vec_copy(&event.cpus.numbers, &pmu->cpus.numbers);
    else
        host_online_cpus(&event.cpus);
    event.leader = find_leader(request, &event.cpus);
    vec_push(&request->plan->events, event);
    return vec_last(&request->plan->events);
}

/* Where this event exists, the kernel gives a load's data source only in a group with it. */
static void add_loads_aux(const struct request *request, const struct pmu *pmu)
{
    struct perf_event_attr attr = {.type = pmu->type};
    if (!pmu_set_event(pmu, EVENT_LOADS_AUX, &attr))
        return;
    for (size_t i = request->group_start; i < request->plan->events.count; i++) {
        if (pmu_is_event(pmu, EVENT_LOADS_AUX, &request->plan->events.items[i].attr))
            return;
    }
    OWNED_MEMORY char *name = string_format("%s/" EVENT_LOADS_AUX "/", pmu->name);
    push(request, pmu, &attr, name);
}

static void add(const struct request *request, const struct pmu *pmu,
                const struct perf_event_attr *attr, const char *name)
{
    if (pmu && pmu_is_event(pmu, EVENT_LOADS, attr))
        add_loads_aux(request, pmu);
    push(request, pmu, attr, name);
}

static bool encode_raw(const char *name, struct perf_event_attr *attr)
{
    if (tolower((unsigned char)name[0]) != 'r')
        return false;
    OWNED_MEMORY char *hex = string_format("0x%s", name + (strncasecmp(name, "r0x", 3) ? 1 : 3));
    uint64_t config = 0;
    if (!text_to_number(hex, &config))
        return false;
    attr->config = config;
    return true;
}

static bool encode_name(const struct pmu *pmu, const char *name, struct perf_event_attr *attr)
{
    if (pmu_set_event(pmu, name, attr) || sources_encode_event(pmu, name, attr))
        return true;
    return pmu->is_core && (encode_raw(name, attr) || vendor_event_encode(pmu, name, attr));
}

static bool encode_generic(const struct pmu *pmu, const char *name, struct perf_event_attr *attr)
{
    struct perf_event_attr generic = *attr;
    if (!pmu->is_core || !generic_event_encode(name, &generic) ||
        generic.type == PERF_TYPE_SOFTWARE)
        return false;
    if (pmu_is_hybrid(pmu))
        generic.config |= (uint64_t)pmu->type << PERF_PMU_TYPE_SHIFT;
    *attr = generic;
    return true;
}

static void offer_names(const struct pmu *pmu, struct spelling *spelling)
{
    pmu_offer_events(pmu, spelling);
    if (!pmu->is_core)
        return;
    generic_events_offer(spelling);
    spelling_offer(spelling, EVENT_L3_MISS);
    vendor_events_offer(pmu, spelling);
}

static struct error *set_term(const struct request *request, const struct pmu *pmu,
                              const struct event_term *term, struct perf_event_attr *attr)
{
    enum setting_result result = pmu_set_field(pmu, term->name, term->value, attr);
    if (result == SETTING_DONE)
        return NULL;
    if (result == SETTING_TOO_LARGE)
        return event_error(request->text, term->position, "%#" PRIx64 " has too many bits for %s",
                           term->value, term->name);
    if (pmu && strcasecmp(term->name, EVENT_L3_MISS) == 0)
        return l3_miss_refusal(request->pmus);
    SCOPED(spelling) spelling = {.typed = term->name};
    event_settings_offer(&spelling);
    if (pmu)
        pmu_offer_fields(pmu, &spelling);
    if (pmu && !term->has_value)
        offer_names(pmu, &spelling);
    OWNED_MEMORY char *what = string_format("a term of %s", pmu ? pmu->name : "this event");
    return event_typo(request->text, term->position, &spelling, what);
}

/* A term replaces what the event's name set, wherever the two stand. */
static struct error *add_with_terms(const struct request *request, const struct pmu *pmu,
                                    struct perf_event_attr attr, const char *name)
{
    OWNED_VEC VEC(const struct event_term *) fields = {0};
    bool has_ldlat = false;
    VEC_FOR(term, &request->spec->terms) {
        bool may_be_name = pmu && !term->has_value && !pmu_has_field(pmu, term->name);
        if (!may_be_name ||
            !(encode_name(pmu, term->name, &attr) || encode_generic(pmu, term->name, &attr)))
            vec_push(&fields, term);
        has_ldlat |= !strcasecmp(term->name, "ldlat") || !strcasecmp(term->name, "config1");
    }
    VEC_FOR(term, &fields)
        TRY(set_term(request, pmu, *term, &attr));
    const char *ldlat_field = source_of_attr(pmu, &attr)->ldlat_field;
    VEC_FOR(term, &fields)
        has_ldlat |= ldlat_field && !strcasecmp((*term)->name, ldlat_field);
    add(request, pmu, &attr, name);
    vec_last(&request->plan->events)->has_own_ldlat = has_ldlat;
    return NULL;
}

static struct error *add_watchpoint(const struct request *request)
{
    const struct watchpoint *watchpoint = &request->spec->watchpoint;
    struct perf_event_attr attr = {.type = PERF_TYPE_BREAKPOINT,
                                   .bp_type = watchpoint->accesses,
                                   .bp_addr = watchpoint->address,
                                   .bp_len = watchpoint->length};
    if (!attr.bp_len && attr.bp_type == HW_BREAKPOINT_X) {
        attr.bp_len = sizeof(long);
    } else if (!attr.bp_len) {
        for (attr.bp_len = HW_BREAKPOINT_LEN_4; attr.bp_addr % attr.bp_len;)
            attr.bp_len /= 2;
    }
    return add_with_terms(request, NULL, attr, request->spec->label);
}

static struct error *add_tracepoints(const struct request *request)
{
    const struct event_spec *spec = request->spec;
    SCOPED(tracepoints) found = {0};
    TRY(tracepoints_find(spec->name, spec->detail, &found));
    VEC_FOR(tracepoint, &found.all) {
        struct request own = *request;
        if (!spec->joins_group)
            own.group_start = request->plan->events.count;
        struct perf_event_attr attr = {.type = PERF_TYPE_TRACEPOINT, .config = tracepoint->id};
        TRY(add_with_terms(&own, NULL, attr, spec->has_own_label ? spec->label : tracepoint->name));
        struct planned_event *event = vec_last(&request->plan->events);
        event->tracepoint = string_copy(tracepoint->name);
        event->is_system_call = text_starts_with(tracepoint->name, "syscalls:");
    }
    if (found.all.count)
        return NULL;
    OWNED_MEMORY char *typed = string_format("%s:%s", spec->name, spec->detail);
    SCOPED(spelling) spelling = {.typed = typed};
    tracepoints_offer(&spelling);
    return event_typo(request->text, spec->position, &spelling, "a tracepoint");
}

/* On a hybrid, cycles/period=9/u becomes cpu_core/cycles,period=9/u. */
static char *label_on(const struct pmu *pmu, const struct event_spec *spec, const char *name)
{
    if (spec->has_own_label || !pmu_is_hybrid(pmu))
        return string_copy(spec->label);
    const char *suffix = spec->label + strlen(name);
    suffix += strspn(suffix, ":/ ");
    return string_format("%s/%s%c%s", pmu->name, name, strchr(suffix, '/') ? ',' : '/', suffix);
}

/* Each PMU that knows the name gets an event; others are asked only if no core does. */
static struct error *add_to_pmus(const struct request *request, const char *name, bool to_cores)
{
    const struct event_spec *spec = request->spec;
    VEC_FOR(pmu, &request->pmus->all) {
        struct perf_event_attr attr = {.type = pmu->type};
        if (pmu->is_core != to_cores ||
            !(encode_generic(pmu, name, &attr) || encode_name(pmu, name, &attr)))
            continue;
        OWNED_MEMORY char *label = label_on(pmu, spec, name);
        TRY(add_with_terms(request, pmu, attr, label));
    }
    return NULL;
}

/* The one that was named, or with no PMU any other; or NULL. */
static const struct source *source_for_l3_miss(const struct request *request)
{
    const struct source *named = request->options->source;
    if (!arch_of_host() || (named && named->is_hardware))
        return NULL;
    FOR_SOURCES(source) {
        if (source->l3_miss_stand_in &&
            (source == named || pmus_first_core(request->pmus)->is_absent))
            return source;
    }
    return NULL;
}

static struct error *add_l3_miss_stand_in(const struct request *request)
{
    const struct source *source = source_for_l3_miss(request);
    struct perf_event_attr attr = {0};
    if (!source || !generic_event_encode(source->l3_miss_stand_in, &attr))
        return NULL;
    if (request->options->skips_bursts)
        return error_usage("no PMU counts " EVENT_L3_MISS
                           " here, and the %s needs bursts to estimate it; leave out --no-bursts",
                           source->name);
    TRY(add_with_terms(request, NULL, attr, request->spec->label));
    vec_last(&request->plan->events)->is_l3_miss = true;
    plan_warn(
        request->plan,
        "no PMU counts " EVENT_L3_MISS
        " here, so the %s samples all accesses, and reports keep those estimated to go to RAM",
        source->name);
    return NULL;
}

/* Adds nothing if no event has the name. */
static struct error *add_named(const struct request *request, const char *name)
{
    size_t count = request->plan->events.count;
    struct perf_event_attr attr = {0};
    if (generic_event_encode(name, &attr) && attr.type == PERF_TYPE_SOFTWARE)
        return add_with_terms(request, NULL, attr, request->spec->label);
    TRY(add_to_pmus(request, name, true));
    if (request->plan->events.count == count)
        TRY(add_to_pmus(request, name, false));
    bool is_missing = request->plan->events.count == count;
    return is_missing && strcasecmp(name, EVENT_L3_MISS) == 0 ? add_l3_miss_stand_in(request)
                                                              : NULL;
}

/* For a name that other CPUs have. */
static struct error *refuse_foreign_name(const struct request *request,
                                         const struct spelling *spelling)
{
    const struct event_spec *spec = request->spec;
    const struct pmu *core = pmus_first_core(request->pmus);
    if (core->is_absent)
        return error_new("%s needs a PMU, and " NO_PMU_ADVICE, spec->label);
    if (vendor_event_exists(spec->name) && !vendor_has_list(core))
        return error_new("libpfm4 has no event names for this CPU; give %s by its codes, as "
                         "%s/event=0xNN,umask=0xNN/. " PORTABLE_ADVICE,
                         spec->name, core->name);
    return event_typo(request->text, spec->position, spelling,
                      "on this CPU (" PORTABLE_SOURCE_OPTION " works on any)");
}

static struct error *refuse_name(const struct request *request)
{
    const struct event_spec *spec = request->spec;
    if (strcasecmp(spec->name, EVENT_L3_MISS) == 0)
        return l3_miss_refusal(request->pmus);
    SCOPED(spelling) spelling = {.typed = spec->name};
    VEC_FOR(pmu, &request->pmus->all) {
        if (spec->has_slashes && !pmu->is_absent)
            spelling_offer(&spelling, pmu->name);
        offer_names(pmu, &spelling);
    }
    if (sources_know_name(spec->name) || vendor_event_exists(spec->name))
        return refuse_foreign_name(request, &spelling);
    return event_typo(request->text, spec->position, &spelling,
                      spec->has_slashes ? "a PMU or an event" : "an event");
}

/* After the colon stands a tracepoint, a unit mask as libpfm4 writes it, or a wrong modifier. */
static struct error *add_with_detail(const struct request *request)
{
    const struct event_spec *spec = request->spec;
    size_t count = request->plan->events.count;
    OWNED_MEMORY char *dotted = string_format("%s.%s", spec->name, spec->detail);
    TRY(add_named(request, dotted));
    if (request->plan->events.count > count)
        return NULL;
    OWNED(error) *error = add_tracepoints(request);
    if (!error)
        return NULL;
    TRY(add_named(request, spec->name));
    if (request->plan->events.count > count)
        return event_bad_modifier(request->text, spec->position + strlen(spec->name) + 1);
    bool is_hardware = strchr(spec->name, '.') || sources_know_name(spec->name);
    return is_hardware ? refuse_name(request) : TAKE(error);
}

static struct error *add_spec(const struct request *request)
{
    const struct event_spec *spec = request->spec;
    if (spec->watchpoint.accesses)
        return add_watchpoint(request);
    if (spec->detail)
        return add_with_detail(request);
    const struct pmu *pmu = spec->has_slashes ? pmus_find(request->pmus, spec->name) : NULL;
    if (pmu && !pmu->is_absent)
        return add_with_terms(request, pmu, (struct perf_event_attr){.type = pmu->type},
                              spec->label);
    size_t count = request->plan->events.count;
    TRY(add_named(request, spec->name));
    return request->plan->events.count > count ? NULL : refuse_name(request);
}

struct error *events_add(struct plan *plan, const struct pmus *pmus,
                         const struct record_options *options, const char *text)
{
    SCOPED(event_specs) specs = {0};
    TRY(event_specs_parse(text, &specs));
    struct request request = {.plan = plan, .pmus = pmus, .options = options, .text = text};
    VEC_FOR(spec, &specs.all) {
        request.spec = spec;
        if (!spec->joins_group)
            request.group_start = plan->events.count;
        TRY(add_spec(&request));
    }
    return NULL;
}
