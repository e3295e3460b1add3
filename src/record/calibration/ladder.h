/* Measures this machine's latency against the size of the data. */
#pragma once

#include "perfdata/recording.h"

/** Gives the recording a ladder, if it has estimates to judge by one. Unless one is kept, this
 * takes about a tenth of a second and empties the caches, so sampling must have ended. Nothing is
 * written to the cache folder unless `may_keep`. */
void ladder_add(struct recording *recording, bool may_keep);
