/* Gathers a layout's heat by place, and then spreads it over the type's slots. */
#pragma once

#include "analyze/layout/layout.h"

/** An empty layout->spots. */
struct table layout_spots_make(void);
void layout_add_heat(struct layout *layout, const struct resolved_sample *resolved,
                     const struct type_place *place);
/** Call it once, when the users are known. */
void layout_make_rows(struct layout *layout);
