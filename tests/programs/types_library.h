#pragma once

#include <stddef.h>

#define SLOTS 65536

struct entry {
    long key, value;
};

struct ring;

#ifdef __cplusplus
struct Ledger {
    virtual ~Ledger();
    long totals[SLOTS];
};

extern "C" {
#endif

extern const size_t ring_bytes;
const long *ring_middle(const struct ring *ring);
long read_in_c(const struct entry *entry);

#ifdef __cplusplus
}
#endif
