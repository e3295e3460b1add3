/* The layouts that the page shows for an object. */
#pragma once

#include "analyze/export/object_layouts.h"
#include "base/buffer.h"

/** Appends the table `layouts`, as page_table_append() does. Call it once for an object. */
void page_layouts_append(struct buffer *json, struct layouts_of_object layouts, size_t most_bytes);
