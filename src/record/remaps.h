/* The kernel writes no MMAP record when mremap moves or grows a mapping. This finds such mappings
 * in /proc when a sample needs them. */
#pragma once

#include "process/machine.h"
#include "record/proc_maps.h"

/** Starts as zero. */
struct remaps {
    /* The maps that were read last. */
    struct proc_maps maps;
    uint32_t pid;
    uint64_t read_ns;

    uint64_t paid_off_ns; /* when the time spent reading maps is back within its share */
};

void remaps_clear(struct remaps *remaps);

/** For a complete sample of a running thread. If its address fits no known mapping, looks in
 *  /proc, and makes the missing MMAP record; false if there is none. The record lasts until the
 *  next call. */
bool remaps_find(struct remaps *remaps, const struct thread *thread, const struct sample *sample,
                 struct record *record);
