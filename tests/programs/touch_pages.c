/* Faults on as many pages as its argument says, in a scattered order. */
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define MAPPED_PAGES 1024

int main(int argc, char **argv)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE), bytes = MAPPED_PAGES * page;
    char *pages = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (argc < 2 || pages == MAP_FAILED)
        return EXIT_FAILURE;
    madvise(pages, bytes, MADV_NOHUGEPAGE);
    for (size_t i = 0, count = strtoul(argv[1], NULL, 10); i < count; i++) {
        if (i % MAPPED_PAGES == 0)
            madvise(pages, bytes, MADV_DONTNEED);
        ((volatile char *)pages)[i * 389 % MAPPED_PAGES * page + i * 7919 % page] = 1;
    }
    return EXIT_SUCCESS;
}
