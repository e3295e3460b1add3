#include "record/tracepoints.h"

#include "base/file.h"
#include "base/text.h"
#include "record/pmu.h"

#include <errno.h>
#include <glob.h>
#include <unistd.h>

static struct error *find_events_folder(char **folder)
{
    static const char *const mounts[] = {"kernel/tracing", "kernel/debug/tracing"};
    for (size_t i = 0; i < COUNT_OF(mounts); i++) {
        OWNED_MEMORY char *path = string_format("%s/%s/events", sysfs_root(), mounts[i]);
        if (access(path, R_OK | X_OK) == 0) {
            *folder = TAKE(path);
            return NULL;
        }
        if (errno == EACCES)
            return error_new("tracepoints are listed in %s, which only root may read; use sudo",
                             path);
    }
    return error_new("tracepoints need tracefs; run `sudo mount -t tracefs nodev %s/%s`",
                     sysfs_root(), mounts[0]);
}

struct error *tracepoints_find(const char *subsystem, const char *event, struct tracepoints *found)
{
    OWNED_MEMORY char *folder = NULL;
    TRY(find_events_folder(&folder));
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

void tracepoints_offer(struct spelling *spelling)
{
    SCOPED(tracepoints) every = {0};
    error_free(tracepoints_find("*", "*", &every));
    VEC_FOR(tracepoint, &every.all)
        spelling_offer(spelling, tracepoint->name);
}
