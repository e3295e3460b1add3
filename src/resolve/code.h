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

    /* Private. */
    bool has_srcline, has_spinning;
    uint8_t spinning; /* an enum spinning */
    const char *srcline;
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
/** Whether the process's code can change its names while its mappings stay. */
bool code_resolver_has_jit(const struct code_resolver *resolver, const struct address_space *space);
/** As table_prefetch(). */
void code_resolver_prefetch(struct code_resolver *resolver, struct code_place place);
/** The innermost source line, or NULL. */
const char *code_srcline(struct code_names *code);
