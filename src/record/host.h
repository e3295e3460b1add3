/* The machine that memprof records on. */
#pragma once

#include "perfdata/recording.h"

struct cpu_list {
    VEC(unsigned) numbers;
};

void cpu_list_clear(struct cpu_list *cpus);
/** Appends a list such as "0-3,8"; false if the text is not one. */
bool cpu_list_parse(const char *text, struct cpu_list *cpus);

void host_online_cpus(struct cpu_list *cpus);
/** Fills in the recording's architecture, host name, kernel and CPUs. */
void host_describe(struct recording *recording);
/** The value on the first "key: value" line of a file in /proc, or NULL. The caller frees it. */
char *host_proc_field(const char *path, const char *key);
