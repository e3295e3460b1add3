/* Folded stacks, as flamegraph.pl and speedscope read them: `comm;outer;inner;data cost`. */
#pragma once

#include "analyze/export/stack_profile.h"
#include "base/destination.h"
#include "present/output.h"

extern const struct file_kind folded_kind;

/** Where several events have samples, each line starts with its event, and a warning says so. */
void folded_write(struct output *out, const struct stack_profile *profile,
                  const struct overview *overview);
