/* Symbolizes call stacks, and puts back the frames of inlined calls and tail calls. The result is
 * cached for each pair of a caller and its callee. */
#pragma once

#include "resolve/allocation.h"
#include "resolve/user_code.h"

enum frame_mark {
    FRAME_IS_INLINED = 1 << 0,   /* into the next frame */
    FRAME_IS_TAIL_CALL = 1 << 1, /* its function left by a jump, so the stack did not hold it */
    FRAME_FOLLOWS_GAP = 1 << 2,  /* other tail calls may lie between it and the frame before */
    FRAME_IS_KERNEL = 1 << 3,
};

/** What text shows in place of the frames that FRAME_FOLLOWS_GAP says may be missing. */
#define GAP_TEXT "(unknown tail calls)"

/** Strings are interned, and NULL where they are not known. Equal frames have equal bytes, and
 *  they outlive the resolver. */
struct named_frame {
    const char *symbol, *dso;
    const char *label;   /* for people; never NULL */
    const char *srcline; /* where this function stands: in a caller, the line of the call */
    uint64_t marks;
};

/** Innermost first. Borrowed from the resolver until its next stack. */
struct named_stack {
    const struct named_frame *frames;
    size_t count;
    enum stack_status status;
};

struct stack_options {
    uint64_t max_frames; /* 0 for no limit */
    bool hides_inlined;
};

struct stack_resolver;

/** Borrows `code` and `names`. */
struct stack_resolver *stack_resolver_new(struct code_resolver *code, struct names *names,
                                          const struct stack_options *options);
void stack_resolver_free(struct stack_resolver *resolver);

/** Starts at the sample's ip, with the kernel's frames if it has any. Empty for STACK_ABSENT. */
struct named_stack stack_of_sample(struct stack_resolver *resolver,
                                   const struct address_space *space, const struct sample *sample);
/** The innermost frame of the sample that is in the user's own code, whatever the options hide. All
 *  NULL if the stack has none, or its callers cannot be trusted. */
struct user_frame stack_user_frame(struct stack_resolver *resolver,
                                   const struct address_space *space, const struct sample *sample);
/** For the cost of hashing its addresses. Samples of one recording that have equal fingerprints
 *  have equal named stacks. */
uint64_t stack_fingerprint(struct stack_resolver *resolver, const struct address_space *space,
                           const struct sample *sample);
/** From the allocator's caller outward. No limit applies. */
struct named_stack stack_of_allocation(struct stack_resolver *resolver,
                                       const struct allocation *allocation);
