/* One name for a data object, where a view has no room for a column each. */
#pragma once

#include "base/buffer.h"

/** Appends `scores @ pvector.h:30`, or with no holder `pvector.h:30 from pr.cc:35`, or just the
 *  data's name. The holder and the allocation's caller may be NULL. */
static inline void object_label_append(struct buffer *text, const char *data, const char *holder,
                                       const char *alloc_caller)
{
    if (holder)
        buffer_printf(text, "%s @ ", holder);
    buffer_puts(text, data);
    if (!holder && alloc_caller)
        buffer_printf(text, " from %s", alloc_caller);
}
