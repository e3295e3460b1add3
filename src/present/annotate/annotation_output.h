/* Prints annotated functions: a listing in text, or a table in the other forms. */
#pragma once

#include "analyze/annotate/annotation.h"
#include "analyze/cell.h"
#include "present/output.h"

struct annotation_style {
    const char *source_directory; /* or NULL */
    bool shows_all;               /* instructions; if not, long functions show those near samples */
};

void annotation_write_text(struct output *out, const struct annotation *annotation,
                           const struct overview *overview, const struct annotation_style *style);
/** Any form but text. `separator` is for FORM_SEPARATED. */
void annotation_write_table(struct output *out, const struct annotation *annotation,
                            const struct overview *overview, enum output_form form,
                            const char *separator);
