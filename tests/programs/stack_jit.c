/* Runs code that it has made, and names it as JIT compilers do. Prints the map's path. */
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define PAGE 4096
#define SPACING 16

_Alignas(PAGE) char pages[3][PAGE];

int main(void)
{
    /* movb $1,(%rdi); ret */
    static const unsigned char store[] = {0xc6, 0x07, 0x01, 0xc3};
    char *code =
        mmap(NULL, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    char path[64];
    (void)snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    FILE *map = code == MAP_FAILED ? NULL : fopen(path, "w");
    if (!map)
        return 1;
    puts(path);
    (void)fprintf(map, "no entry\n%lx 4 JS:*store file.js:1\n", (unsigned long)code);
    /* The second function's place is used twice, and the third has no name. */
    (void)fprintf(map, "%p 4 older\n%p 4 newer\n", (void *)(code + SPACING),
                  (void *)(code + SPACING));
    for (int i = 0; i < 3; i++)
        ((void (*)(char *))memcpy(code + i * SPACING, store, sizeof store))(pages[i]);
    return fclose(map) != 0;
}
