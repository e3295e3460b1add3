/* What a sample tells about the things that it names. */
#pragma once

#include "analyze/diff/renames.h"
#include "resolve/naming.h"

/** Its binaries, and its variable or allocation site. */
void sightings_add(struct renames *renames, enum side side, struct naming *naming);
void sightings_add_source_line(struct renames *renames, enum side side, struct naming *naming);
