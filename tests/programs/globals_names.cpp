// Faults in variables whose symbols are mangled.
#include "globals.h"

namespace shop
{
char orders[SIZE];
thread_local char scratch[SIZE];

template <typename T, int N> struct Pool {
    static inline char slots[SIZE];
};

__attribute__((noinline)) void restock(int /*unused*/)
{
    static char shelf[SIZE];
    TOUCH("function_static", shelf);
}
} // namespace shop

namespace
{
char hidden[SIZE];
}

static char internal[SIZE];

int main()
{
    using LongPool = shop::Pool<long, 4>;
    TOUCH("namespace", shop::orders);
    TOUCH("thread_local", shop::scratch);
    TOUCH("template", LongPool::slots);
    TOUCH("anonymous", hidden);
    TOUCH("internal", internal);
    shop::restock(1);
}
