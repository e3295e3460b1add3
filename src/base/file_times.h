/* When a file was made and changed, to set against the times of a recording. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/** Nanoseconds since the epoch; 0 where not known. */
struct file_times {
    uint64_t created, modified, changed; /* btime, mtime and ctime; only mtime can be set back */
    uint64_t granularity;                /* the true times may be this much later */
};

/** All zero if the descriptor is no regular file or directory. */
struct file_times file_times_of(int fd);
/** A time of the recording's clock, in this boot, as nanoseconds since the epoch. */
uint64_t wall_time_of(uint64_t recording_ns);
