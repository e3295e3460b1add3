/* Page faults. The kernel gives the address, and the registers from before the access. */
#include "source/source.h"

static bool matches(const struct evsel *evsel)
{
    return !evsel_only_counts(evsel) && (evsel_is_software(evsel, PERF_COUNT_SW_PAGE_FAULTS) ||
                                         evsel_is_software(evsel, PERF_COUNT_SW_PAGE_FAULTS_MIN) ||
                                         evsel_is_software(evsel, PERF_COUNT_SW_PAGE_FAULTS_MAJ));
}

static struct error *default_events(const struct source_request *request, struct buffer *out)
{
    (void)request;
    buffer_puts(out, "page-faults");
    return NULL;
}

const struct source source_faults = {
    .name = "faults",
    .registers = REGISTERS_BEFORE,
    .samples_first_touches = true,
    .matches = matches,

    .sample_type = PERF_SAMPLE_ADDR,
    .default_events = default_events,

    .address_origin = "from the kernel",
    .event_noun = "page fault",
    .cost_meaning = "Cost is page faults.",
};
