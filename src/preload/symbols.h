/* Looks symbols up in the loader's list of objects. Unlike dlsym, this allocates nothing, takes no
 * lock, leaves dlerror() alone, and needs no library that an old glibc keeps apart. It is for the
 * start, before a second thread can unload an object. */
#pragma once

#include <link.h>
#include <stdbool.h>
#include <stdint.h>

/** The program, with its libraries after it in the order of their search. */
const struct link_map *symbols_first_object(void);
const struct link_map *symbols_own_object(void);

/** An entry of an object's dynamic section, or 0. */
uint64_t symbols_dynamic_value(const struct link_map *object, ElfW(Sxword) tag);
void *symbols_dynamic_address(const struct link_map *object, ElfW(Sxword) tag);

/** The object's own definition of a plain function, or NULL. */
ElfW(Sym) * symbol_of_function(const struct link_map *object, const char *name);
/** The first definition in all objects, in those before the shim, or in those after it; or NULL. */
void *symbol_anywhere(const char *name);
void *symbol_before_shim(const char *name);
void *symbol_after_shim(const char *name);
/** Takes out of the shim's exports each name that nothing after it defines, but memprof's own.
 *  Otherwise a library that is loaded later would get the shim's in place of its own, as of
 * operator new. */
void symbols_hide_unmatched(void);
