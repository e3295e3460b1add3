/* Symbols sorted by address. An address past a symbol's size has no symbol. Of several names for
 * the same bytes, one is found. */
#pragma once

#include "base/names.h"
#include "base/vec.h"

#include <stdbool.h>

struct symbol {
    uint64_t start, size;
    const char *raw_name; /* borrowed */
    uint8_t binding;      /* STB_* */
    bool is_data;
    bool needs_module;     /* another Fortran module has a procedure of its name */
    uint64_t furthest_end; /* of this symbol and all before it */
    /* Filled by symbol_name(). */
    const char *name;
    const char *function;      /* that declares a static, where the raw name tells */
    const char *distinct_name; /* filled by symbol_distinct_name() */
    uint32_t namesakes_before; /* likewise */
};

struct symbol_list {
    VEC(struct symbol) all;
    VEC(uint64_t) starts;       /* of `all` again: a search among these misses the cache far less */
    VEC(struct symbol) aliases; /* the other names for the bytes of one in `all` */
    bool has_counted_namesakes;
};

/** Sorts the list and sets aliases aside. Call it after the last symbol is added. */
void symbol_list_finish(struct symbol_list *list);
void symbol_list_clear(struct symbol_list *list);
/** The innermost symbol that holds the address, or NULL. */
struct symbol *symbol_list_find(const struct symbol_list *list, uint64_t address);

/** The name as the programmer wrote it: demangled, without version or uniqueness suffix. */
const char *symbol_name(struct symbol *symbol, struct names *names);
/** What follows the scopes in a variable's name. */
const char *symbol_unqualified_name(const char *name);
/** As symbol_name(), but no other symbol of the list or of another owner shares the pointer. */
const char *symbol_distinct_name(struct symbol_list *list, struct symbol *symbol, const char *owner,
                                 struct names *names);
/** The length of a function's name without what marks a clone of it, as in "sum.isra.0". */
size_t symbol_length_without_clone(const char *name);
/** The length of a function's name without what marks a part of it that is entered by jumps, as in
 *  "sum.cold" and "sum.__part.3". */
size_t symbol_length_without_part(const char *name);
/** A C++, Rust or Fortran name in its source form, or NULL if it is none. The caller frees it. */
char *demangle(const char *name);
/** Cuts `name@VERSION` or `name@plt` to the name, which may itself begin with @. */
void symbol_drop_version(char *name);
