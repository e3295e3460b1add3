/* A program with an allocator linked in, which maps memory under its lock before any library has
 * started. Like rustc, it exports a part of a C++ library. */
#include "heap_touch.h"

#define POOL_BYTES (1 << 24)

void *part_of_cpp(void) __asm__("_ZSt15get_new_handlerv");
void *part_of_cpp(void)
{
    return NULL;
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's are reserved
void *malloc(size_t size)
{
    static volatile int is_locked;
    static char *pool;
    if (is_locked++)
        abort();
    if (!pool)
        pool = mmap(NULL, POOL_BYTES, WRITABLE, ANONYMOUS, -1, 0);
    void *block = pool;
    pool += (size + 15) / 16 * 16;
    is_locked--;
    return block;
}

void *calloc(size_t count, size_t size)
{
    return malloc(count * size);
}

void *realloc(void *old, size_t size)
{
    return old ? memmove(malloc(size), old, size) : malloc(size);
}

void free(void *block)
{
    (void)block;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

static void *first_block;

static void start_early(void)
{
    first_block = malloc(LARGE);
}

static void (*const early)(void) __attribute__((section(".preinit_array"), used)) = start_early;

int main(void)
{
    touch_middle("once", first_block);
    return 0;
}
