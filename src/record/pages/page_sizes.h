/* Gives samples the size of their data's page.
 *
 * A sample is some tenths of a second old when it is written, and its memory may have been unmapped
 * and mapped again since. So it gets a size only if that was also seen in its mapping before it. */
#pragma once

#include "base/table.h"
#include "record/pages/page_probe.h"

struct page_sizes {
    struct page_probe probe;
    struct table ranges, witnesses;
};

struct page_sizes page_sizes_new(void);
void page_sizes_clear(struct page_sizes *sizes);

/** For a complete sample of a running process, whose mappings `space` has. Leaves the sample as it
 *  is where the size is not certain. */
void page_sizes_fill(struct page_sizes *sizes, const struct address_space *space,
                     struct sample *sample);
