/* The events that the kernel names alike on every CPU: software, hardware and cache events. */
#pragma once

#include "base/spelling.h"
#include "sample/perf_abi.h"

#include <stdbool.h>

/** Sets the attr's type and config; false if the name is none of them. */
bool generic_event_encode(const char *name, struct perf_event_attr *attr);
void generic_events_offer(struct spelling *spelling);
