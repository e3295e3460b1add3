/* Some traces are a series of sampled operations, each whole in itself. Their packets can be read
 * with no code and no state, so the recorder reads them as they come. */
#pragma once

#include "sample/sample.h"

struct packets {
    struct cursor in;
    uint64_t end_offset; /* of the cursor's bytes, in their stream */
    uint64_t cpu_id;     /* of the core that wrote them; 0 if not known */
    /* Counts of what was passed over. */
    uint64_t bad_bytes, other_operations;
};

/** Finds the next load or store. It sets only the sample's ip, mode, access, weight, data source
 *  and physical address; `time` to the packets' ticks, or 0; and `tid` to the thread that they
 *  name, or NO_TASK. At the end it returns false, and the cursor holds the start of an unfinished
 *  record, if there is one. */
typedef bool (*packet_reader)(struct packets *packets, struct sample *sample);

/** For the kernel's flag PERF_AUX_FLAG_COLLISION. */
#define AUX_COLLISION_NOTE                                                                         \
    "the CPU skipped samples that fell due while it still followed an earlier one, so costs are "  \
    "too low; sample less often (-c)"
