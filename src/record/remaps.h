/* Finds the memory that mremap has moved or grown, of which the kernel writes no record. */
#pragma once

#include "process/machine.h"
#include "record/proc_maps.h"

/** Zero is a new one. */
struct remaps {
    /* The last look at a process. */
    struct proc_maps maps;
    uint32_t pid;
    uint64_t read_ns;

    uint64_t paid_off_ns; /* when the time spent on looks is back within its share */
};

void remaps_clear(struct remaps *remaps);

/** For a complete sample of a running thread. If its address fits no known mapping, looks in
 *  /proc, and makes the event that was missing; false if there is none. The event lasts until the
 *  next call. */
bool remaps_find(struct remaps *remaps, const struct thread *thread, const struct sample *sample,
                 struct record *record);
