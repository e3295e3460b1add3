/* Writes the self-contained HTML page. Its markup, style and scripts are in
 * present/export/page/. */
#pragma once

#include "analyze/sharing/sharing.h"
#include "base/destination.h"
#include "present/export/page_source.h"
#include "present/output.h"

extern const struct file_kind page_kind;

/** What a page is made from, all finished and borrowed. */
struct page {
    const struct overview *overview;
    struct object_profile *profile;
    const struct sharing *sharing;
    struct page_source *source;
    struct buffer *warnings; /* those of reading, a line each */
};

/** Stays under 5 MB, however much there is: each table keeps its costliest rows. */
void page_write(struct output *out, const struct page *page);
