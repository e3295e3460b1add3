/* Feeds two analyses from one replay, as a pipe can be read only once. */
#pragma once

#include "resolve/naming.h"

struct sink_pair {
    struct naming_sink first, second;
};

/** Borrows the pair. */
struct naming_sink sink_pair_sink(struct sink_pair *pair);
