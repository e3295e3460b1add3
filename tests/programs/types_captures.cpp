/* A parallel region and a lambda each capture references to several types, and make a page fault
 * through each. Prints the addresses with the type and member that are there. */
#include <cstdio>
#include <sys/mman.h>

#define NOINLINE __attribute__((noinline))

struct Apple {
    long pips, weight;
};

struct Pear {
    long stalk, ripeness;
};

struct Plum {
    long stone, colour;
};

template <class Fruit> struct Crate {
    Fruit *fruit;
};

NOINLINE void touch_in_region(Crate<Apple> &apples, Crate<Pear> &pears, Plum *&plums, long i)
{
#pragma omp parallel num_threads(1)
    {
        volatile char scratch[1 << 18];
        scratch[i << 16] = 0;
        *(volatile long *)&apples.fruit[i].weight = 1;
        *(volatile long *)&pears.fruit[i].ripeness = 2;
        *(volatile long *)&plums[i].colour = 3;
    }
}

NOINLINE void touch_in_lambda(Crate<Apple> &apples, Crate<Pear> &pears, Plum *&plums, long i)
{
    auto touch = [&]() NOINLINE {
        *(volatile long *)&apples.fruit[i].weight = 1;
        *(volatile long *)&pears.fruit[i].ripeness = 2;
        *(volatile long *)&plums[i].colour = 3;
    };
    __asm__ volatile("" : : "r"(&touch) : "memory");
    touch();
}

static NOINLINE void *fresh(const char *names)
{
    char *pages = (char *)mmap(0, 8192, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    printf("%p\t%s\n", pages + 4096 + 24, names);
    return pages + 4096;
}

int main(int argc, char **)
{
    for (int round = 0; round < 2; round++) {
        Crate<Apple> apples = {(Apple *)fresh("Apple\tweight")};
        Crate<Pear> pears = {(Pear *)fresh("Pear\tripeness")};
        Plum *plums = (Plum *)fresh("Plum\tcolour");
        (round ? touch_in_lambda : touch_in_region)(apples, pears, plums, argc);
    }
}
