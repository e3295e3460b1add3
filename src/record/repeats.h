/* A thread that starts while memprof attaches may both inherit an event and have it opened, and
 * then takes every sample twice. The two differ in their ids, and the first id seen wins. */
#pragma once

#include "base/table.h"
#include "sample/evsel.h"

struct repeats {
    struct table streams, births;
};

struct repeats repeats_make(void);
void repeats_clear(struct repeats *repeats);

/** Says that a thread id has a new owner. */
void repeats_note_birth(struct repeats *repeats, uint32_t tid);
/** `id` is the kernel's for the event that took the sample. */
bool repeats_include(struct repeats *repeats, const struct sample *sample, uint64_t id);
