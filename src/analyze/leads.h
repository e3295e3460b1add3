/* What is most worth a closer look after a report: threads that share lines, a struct, or a
 * function. It is a quick guess, which the command that it leads to then checks. */
#pragma once

#include "analyze/overview.h"
#include "resolve/naming.h"

enum lead_kind {
    LEAD_NONE,
    LEAD_SHARING,
    LEAD_TYPE,
    LEAD_FUNCTION,
};

struct lead {
    enum lead_kind kind;
    const char *name;  /* interned, of the type or function */
    bool is_ambiguous; /* other types with samples have that name */
};

struct leads;

/** Without `looks_at_types`, no DWARF is read for it. */
struct leads *leads_new(bool looks_at_types);
void leads_free(struct leads *leads);

void leads_add(struct leads *leads, struct naming *naming);
void leads_end_recording(struct leads *leads);
struct lead leads_best(const struct leads *leads, const struct overview *overview);
