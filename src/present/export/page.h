/* Writes the self-contained HTML page. Its markup, style and scripts are in
 * present/export/page/. */
#pragma once

#include "analyze/export/object_profile.h"
#include "analyze/sharing/sharing.h"
#include "base/destination.h"
#include "present/output.h"

extern const struct file_kind page_kind;

/** Stays under 5 MB, however much there is: each table keeps its costliest rows. */
void page_write(struct output *out, struct object_profile *profile, const struct sharing *sharing,
                const struct overview *overview);
