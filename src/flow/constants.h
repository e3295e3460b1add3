/* Puts together the numbers and addresses that take several instructions to build. */
#pragma once

#include "flow/dataflow.h"

/** Turns each value that is computed from constants and addresses in the image alone into a
 *  constant or such an address. No value changes its number. */
void constants_fold(struct dataflow *flow);
