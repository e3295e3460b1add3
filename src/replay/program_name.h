/* Names the recorded program without its arguments, which may hold secrets. */
#pragma once

#include "base/names.h"
#include "perfdata/recording.h"
#include "sample/record.h"

/** Starts as zeros. */
struct program_name {
    uint32_t pid;         /* of the first process to exec */
    const char *launched; /* interned */
};

/** Takes each COMM record, in time order. */
void program_name_follow(struct program_name *name, const struct recording *recording,
                         const struct record *record, struct names *names);
/** The command's first word or, where that launched a later one as env and perf do, the name that
 *  the kernel gave to that process. Interned; NULL if the recording does not say. */
const char *program_name_get(const struct program_name *name, const struct recording *recording,
                             struct names *names);
