/* Works out what an event's samples mean. memprof's recordings store each event's source. In other
 * files it is guessed from the attr, and from the name only where the attr leaves it open. */
#pragma once

#include "source/source.h"

/** Fills in the derived members, and a name if there is none. Call it after any other changes. */
void evsel_classify(struct evsel *evsel);
