/* Makes page faults in variables whose address is in memory that no sample holds: a large
 * variable-length array, and a local of one thread that another shares through OpenMP. */
#include <stdint.h>
#include <sys/mman.h>

#define PAGE 4096
#define NOINLINE __attribute__((noinline))
#define COUNT 8000

struct cell {
    long key, value;
};

int omp_get_thread_num(void);

volatile int count = COUNT, middle = COUNT / 2;

static NOINLINE void forget(volatile void *address)
{
    madvise((char *)address - (uintptr_t)address % PAGE, PAGE, MADV_DONTNEED);
}

static NOINLINE void variable_length(int length)
{
    volatile struct cell cells[length];
    forget(&cells[middle].key);
    cells[middle].key = 1;
}

static NOINLINE void shared(void)
{
    volatile struct cell cells[COUNT];
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num() == 1) {
        forget(&cells[middle].value);
        cells[middle].value = 1;
    }
}

int main(void)
{
    variable_length(count);
    shared();
    return 0;
}
