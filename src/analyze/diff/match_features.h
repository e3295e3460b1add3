/* Collects from each sample the features by which renames.h matches binaries, variables, allocation
 * sites and source lines across two builds. */
#pragma once

#include "analyze/diff/renames.h"
#include "resolve/resolved_sample.h"

/** Its binaries, and its variable, or its allocation site and the caller of that. */
void match_features_add(struct renames *renames, enum side side, struct resolved_sample *resolved);
void match_features_add_source_line(struct renames *renames, enum side side,
                                    struct resolved_sample *resolved);
void match_features_add_user_line(struct renames *renames, enum side side,
                                  struct resolved_sample *resolved);
