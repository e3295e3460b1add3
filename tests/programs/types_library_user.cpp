// Each read_ function makes one page fault, in a type that a library defines.
#include "types_library.h"

#include <cstdlib>

#define KEPT extern "C" __attribute__((noinline, used))

ring *jobs;
entry *entries;
Ledger *ledger;

KEPT long read_in_cpp(const entry *one)
{
    return one->value;
}

KEPT long read_ring(const long *slot)
{
    return *slot;
}

KEPT long read_ledger(const Ledger *one)
{
    return one->totals[SLOTS / 2];
}

int main()
{
    jobs = static_cast<ring *>(malloc(ring_bytes));
    entries = static_cast<entry *>(malloc(SLOTS * sizeof(entry)));
    ledger = new Ledger;
    return static_cast<int>(read_ring(ring_middle(jobs)) + read_ledger(ledger) +
                            read_in_c(&entries[SLOTS / 4]) + read_in_cpp(&entries[SLOTS / 2]));
}
