/* Tries a hardware source on accesses of the recorder's own. An event may open and sample, and
 * still give no addresses, as IBS does before Linux 6.1 and PEBS in a KVM guest. */
#pragma once

#include "source/source.h"

/** Fails unless one of the source's default events gives a known address, within 50 ms of CPU
 *  time. Call it before other threads start. */
struct error *source_probe(const struct source *source, enum access_op operations) MUST_CHECK;
