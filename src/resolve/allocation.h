/* Symbolizes a heap block's allocation stack, and picks its allocation site: the first frame that
 * is the user's own code and no wrapper. This is done once for each distinct stack. */
#pragma once

#include "resolve/code.h"
#include "resolve/unresolved.h"
#include "resolve/wrappers.h"

/** A function on the way to the allocator. A real frame gives one for each call inlined into it,
 *  and then its own. */
struct allocation_frame {
    /* In the instruction that calls. `code->address` is its pc in `code->binary`, which may be
     * NULL. */
    struct code_names *code;
    const struct dwarfvars_function *function; /* NULL without DWARF */
    enum frame_role role;
    bool is_tail_call; /* the instruction is a jump, so the stack did not hold the frame */
    bool follows_gap;  /* it reached the frame before through tail calls that are not known */
};

struct allocation {
    const struct allocation_frame *frames; /* from the allocator's caller outward */
    size_t frame_count;
    const struct allocation_frame *site; /* among the frames; NULL if it is not known */
    /* Interned, and NULL with no site. Two places of one name have different pointers. */
    const char *site_name, *function_name;
    const struct allocation_frame *caller;   /* see site_caller.h; may be NULL */
    const char *caller_name;                 /* as `site_name` */
    uint64_t site_position, caller_position; /* the line or offset in each name */
    enum unresolved unresolved;              /* for a block of it that gets no type */
};

struct allocation_resolver;

/** Borrows all three. */
struct allocation_resolver *allocation_resolver_new(struct code_resolver *code, struct names *names,
                                                    const struct wrapper_globs *wrappers);
void allocation_resolver_free(struct allocation_resolver *resolver);

/** Valid as long as the resolver. */
struct allocation *allocation_of_block(struct allocation_resolver *resolver,
                                       const struct address_space *space,
                                       const struct heap_block *block)
    __attribute__((returns_nonnull));
