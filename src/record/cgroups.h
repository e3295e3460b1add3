/* Makes CGROUP records for the groups that existed before the recording began. The kernel reports
 * only new ones. A group's record is passed on before its first sample, so the others stay out. */
#pragma once

#include "base/table.h"
#include "sample/record.h"

struct cgroups {
    struct table unreported;
};

/** With `is_wanted`, walks the hierarchy that perf events use. Call it after the sideband events
 *  are opened. */
struct cgroups cgroups_read(bool is_wanted);
void cgroups_clear(struct cgroups *cgroups);

struct error *cgroups_synthesize_before(struct cgroups *cgroups, const struct record *record,
                                        struct record_sink sink) MUST_CHECK;
