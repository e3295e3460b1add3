/* Adds up a layout's samples by offset, and at the end assigns those sums to the type's members. */
#pragma once

#include "analyze/layout/layout.h"

/** An empty layout->heat_by_place. */
struct table layout_heat_by_place_make(void);
/** `counted_in` is the type inside this one that the sample counts for, or NULL. */
void layout_add_heat(struct layout *layout, const struct resolved_sample *resolved,
                     const struct type_place *place, const struct known_type *counted_in);
/** Call it once, when the users are known. */
void layout_make_rows(struct layout *layout);
