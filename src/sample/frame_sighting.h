/* Frames that the recorder saw on the stacks which other threads use. A sample has only its own
 * thread's frames. */
#pragma once

#include "base/vec.h"
#include "sample/sample.h"

/** One frame, standing at one pc. */
struct frame_sighting {
    uint64_t first_ns, last_ns;
    /* If not 0, only moments count at which the frame had called this OpenMP region's function. */
    uint64_t region;
    struct frame frame; /* as if interrupted: a caller's pc is within its call */
    uint32_t pid, tid;
    uint32_t watch;  /* numbers an unbroken time for which the thread was watched */
    bool is_blocked; /* the thread did not run at all from first to last */
};

/** Those of one recording, by their first time. Zero-initialised, it is empty. */
struct frame_sightings {
    VEC(struct frame_sighting) all;
};
