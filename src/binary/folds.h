/* Finds the functions that identical code folding has left with one copy of their code.
 *
 * gcc and lld keep each one's symbol, or gcc a jump under it, and describe only one with its code.
 * gold keeps one symbol, and gives the code to each in DWARF. An alias is no fold: it has no
 * definition of its own. */
#pragma once

#include "base/table.h"
#include "binary/symbols.h"

#include <dwarfvars.h>

struct binary;

struct fold_member {
    const char *name;                          /* interned */
    const char *symbol;                        /* raw; NULL if the linker dropped it */
    const struct dwarfvars_function *function; /* NULL if DWARF has none */
    bool is_described;                         /* DWARF's scopes and variables are this one's */
};

struct fold {
    const char *name; /* all of theirs, as in "a|b"; interned */
    uint64_t entry;
    bool has_one_source;  /* they are instances of one template, so every line is right for all */
    bool has_mixed_lines; /* the line table has rows for several */
    VEC(struct fold_member) members;
};

/** A binary's cache. */
struct folds {
    struct table by_symbol;
    /* The rest is filled on first use. */
    bool is_indexed, can_linker_fold, does_linker_drop_symbols;
    VEC(struct thunk {
        uint64_t target;
        struct symbol *symbol;
    }) thunks;
};

struct folds folds_make(void);
void folds_clear(struct folds *folds);

/** NULL unless the code at the link-time address is that of several functions. */
const struct fold *binary_fold_at(struct binary *binary, uint64_t address);
/** The member that DWARF means by the function, which may be a declaration or NULL; or NULL. */
const struct fold_member *fold_member_for(const struct fold *fold,
                                          const struct dwarfvars_function *function);
