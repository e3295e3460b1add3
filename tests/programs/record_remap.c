/* Faults on memory that mremap has moved: to a new place, and to where a file used to be. It then
 * waits for the end of its input. */
#define _GNU_SOURCE
#include "globals.h"

#include <fcntl.h>

static void *map(int protection, int fd)
{
    return mmap(NULL, SIZE, protection, MAP_PRIVATE | (fd < 0 ? MAP_ANONYMOUS : 0), fd, 0);
}

static void store_after_move(const char *label, void *to)
{
    volatile char *moved =
        mremap(map(PROT_READ | PROT_WRITE, -1), SIZE, SIZE, MREMAP_MAYMOVE | MREMAP_FIXED, to);
    announce(label, &moved[SPOT]);
    moved[SPOT] = 1;
}

int main(int argc, char **argv)
{
    (void)argc;
    char *file = map(PROT_READ, open(argv[0], O_RDONLY));
    store_after_move("new_place", file - (1L << 32));
    store_after_move("over_file", file);
    while (getchar() != EOF)
        continue;
    return 0;
}
