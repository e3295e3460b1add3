/* Recognises a pointer chase: a loop in which a load's value gives its next address. */
#pragma once

#include "flow/dataflow.h"

/** `link` is a phi or a load that the address of `load` is computed from. Whether the next address
 *  of the chase is computed in the same way from the value of `load`. */
bool chase_has_link(const struct dataflow *flow, uint32_t load, uint32_t link);
