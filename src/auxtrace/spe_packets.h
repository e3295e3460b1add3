/* The packets of Arm's Statistical Profiling Extension. A record of several describes one
 * operation. `cpu_id` is the core's MIDR. */
#pragma once

#include "auxtrace/packets.h"

/** A packet_reader. After bad bytes it goes on at the next whole record. */
bool spe_next_access(struct packets *packets, struct sample *sample);
