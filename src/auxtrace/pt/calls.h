/* A thread's call stack, from the calls and returns of its path. It has only the calls that the
 * trace has seen, and forgets those that it can no longer vouch for. */
#pragma once

#include "auxtrace/pt/path.h"

struct open_call {
    uint64_t inside, after; /* an address in the call, and where it returns to */
    bool is_far;            /* a system call or an interrupt */
};

/** Zero-initialised, it is empty. */
struct open_calls {
    VEC(struct open_call) all; /* the innermost last */
    uint64_t started_ns;       /* of the process that made them */
    bool is_in_gap;
};

/** Takes each step before its instructions are sampled... */
void open_calls_enter(struct open_calls *calls, const struct path_step *step);
/** ...and afterwards. The space may be NULL. */
void open_calls_leave(struct open_calls *calls, const struct address_space *space,
                      const struct path_step *step);
/** Replaces `out` with a callchain of at most `depth` addresses, from `ip` outward. The user's are
 *  inside their calls, and the kernel's follow them. */
void open_calls_chain(const struct open_calls *calls, const struct kernel *kernel, uint64_t ip,
                      unsigned depth, struct buffer *out);
