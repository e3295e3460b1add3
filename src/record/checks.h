/* The checks of `memprof doctor`: what this user can record on this machine. Events are opened and
 * closed again, and nothing but memprof itself is sampled. */
#pragma once

#include "base/vec.h"
#include "source/source.h"

struct check {
    const char *name;
    bool works;
    char *detail; /* what it gives, or why it does not work */
    char *remedy; /* NULL if none is needed or known */
};

struct checks {
    const struct source *source; /* that `record` picks; NULL if it would fail */
    VEC(struct check) all;
};

void checks_run(struct checks *checks);
void checks_clear(struct checks *checks);
