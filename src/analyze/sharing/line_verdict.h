/* Tells false sharing from true: whether the threads on a contended line use the same bytes, or
 * only the same line. */
#pragma once

#include "sample/sample.h"

#define WIDEST_LINE_BYTES (2 * CACHE_LINE_BYTES)

enum sharing_verdict {
    FALSE_SHARING,
    TRUE_SHARING,
};

enum sharing_role {
    ROLE_OWN_BYTES,    /* other threads have little use for them */
    ROLE_SHARED_BYTES, /* they are written, and other threads use them too */
    ROLE_VICTIM,       /* reads what is not being written, and waits all the same */
};

/** What one thread does to some bytes of the line. */
struct byte_use {
    uint32_t thread;
    uint8_t offset, width; /* at least one byte, all within the line */
    bool writes;
    uint64_t weight;        /* samples; 0 for a use that is to have no say */
    enum sharing_role role; /* the result */
};

/** Each thread's uses must stand together. */
enum sharing_verdict line_verdict(struct byte_use *uses, size_t count);
