/* Chooses the command that a text report suggests on its "Next:" line: `sharing` if threads seem to
 * contend for cache lines, else `layout` for a costly struct, else `annotate` for the costliest
 * function. */
#pragma once

#include "analyze/overview.h"
#include "resolve/resolved_sample.h"

enum hint_kind {
    HINT_NONE,
    HINT_SHARING,
    HINT_TYPE,
    HINT_FUNCTION,
};

struct hint {
    enum hint_kind kind;
    const char *name;  /* interned, of the type or function */
    bool is_ambiguous; /* other types with samples have that name */
};

struct hints;

/** Without `looks_at_types`, no DWARF is read for it. */
struct hints *hints_new(bool looks_at_types);
void hints_free(struct hints *hints);

void hints_add(struct hints *hints, struct resolved_sample *resolved);
/** Takes a watched write. */
void hints_add_write(struct hints *hints, const struct resolved_sample *resolved);
void hints_end_recording(struct hints *hints);
struct hint hints_best(const struct hints *hints, const struct overview *overview);
