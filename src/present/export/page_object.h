/* The JSON that the HTML page shows for one data object: heat maps, layouts, code and callers. */
#pragma once

#include "analyze/export/object_profile.h"

/** Appends a JSON object whose rows take at most `most_bytes`. Coarsens the heat maps to fit. */
void page_object_append(struct buffer *json, struct object_profile *profile, uint32_t id,
                        size_t most_bytes);
