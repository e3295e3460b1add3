/* What is at an address on the sampled thread's stack: a variable of one of its frames, a saved
 * register or a return address. */
#pragma once

#include "process/address_space.h"
#include "resolve/declaration.h"
#include "resolve/unresolved.h"

/** Strings are interned. */
struct local {
    const char *name;
    const char *distinct_name; /* as names_distinct() gives it */
    const char *function;      /* NULL if it is not known */
    struct declaration declaration;
    uint64_t offset;
    struct code_place code; /* where the frame of a variable stands */
};

struct locals;

/** Borrows the names. */
struct locals *locals_new(struct names *names);
void locals_free(struct locals *locals);

/** Fills in `local`, or says why it cannot. */
enum unresolved locals_find(struct locals *locals, const struct address_space *space,
                            const struct sample *sample, uint64_t address, struct local *local);
/** Likewise for a frame that is no sample's, and holds the address. */
enum unresolved locals_find_in_frame(struct locals *locals, const struct address_space *space,
                                     const struct frame *frame, uint64_t address,
                                     struct local *local);
/** Fills in `local`, but for its offset, for a variable that was found in another way. */
void locals_name(struct locals *locals, struct declaration declaration, struct local *local);

bool pcs_are_in_one_function(const struct address_space *space, uint64_t pc, uint64_t other);
