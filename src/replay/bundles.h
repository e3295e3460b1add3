/* Adds up like samples, so that each is named only once.
 *
 * Samples are alike if they have the same event, thread, instruction and address, and agree in
 * the details that will be read. They have the same names until a mapping or task changes, or a
 * sample with registers is completed. */
#pragma once

#include "replay/packing.h"

struct bundles_size {
    size_t samples, bundles, bytes;
};

struct bundles;

struct bundles *bundles_new(const struct packing *packing);
void bundles_free(struct bundles *bundles);

void bundles_add(struct bundles *bundles, const struct packed_list *samples);
struct bundles_size bundles_size(const struct bundles *bundles);
/** By instruction: what naming one needs is then in the CPU's cache from the one before. */
void bundles_sort(struct bundles *bundles);
/** Passes on the bundles, which must have been sorted, and drops them. */
struct error *bundles_release(struct bundles *bundles, struct bundle_sink sink) MUST_CHECK;
