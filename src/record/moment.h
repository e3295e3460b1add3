/* Ties the CPU's counter, which stamps heap events and packets, to the recording's clock. */
#pragma once

#include <stdint.h>

/** One moment on both clocks. Between two of them, the clocks are taken to run evenly. */
struct moment {
    uint64_t ns, ticks;
};

struct moment moment_now(void);
/** The time at which the counter had these ticks, best between the two moments. 0 if the counter
 *  stands still, or if the ticks are far from any time. */
uint64_t moment_time_of(struct moment earlier, struct moment later, uint64_t ticks);
