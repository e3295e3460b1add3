#include "record/checks.h"

#include "base/file.h"
#include "binary/kallsyms.h"
#include "binary/running_kernel.h"
#include "record/calibration/landing.h"
#include "record/events/fallback.h"
#include "record/events/plan_text.h"
#include "record/evlist.h"
#include "record/installed.h"
#include "record/refusal.h"
#include "record/source_probe.h"
#include "sample/heap_protocol.h"

#include <errno.h>
#include <inttypes.h>
#include <linux/hw_breakpoint.h>
#include <sched.h>
#include <unistd.h>

void checks_clear(struct checks *checks)
{
    VEC_FOR(check, &checks->all) {
        free(check->detail);
        free(check->remedy);
    }
    vec_clear(&checks->all);
}

/* Takes over the failure, whose message is a cause and, after a semicolon, its remedy. */
static void add(struct checks *checks, const char *name, struct error *failure,
                struct buffer *detail)
{
    OWNED(error) *error = failure;
    struct check check = {name, !error, string_copy(error ? error->message : buffer_text(detail)),
                          NULL};
    char *semicolon = error ? strstr(check.detail, "; ") : NULL;
    if (semicolon) {
        check.remedy = string_copy(semicolon + 2);
        *semicolon = 0;
    }
    vec_push(&checks->all, check);
    detail->size = 0;
}

/* The events wait for an exec that never comes. */
static struct error *open_and_close(struct plan *plan)
{
    OWNED(evlist) *evlist = NULL;
    return evlist_open(plan, &(struct targets){0}, getpid(), &evlist);
}

static struct error *try_options(const struct record_options *options, struct buffer *detail)
{
    SCOPED(plan) plan = {0};
    TRY(plan_make(options, source_probe, &plan));
    TRY(open_and_close(&plan));
    if (options->source && options->source->is_hardware)
        TRY(source_probe(options->source, options->operations));
    SCOPED(buffer) description = {0};
    plan_describe(&plan, &description);
    const char *text = buffer_text(&description), *after_source = strstr(text, ": ");
    buffer_puts(detail, plan.source && after_source ? after_source + 2 : text);
    VEC_FOR(note, &plan.notes)
        buffer_printf(detail, "; %s", note->text);
    return NULL;
}

static struct error *try_l3_misses(struct buffer *detail)
{
    const char *event = EVENT_L3_MISS;
    return try_options(&(struct record_options){.events = {&event, 1, 1}}, detail);
}

static struct error *try_default_buffers(const struct source **source, struct buffer *detail)
{
    SCOPED(plan) plan = {0};
    TRY(plan_make(&(struct record_options){0}, source_probe, &plan));
    uint64_t wanted = plan.ring_bytes, cpus = vec_last(&plan.events)->cpus.numbers.count;
    TRY(open_and_close(&plan));
    *source = plan.source;
    if (plan.ring_bytes == wanted) {
        buffer_printf(detail, "%" PRIu64 " KB for each CPU", wanted >> 10);
        return NULL;
    }
    struct permissions permissions = permissions_of_self();
    /* Twice the samples' rings has room for the mappings' too. */
    return error_new("only %" PRIu64 " of %" PRIu64 " KB for each CPU can be locked, so a burst "
                     "may lose samples; run `%s%" PRIu64 "`",
                     plan.ring_bytes >> 10, wanted >> 10, permissions_memlock_command(&permissions),
                     2 * wanted * cpus);
}

/* The errno of a refusal, or 0. */
static int try_software_event(int task, bool includes_kernel)
{
    struct perf_event_attr attr = {.type = PERF_TYPE_SOFTWARE,
                                   .size = sizeof attr,
                                   .config = PERF_COUNT_SW_PAGE_FAULTS,
                                   .disabled = 1,
                                   .exclude_kernel = !includes_kernel};
    OWNED_FD int fd = event_open(&attr, task, MAX(sched_getcpu(), 0), -1);
    return fd < 0 ? errno : 0;
}

static struct error *try_kernel_code(struct buffer *detail)
{
    struct permissions permissions = permissions_of_self();
    int cause = try_software_event(THIS_TASK, true);
    buffer_puts(detail, "hardware sources and -K sample the kernel's code");
    if (cause == EACCES && permissions.paranoid > 1)
        return error_new("kernel.perf_event_paranoid is %ld, which lets only root sample the "
                         "kernel; run `sudo sysctl kernel.perf_event_paranoid=1`%s",
                         permissions.paranoid, permissions_sysctl_place(&permissions));
    return cause ? refusal_to_open("the kernel", cause, &permissions) : NULL;
}

static struct error *try_whole_cpus(struct buffer *detail)
{
    struct permissions permissions = permissions_of_self();
    int cause = try_software_event(EVERY_TASK, false);
    buffer_puts(detail, "-a and -C sample every process");
    TRY(refusal_of_whole_cpus(cause, &permissions));
    return cause ? refusal_to_open("whole CPUs", cause, &permissions) : NULL;
}

static struct error *try_kernel_symbols(struct buffer *detail)
{
    SCOPED(kallsyms) kallsyms = {0};
    if (!file_read_all(RUNNING_KALLSYMS, &kallsyms.text))
        return error_new("there is no " RUNNING_KALLSYMS " to read; report with --vmlinux FILE");
    kallsyms_parse(&kallsyms);
    if (!kallsyms.entries.count)
        return error_new("the kernel hides its addresses; run `sudo sysctl kernel.kptr_restrict=0 "
                         "kernel.perf_event_paranoid=1`");
    buffer_puts(detail, kallsyms_address(&kallsyms, "init_task")
                            ? "functions and globals"
                            : "functions; its globals need --vmlinux FILE");
    return NULL;
}

static struct error *try_heap_shim(struct buffer *detail)
{
    OWNED_MEMORY char *shim = NULL;
    OWNED(error) *error = installed_file_find(HEAP_SHIM_NAME, &shim);
    if (error)
        return error_new("%s; copy it there from memprof's build", error->message);
    buffer_printf(detail, "tracked by %s", shim);
    return NULL;
}

static struct error *try_store(struct buffer *detail)
{
    static const char remedy[] = "run `export XDG_CACHE_HOME=DIR` with a writable directory";
    OWNED(store) *store = store_new();
    const char *directory = store_directory(store);
    if (!directory)
        return error_new("neither XDG_CACHE_HOME nor HOME is set; %s", remedy);
    if (!directory_create(directory) || access(directory, W_OK) < 0)
        return error_new("cannot keep binaries in %s (%s); %s", directory, strerror(errno), remedy);
    buffer_printf(detail, "binaries are kept in %s", directory);
    return NULL;
}

/* A hypervisor may give its guests no debug registers. */
static struct error *try_breakpoints(struct buffer *detail)
{
    struct perf_event_attr attr = {.type = PERF_TYPE_BREAKPOINT,
                                   .size = sizeof attr,
                                   .bp_type = HW_BREAKPOINT_X,
                                   .bp_addr = (uintptr_t)try_breakpoints,
                                   .bp_len = sizeof(long),
                                   .disabled = 1,
                                   .exclude_kernel = 1,
                                   .exclude_hv = 1};
    OWNED_FD int fd = event_open(&attr, THIS_TASK, -1, -1);
    if (fd < 0)
        return error_new("cannot set a hardware breakpoint (%s), so no latency or pattern is "
                         "measured and no sharing is confirmed",
                         strerror(errno));
    buffer_puts(detail, "hardware breakpoints measure latencies and patterns");
    return NULL;
}

static struct error *try_landing(struct buffer *detail)
{
    struct landing landing = landing_find();
    if (!landing.is_known)
        return error_new("cannot tell where a timer's samples land, so memprof does not look back");
    if (landing.skid < 0)
        buffer_puts(detail, "a timer's samples land on the access that stalled, before it is made");
    else if (landing.skid)
        buffer_printf(
            detail,
            "a timer's samples land up to %d instruction%s late; memprof looks back for the access",
            landing.skid, landing.skid == 1 ? "" : "s");
    else
        buffer_puts(detail, "a timer's samples land just after the access that stalled");
    return NULL;
}

void checks_run(struct checks *checks)
{
    static const struct {
        const char *name;
        struct error *(*run)(struct buffer *detail);
    } others[] = {{EVENT_L3_MISS, try_l3_misses},   {"kernel", try_kernel_code},
                  {"kallsyms", try_kernel_symbols}, {"all-cpus", try_whole_cpus},
                  {"heap", try_heap_shim},          {"store", try_store},
                  {"bursts", try_breakpoints},      {"landing", try_landing}};
    SCOPED(buffer) detail = {0};
    FOR_SOURCES(source)
        add(checks, source->name, try_options(&(struct record_options){.source = source}, &detail),
            &detail);
    for (size_t i = 0; i < COUNT_OF(others); i++)
        add(checks, others[i].name, others[i].run(&detail), &detail);
    add(checks, "buffers", try_default_buffers(&checks->source, &detail), &detail);
}
