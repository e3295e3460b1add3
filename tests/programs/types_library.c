/* The library of types_library_user.cpp: as C it hides a struct, and as C++ it has a class's key
 * function. With UNRELATED it has another struct of the same name. */
#include "types_library.h"

#ifdef __cplusplus
Ledger::~Ledger()
{
}
#elif defined UNRELATED
struct ring {
    double wrong[SLOTS + 1];
} unrelated;

struct ring *unrelated_ring(void);

struct ring *unrelated_ring(void)
{
    return &unrelated;
}
#else
struct ring {
    long head, slots[SLOTS];
};

const size_t ring_bytes = sizeof(struct ring);

const long *ring_middle(const struct ring *ring)
{
    return &ring->slots[SLOTS / 2];
}

long read_in_c(const struct entry *entry)
{
    return entry->value;
}
#endif
