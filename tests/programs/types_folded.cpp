/* Vectors of two types with one layout, whose functions can be folded. Code that knows no types
 * makes a page fault in each, and prints the address with the type and member that are there. */
#include <cstdint>
#include <cstdio>
#include <sys/mman.h>
#include <vector>

struct Boat {
    long keel, mast;
};

struct Cart {
    long axle, wheel;
};

static __attribute__((noipa)) void touch(void *place, const char *names)
{
    printf("%p %s\n", place, names);
    madvise((char *)place - (uintptr_t)place % 4096, 4096, MADV_DONTNEED);
    *(volatile long *)place = 1;
}

int main()
{
    std::vector<Boat> boats(1024);
    std::vector<Cart> carts;
    for (long i = 0; i < 1024; i++)
        carts.push_back({i, i});
    touch(&boats[512].mast, "Boat mast");
    touch(&carts[512].wheel, "Cart wheel");
}
