#include "base/memory.h"

#include <malloc.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static void *or_abort(void *block)
{
    if (!block) {
        fputs("memprof: out of memory\n", stderr);
        abort();
    }
    return block;
}

/* Large blocks are mostly tables, read at random. The advice covers all of the block's pages:
 * a mapping that it has split can no longer grow in place. */
static void *with_huge_pages(void *block, size_t size)
{
    if (size >= HUGE_PAGE_BYTES) {
        size_t lead = (uintptr_t)block % (size_t)getpagesize();
        madvise((char *)block - lead, lead + malloc_usable_size(block), MADV_HUGEPAGE);
    }
    return block;
}

void *allocate(size_t count, size_t size)
{
    return with_huge_pages(or_abort(calloc(MAX(count, 1), MAX(size, 1))), count * size);
}

void *reallocate(void *block, size_t count, size_t size)
{
    return with_huge_pages(or_abort(reallocarray(block, MAX(count, 1), MAX(size, 1))),
                           count * size);
}

void *duplicate(const void *bytes, size_t size)
{
    void *copy = reallocate(NULL, size, 1);
    return size ? memcpy(copy, bytes, size) : copy;
}

char *string_copy(const char *text)
{
    return or_abort(strdup(text));
}

char *string_format(const char *format, ...)
{
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return or_abort(length < 0 ? NULL : text);
}

void *pointer_take(void *pointer_to_pointer)
{
    void *taken = NULL;
    memcpy(&taken, pointer_to_pointer, sizeof taken);
    memset(pointer_to_pointer, 0, sizeof taken);
    return taken;
}

int descriptor_take(int *fd)
{
    int taken = *fd;
    *fd = -1;
    return taken;
}

void memory_release(void *pointer_to_pointer)
{
    free(pointer_take(pointer_to_pointer));
}

void descriptor_release(const int *fd)
{
    if (*fd >= 0)
        close(*fd);
}
