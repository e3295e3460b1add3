/* Works out what an event's samples mean. memprof's recordings store each event's source. In other
 * files it is guessed from the attr, and from the name only where the attr leaves it open. */
#pragma once

#include "source/source.h"

/** Fills in the derived members, and a name if there is none. Call it after any other changes. */
void evsel_classify(struct evsel *evsel);
/** Whether its name is the one that evsel_classify() makes up from the attr. */
bool evsel_has_default_name(const struct evsel *evsel);
/** On the CPU that the event was recorded on. */
bool watchpoints_trap_before_access(const struct evsel *evsel);
