/* A sysfs tree with one PMU of each kind that memprof knows, as no real machine has. */
#pragma once

#include "base/file.h"
#include "base/vec.h"

#include <fcntl.h>
#include <libgen.h>
#include <string.h>

#define FAKE_PMU(path) "bus/event_source/devices/" path

/** Writes the tree and points SYSFS_PATH at it. */
static inline bool fake_sysfs_install(const char *root)
{
    static const char *const files[][2] = {
        {FAKE_PMU("cpu_core/type"), "4"},
        {FAKE_PMU("cpu_core/cpus"), "0-3"},
        {FAKE_PMU("cpu_core/caps/pmu_name"), "alderlake_hybrid"},
        {FAKE_PMU("cpu_core/format/event"), "config:0-7"},
        {FAKE_PMU("cpu_core/format/umask"), "config:8-15,40-47"},
        {FAKE_PMU("cpu_core/format/ldlat"), "config1:0-15"},
        {FAKE_PMU("cpu_core/events/mem-loads"), "event=0xcd,umask=0x1,ldlat=3"},
        {FAKE_PMU("cpu_core/events/mem-loads-aux"), "event=0x03,umask=0x82"},
        {FAKE_PMU("cpu_core/events/mem-stores"), "event=0xcd,umask=0x2"},
        {FAKE_PMU("cpu_atom/type"), "10"},
        {FAKE_PMU("cpu_atom/cpus"), "4-7"},
        {FAKE_PMU("cpu_atom/format/event"), "config:0-7"},
        {FAKE_PMU("cpu_atom/format/umask"), "config:8-15"},
        {FAKE_PMU("ibs_op/type"), "11"},
        {FAKE_PMU("ibs_op/format/l3missonly"), "config:16"},
        {"kernel/tracing/events/syscalls/sys_enter_brk/id", "31"},
        {"kernel/tracing/events/sched/sched_switch/id", "7"},
    };
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        OWNED_MEMORY char *path = string_format("%s/%s", root, files[i][0]);
        OWNED_MEMORY char *folder = string_copy(path);
        if (!directory_create(dirname(folder)))
            return false;
        OWNED_FD int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
        if (!file_write_all(fd, files[i][1], strlen(files[i][1])))
            return false;
    }
    return setenv("SYSFS_PATH", root, 1) == 0;
}
