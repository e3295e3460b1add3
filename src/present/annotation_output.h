/* Annotated functions as text and as JSON. */
#pragma once

#include "analyze/annotation.h"
#include "present/output.h"

struct annotation_style {
    const char *source_directory; /* or NULL */
    bool shows_all;               /* instructions; if not, long functions show those near samples */
};

void annotation_write_text(struct output *out, const struct annotation *annotation,
                           const struct overview *overview, const struct annotation_style *style);
/** With `is_lines`, the rows alone. */
void annotation_write_json(struct output *out, const struct annotation *annotation,
                           const struct overview *overview, bool is_lines);
