/* Puts the shim in front of a library's functions without exporting their names. Programs test weak
 * references to learn whether an allocator is there, and the loader binds those before the shim can
 * hide a name.
 *
 * No code is changed: only the library's dynamic symbols, for what is bound later, and the
 * addresses that the loader has filled in already. */
#pragma once

#include <link.h>
#include <stddef.h>

struct redirection {
    const char *name;
    void *wrapper;
    void **next; /* gets the library's function */
};

/** Passes over each name that the library lacks, or whose `next` is set. The library's own calls
 *  stay as they are. It is for the start, after objects_start() and before a second thread. */
void redirect_library(const struct link_map *library, const struct redirection *all, size_t count);
