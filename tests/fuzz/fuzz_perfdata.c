/* Any bytes as a recording, through to every field of its samples and the default report. */
#include "base/file.h"
#include "fuzz.h"
#include "present/report/report_output.h"
#include "replay/replay.h"

#include <sys/mman.h>
#include <unistd.h>

/* A few compressed bytes can hold millions of samples, and the later ones show nothing new. */
#define MAX_SAMPLES 5000

struct run {
    struct sample_sink report;
    size_t samples;
};

static struct error *take_sample(void *context, struct resolved_sample *resolved)
{
    struct run *run = context;
    if (++run->samples > MAX_SAMPLES)
        return error_new("enough");
    for (size_t i = 0; field_at(i); i++)
        field_value(field_at(i), resolved, run->samples % 2);
    return run->report.accept(run->report.context, resolved);
}

static void take_write(void *context, struct resolved_sample *resolved,
                       const struct watched_write *write)
{
    struct run *run = context;
    for (size_t i = 0; field_at(i); i++)
        field_value(field_at(i), resolved, false);
    run->report.accept_write(run->report.context, resolved, write);
}

static struct error *report_on(const char *path)
{
    OWNED(names) *names = names_new();
    OWNED(report) *report = NULL;
    TRY(report_new(&(struct report_request){.form = FORM_TEXT}, &report));
    SCOPED(replay_options) options = {0};
    vec_push(&options.paths, path);
    SCOPED(overview) overview = {0};
    struct run run = {.report = report_sink(report)};
    struct sample_sink sink = {take_sample, &run, .accept_write = take_write};
    TRY(replay_run(&options, names, sink, &overview));
    report_finish(report, &overview);
    SCOPED(output) out = output_to(STDOUT_FILENO);
    report_write(&out, report, &overview, NULL);
    return NULL;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    OWNED_FD int fd = memfd_create("recording", MFD_CLOEXEC);
    if (fd < 0 || !file_write_all(fd, bytes, size))
        abort();
    OWNED_MEMORY char *path = string_format("/proc/self/fd/%d", fd);
    error_free(report_on(path));
    return 0;
}
