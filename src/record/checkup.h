/* What this user can record on this machine, found by trying. Nothing is sampled. */
#pragma once

#include "base/vec.h"
#include "source/source.h"

struct finding {
    const char *name;
    bool works;
    char *detail; /* what it gives, or why it does not work */
    char *remedy; /* NULL if none is needed or known */
};

struct checkup {
    const struct source *source; /* that `record` picks; NULL if it would fail */
    VEC(struct finding) findings;
};

void checkup_run(struct checkup *checkup);
void checkup_clear(struct checkup *checkup);
