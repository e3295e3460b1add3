/* A program whose imports leave by tail calls. With WAY defined, it is the library that has them,
 * and each WAY takes its jumps through functions of other names. */
#include <stdlib.h>

#define PAGE_BYTES 4096
#define BLOCK_BYTES (64 * PAGE_BYTES)

void *make(size_t size);
void visit(char *byte);
void touch(char *byte);

#ifdef WAY

#define JOIN(a, b) a##b
#define NAMED(way, name) JOIN(way, name)

__attribute__((noinline)) static void *NAMED(WAY, _make)(size_t size)
{
    return malloc(size);
}

void *make(size_t size)
{
    return NAMED(WAY, _make)(size + 1);
}

__attribute__((noinline)) static void NAMED(WAY, _visit)(char *byte)
{
    touch(byte);
}

void visit(char *byte)
{
    NAMED(WAY, _visit)(byte + 1);
}

#else

void touch(char *byte)
{
    *byte = 1;
}

int main(void)
{
    char *block = make(BLOCK_BYTES);
    visit(block + BLOCK_BYTES / 2);
    free(block);
    return 0;
}

#endif
