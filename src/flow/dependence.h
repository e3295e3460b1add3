/* What an address in a loop has to wait for, judged by the values that it is computed from. */
#pragma once

#include "flow/steps.h"

/** Whether any value that the loop computes goes into this one. */
bool depends_on_loop(struct loop loop, uint32_t value);
/** Whether the address of a later iteration could be worked out now: it changes, but only with
 *  counters, arithmetic and arrays that are read in order. */
bool address_is_known_early(struct loop loop, uint32_t address);
/** Whether the address is in the current node of a list that the loop follows. A tree's node is
 *  not, and nor is that of a chain which was picked from a table. */
bool address_follows_list(struct loop loop, uint32_t address);
