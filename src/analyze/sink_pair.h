/* Feeds two analyses from one replay, as a pipe can be read only once. */
#pragma once

#include "resolve/resolved_sample.h"

struct sink_pair {
    struct sample_sink first, second;
};

/** Borrows the pair. */
struct sample_sink sink_pair_sink(struct sink_pair *pair);
