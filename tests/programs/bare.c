/* Builds for any architecture, as it needs no C library. It is mapped by tests and never run. */
const char padding[9000] = {1};
long counts[100000];
long first = 1;

void count(long at)
{
    counts[at] += first + padding[at];
}
