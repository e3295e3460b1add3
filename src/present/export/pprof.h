/* A gzipped profile.proto, as pprof, Parca, Pyroscope and speedscope read it. The data is each
 * stack's leaf frame, and its fields are labels. Each event has sample types of its own. */
#pragma once

#include "analyze/export/stack_profile.h"
#include "base/destination.h"
#include "present/output.h"

extern const struct file_kind pprof_kind;

void pprof_write(struct output *out, const struct stack_profile *profile,
                 const struct overview *overview);
