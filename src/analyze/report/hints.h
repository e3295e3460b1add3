/* What is most worth a closer look after a report: threads that share lines, a struct, or a
 * function. It is a quick guess, which the command that it leads to then checks. */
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
void hints_end_recording(struct hints *hints);
struct hint hints_best(const struct hints *hints, const struct overview *overview);
