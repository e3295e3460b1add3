/* Looks symbols up in the loader's list of objects. Unlike dlsym, this allocates nothing, takes no
 * lock, leaves dlerror() alone, and needs no library that an old glibc keeps apart. It is for the
 * start, before a second thread can unload an object. */
#pragma once

#include <link.h>
#include <stdbool.h>

/** The program, with its libraries after it in the order of their search. */
const struct link_map *symbols_first_object(void);
const struct link_map *symbols_own_object(void);

/** The first definition in the objects before the shim, or in those after it; or NULL. */
void *symbol_before_shim(const char *name);
void *symbol_after_shim(const char *name);
/** Takes out of the shim's exports each name that nothing after it defines, but memprof's own.
 *  Otherwise a library that is loaded later would get the shim's in place of its own, as of
 * operator new. */
void symbols_hide_unmatched(void);
