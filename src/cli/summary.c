#include "cli/summary.h"

#include "present/report/report_output.h"
#include "replay/replay.h"

#include <unistd.h>

#define SUMMARY_OBJECTS 5

struct error *summary_print(const char *path)
{
    OWNED(names) *names = names_new();
    OWNED(report) *report = NULL;
    TRY(report_new(&(struct report_request){.wants_advice = true,
                                            .wants_objects = true,
                                            .top = SUMMARY_OBJECTS},
                   &report));
    SCOPED(replay_options) options = {0};
    vec_push(&options.paths, path);
    SCOPED(overview) overview = {0};
    TRY(replay_run(&options, names, report_sink(report), &overview));
    report_finish(report, &overview);
    /* The recorder has just printed them. */
    recording_notes_clear(&overview.notes);

    SCOPED(output) out = output_to(STDERR_FILENO);
    report_write(&out, report, &overview, NULL);
    return output_finish(&out);
}
