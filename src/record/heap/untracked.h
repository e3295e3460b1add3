/* Lists the programs whose heaps went untracked, by cause, for the recording's notes. */
#pragma once

#include "base/notes.h"
#include "sample/heap_protocol.h"

/** These follow the causes that the shim announces, which are those of enum heap_stop. */
enum untracked_cause {
    UNTRACKED_STATIC = HEAP_STOP_END,
    UNTRACKED_GO, /* it is static too, but a loader would not help */
    UNTRACKED_FOREIGN,
    UNTRACKED_NOT_PRELOADED,
    UNTRACKED_BYPASSED,
    UNTRACKED_OVERWRITTEN,
    UNTRACKED_CAUSE_END,
};

/** Zero-initialised, it is empty. */
struct untracked {
    VEC(const char *) programs[UNTRACKED_CAUSE_END];
    bool has_any;
};

void untracked_clear(struct untracked *untracked);
/** Borrows the name, which must be interned. */
void untracked_add(struct untracked *untracked, unsigned cause, const char *program);
void untracked_tell(const struct untracked *untracked, struct notes *notes);
