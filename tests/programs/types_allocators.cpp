/* Allocators that take a type, but cut their objects from chunks that other types share. Makes a
 * page fault in an object of the second type, and prints its address with no type. */
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <ext/pool_allocator.h>
#include <memory>
#include <sys/mman.h>

constexpr size_t PAGE = 4096, CHUNK = 256 * PAGE;

struct Nut {
    long thread, size;
};

struct Bolt {
    long head, length;
};

#ifdef OWN_NEW
template <class T> using Allocator = std::allocator<T>;

static char *next, *end;

__attribute__((noinline)) void *operator new(size_t bytes)
{
    if (bytes > size_t(end - next)) {
        next = (char *)malloc(CHUNK);
        end = next + CHUNK;
    }
    next += bytes;
    return next - bytes;
}
#else
template <class T> using Allocator = __gnu_cxx::__pool_alloc<T>;
#endif

__attribute__((noipa)) void touch_untyped(void *place)
{
    printf("%p\t-\t-\n", place);
    fflush(stdout);
    madvise((char *)place - (uintptr_t)place % PAGE, PAGE, MADV_DONTNEED);
    *(volatile long *)place = 1;
    _Exit(0);
}

/* Nuts make the last chunk, and then a bolt comes from the middle of it. */
int main()
{
    char *last = nullptr, *start = nullptr;
    for (long count = 0; count < 30000 || size_t(last - start) < PAGE; count++) {
        char *nut = (char *)Allocator<Nut>().allocate(1);
        start = nut == last + sizeof(Nut) ? start : nut;
        last = nut;
    }
    touch_untyped(Allocator<Bolt>().allocate(1));
}
