/* Names the code at an address: its function, binary and source line. Each distinct instruction is
 * looked up once. */
#pragma once

#include "process/address_space.h"

/** Strings are interned, and NULL where they are not known. */
struct code_names {
    const char *symbol, *dso;
    const char *label;     /* for people: the symbol, else the best description; never NULL */
    struct binary *binary; /* NULL for code in no known binary */
    uint64_t address;      /* link-time, with a binary */
    uint64_t function_start;
    bool is_binary_missing;
    const struct fold *fold;          /* NULL if the code is that of one function */
    const struct fold_member *member; /* which of them runs it; NULL if that is not known */

    /* Private. */
    bool has_srcline, has_spinning;
    uint8_t spinning; /* an enum spinning */
    const char *srcline, *function_name;
};

struct code_resolver;

/** Borrows the names and the catalog. */
struct code_resolver *code_resolver_new(struct names *names, struct catalog *catalog);
void code_resolver_free(struct code_resolver *resolver);

/** Valid as long as the resolver. `time` tells apart JIT code; it is 0 if not known. */
struct code_names *code_resolver_find(struct code_resolver *resolver,
                                      const struct address_space *space, enum cpu_mode mode,
                                      uint64_t ip, uint64_t time) __attribute__((returns_nonnull));
/** Likewise for a link-time address. */
struct code_names *code_resolver_in_binary(struct code_resolver *resolver, struct binary *binary,
                                           uint64_t address) __attribute__((returns_nonnull));
/* Folded code has the names of all its functions. These give the names of the one that runs it, if
 * its caller tells; and any other code as it is. */

/** For the code of a frame of the stack. */
struct code_names *code_resolver_in_frame(struct code_resolver *resolver, struct code_names *code,
                                          const struct address_space *space,
                                          const struct call_stack *calls, size_t index)
    __attribute__((returns_nonnull));
struct code_names *code_resolver_called_by(struct code_resolver *resolver, struct code_names *code,
                                           const struct code_names *caller)
    __attribute__((returns_nonnull));

/** Whether the process's code can change its names while its mappings stay. */
bool code_resolver_has_jit(const struct code_resolver *resolver, const struct address_space *space);
/** As table_prefetch(). */
void code_resolver_prefetch(struct code_resolver *resolver, struct code_place place);
/** Whether DWARF's variables and inlined calls there are those of the function that runs it. */
static inline bool code_is_described(const struct code_names *code)
{
    return !code->fold || (code->member && code->member->is_described);
}
/** The innermost function that is known to run it, or NULL. */
const struct dwarfvars_function *code_function(const struct code_names *code);
/** The same for names and lines alone, as with binary_innermost_call(). */
const struct dwarfvars_function *code_innermost_call(const struct code_names *code);
/** Whether the line table's rows there are those of the function that runs it. */
bool code_has_own_lines(const struct code_names *code);
/** The innermost source line, or NULL. */
const char *code_srcline(struct code_names *code);
/** The name of the innermost function, inlined or not, or NULL. Its clones and parts share it. */
const char *code_function_name(struct code_names *code, struct names *names);
/** Interned, or NULL. A function reads the same whether it was inlined or not. */
const char *inlined_name(struct names *names, const struct dwarfvars_function *function);
/** Where an inlined function was called, as "file.c:27"; interned, or NULL. */
const char *line_of_call(struct names *names, const struct dwarfvars_function *function);
