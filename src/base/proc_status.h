/* What /proc says of a running process. */
#pragma once

#include <stdint.h>

/** When it was forked, in nanoseconds since the epoch, rounded down; 0 if there is none. */
uint64_t process_start_time(uint32_t pid);
/** The pid that it sees as its own, in its pid namespace. `pid` itself if it has ended. */
uint32_t process_own_pid(uint32_t pid);
