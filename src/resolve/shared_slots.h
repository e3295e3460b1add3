/* Locals of different scopes can share a stack slot, and DWARF's ranges then say whose it is. But
 * where gcc merges the equal ends of two scopes' code (cross-jumping), it gives the result to
 * either scope. This finds such code by its control flow. */
#pragma once

#include "flow/code_cache.h"
#include "resolve/alternatives.h"

struct shared_slots;

/** Borrows all three. */
struct shared_slots *shared_slots_new(struct names *names, struct locals *locals,
                                      struct code_cache *code);
void shared_slots_free(struct shared_slots *slots);

/** The variables that a result of locals_find() may really be; NULL if it is certain. Valid until
 *  the next call. */
const struct alternatives *shared_slots_at(struct shared_slots *slots, const struct local *local);
/** Whether something else has taken the slot that DWARF still gives a Go variable. */
bool shared_slots_is_vacated(struct shared_slots *slots, const struct local *local);
