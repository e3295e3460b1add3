#include "record/events/tracepoints.h"

#include "base/file.h"
#include "base/text.h"
#include "source/pmu.h"

#include <errno.h>
#include <glob.h>
#include <unistd.h>

/* Older systems mount it only inside debugfs. */
static char *events_folder(void)
{
    OWNED_MEMORY char *usual = string_format("%s/kernel/tracing/events", sysfs_root());
    if (access(usual, F_OK) == 0 || errno == EACCES)
        return TAKE(usual);
    return string_format("%s/kernel/debug/tracing/events", sysfs_root());
}

struct error *tracepoints_find(const char *subsystem, const char *event, struct tracepoints *found)
{
    OWNED_MEMORY char *folder = events_folder();
    if (access(folder, R_OK | X_OK) < 0)
        return errno == EACCES
                   ? error_new("tracepoints are listed in %s, which only root may read; use sudo",
                               folder)
                   : error_new("tracepoints need tracefs; run `sudo mount -t tracefs nodev "
                               "%s/kernel/tracing`",
                               sysfs_root());
    OWNED_MEMORY char *pattern = string_format("%s/%s/%s/id", folder, subsystem, event);
    __attribute__((cleanup(globfree))) glob_t paths = {0};
    glob(pattern, 0, NULL, &paths);
    for (size_t i = 0; i < paths.gl_pathc; i++) {
        long id = file_number(paths.gl_pathv[i], -1);
        if (id < 0)
            return error_errno("cannot read %s", paths.gl_pathv[i]);
        char *rest = paths.gl_pathv[i] + strlen(folder) + 1;
        const char *own_subsystem = strsep(&rest, "/"), *own_event = strsep(&rest, "/");
        vec_push(&found->all, (struct tracepoint){string_format("%s:%s", own_subsystem, own_event),
                                                  (uint64_t)id});
    }
    return NULL;
}

void tracepoints_clear(struct tracepoints *tracepoints)
{
    VEC_FOR(tracepoint, &tracepoints->all)
        free(tracepoint->name);
    vec_clear(&tracepoints->all);
}

void tracepoints_read_formats(const struct plan *plan, struct tracing_data *out)
{
    OWNED_VEC VEC(const char *) names = {0};
    VEC_FOR(event, &plan->events) {
        if (event->tracepoint && event->attr.sample_type & PERF_SAMPLE_RAW)
            vec_push(&names, event->tracepoint);
    }
    OWNED_MEMORY char *folder = names.count ? events_folder() : NULL;
    tracing_data_read(out, folder, names.items, names.count);
}

void tracepoints_offer(struct spelling *spelling)
{
    SCOPED(tracepoints) every = {0};
    error_free(tracepoints_find("*", "*", &every));
    VEC_FOR(tracepoint, &every.all)
        spelling_offer(spelling, tracepoint->name);
}
