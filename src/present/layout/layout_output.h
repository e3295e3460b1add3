/* Prints layouts: in the manner of pahole in text, or as tables in the other forms. */
#pragma once

#include "analyze/layout/layout.h"
#include "present/output.h"

void layouts_write_text(struct output *out, const struct layouts *layouts,
                        const struct overview *overview);
/** One line that tells a type from others of its name. The caller frees it. */
char *layout_describe_candidate(const struct known_type *type);

void layouts_write_json(struct output *out, const struct layouts *layouts,
                        const struct overview *overview);
/** The members alone: as separated values, or with no separator as JSON Lines. */
void layouts_write_members(struct output *out, const struct layouts *layouts,
                           const struct overview *overview, const char *separator);
