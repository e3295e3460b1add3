/* The few lines of source that the HTML page quotes. */
#pragma once

#include "analyze/export/object_profile.h"

struct page_source {
    struct table lines;
    size_t quoted; /* distinct lines that page_source_quote() has given */
};

/** Zero-initialised, it quotes nothing. This reads the costliest of the user's own lines, looking
 *  under `directory` first if that is not NULL. */
void page_source_read(struct page_source *source, const struct object_profile *profile,
                      const struct overview *overview, const char *directory);
void page_source_clear(struct page_source *source);

/** Borrowed. Both are NULL unless the use's line is one of those. */
struct quote {
    const char *text;
    const char *fault; /* why there is none: "missing", or "changed" since the recording */
};

struct quote page_source_quote(struct page_source *source, const struct object_use *use);
