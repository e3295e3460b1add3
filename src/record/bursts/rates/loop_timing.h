/* Times the iterations of one loop. Each function gives them for a nanosecond in `per_ns`. */
#pragma once

#include "record/bursts/rates/rate.h"

/** Reads the induction variable three times; the loop runs untrapped in between, for at least
 *  `span_ns`. The longer that is, the less the traps matter, and the likelier the loop is to end.
 */
enum rate_outcome loop_time_by_progress(struct burst_target *target, struct loaded_loop loop,
                                        uint64_t span_ns, double *per_ns);
/** For a loop with no induction variable, whose iterations are slow enough to trap each. */
enum rate_outcome loop_time_by_intervals(struct burst_target *target, struct loaded_loop loop,
                                         double *per_ns);
