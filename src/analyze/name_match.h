/* Matches the short names that people type, such as `find`, to full names of types and
 * functions. */
#pragma once

#include <stdbool.h>

/** The name without `struct`, `class` or `union` before it. */
const char *name_without_keyword(const char *name);
/** Whether `typed` is the name, perhaps without its outer scopes, its template arguments, its
 *  parameters or a compiler's suffix: `find` for `ns::Tree<int>::find(int) const`. */
bool name_abbreviates(const char *typed, const char *name);
