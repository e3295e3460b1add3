/* Arrays from new[] that only their allocation can give a type. Makes a page fault in each, and
 * prints the address with the type and member that are there. */
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <sys/mman.h>

constexpr size_t PAGE = 4096;
volatile size_t count = 4096, few = 3;

__attribute__((noinline)) void touch_untyped(void *place, const char *names)
{
    printf("%p\t%s\n", place, names);
    madvise((char *)place - (uintptr_t)place % PAGE, PAGE, MADV_DONTNEED);
    *(volatile int *)place = 1;
}

template <typename T> struct Span {
    explicit Span(size_t n) : first(new T[n]()), last(first + n)
    {
    }
    T *first, *last;
};

struct Plain {
    int low, high;
};

template <int Words, int Alignment = 4> struct alignas(Alignment) Guarded {
    int head[Words], tail;
    ~Guarded()
    {
        if (tail < 0)
            abort();
    }
};

struct Small : Guarded<1> {
};
struct Odd : Guarded<2> {
};
struct Wide : Guarded<5, 16> {
};
struct Lined : Guarded<9, 64> {
};
struct Huge : Guarded<3000> {
};

/* Its scratch array is not of its member's type. */
struct Mixed {
    Plain *pairs = nullptr;
    void fill(size_t n)
    {
        touch_untyped((char *)new long[n]() + 2 * PAGE, "-\t-");
    }
};

int main()
{
    Span<Plain> plain(count);
    Span<Small> small(count);
    Span<Odd> odd(count);
    Span<Wide> wide(count);
    Span<Lined> lined(count);
    Span<Huge> huge(few);
    Span<Odd> fixed(4096);
    touch_untyped(&plain.first[2000].high, "Plain\thigh");
    touch_untyped(&small.first[2000].tail, "Small\ttail");
    touch_untyped(&odd.first[2000].tail, "Odd\ttail");
    touch_untyped(&wide.first[2000].tail, "Wide\ttail");
    touch_untyped(&lined.first[2000].tail, "Lined\ttail");
    touch_untyped(&huge.first[1].tail, "Huge\ttail");
    touch_untyped(&fixed.first[2000].tail, "Odd\ttail");
    Mixed().fill(count);
}
