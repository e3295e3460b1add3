/* What a recording says of the machine that it is made on, from uname, /proc and /sys. */
#pragma once

#include "base/cpu_list.h"
#include "perfdata/recording.h"

void host_online_cpus(struct cpu_list *cpus);
/** An empty recording of this machine's architecture, by which its events are classified. */
struct recording *host_recording_new(void);
/** Fills in the recording's host name, kernel and CPUs. */
void host_describe(struct recording *recording);
/** The value on the first "key: value" line of a file in /proc, or NULL. The caller frees it. */
char *host_proc_field(const char *path, const char *key);
