/* The dataflow leaves a stack slot in memory if a pointer may reach it, which in unoptimised code
 * goes for every variable beside an array. This guesses what loads from such slots give. It suits
 * questions about types, but not about values: a store through a pointer is not seen. */
#pragma once

#include "flow/dataflow.h"

/** By value: for a word that is loaded from a slot with just one store, the value stored; else
 *  NO_VALUE. The caller frees it. */
uint32_t *slot_sources_find(const struct dataflow *flow);
