/* Keeps a trace's time. TSC packets give it outright, MTC packets count the crystal's ticks from
 * there, and CYC packets the core's cycles between those. */
#pragma once

#include "arch/intel_pt.h"

#include <intel-pt.h>

struct timing {
    struct trace_clock_settings settings;
    struct trace_clock clock;
    uint64_t reference;

    uint64_t last_tsc;
    /* The crystal, from the TMA packet that ties it to a TSC packet. */
    uint64_t crystal_start; /* in ticks; 0 without such a packet */
    uint64_t crystal_elapsed;
    uint32_t crystal, crystal_mask; /* its latest count, and which of those bits are known */

    uint64_t cycles_start, cycles_elapsed; /* in ticks, and in cycles since then */
    bool follows_cycles;                   /* the last packet was a CYC */
};

/** Takes every packet but padding. `is_traced` says that the code which runs now is. */
void timing_take(struct timing *timing, const struct pt_packet *packet, bool is_traced);
/** Says that packets were lost. */
void timing_interrupt(struct timing *timing);
