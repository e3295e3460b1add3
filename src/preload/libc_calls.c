/* The C functions that the shim stands in front of. Each passes its call on unchanged. */
#include "preload/real.h"
#include "preload/report.h"

#include <dlfcn.h>
#include <errno.h>
#include <malloc.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/mman.h>

#define ALLOCATE(call, size)                                                                       \
    void *block = report_is_ready() ? real.call : NULL;                                            \
    report_allocation(THIS_FRAME, block, size);                                                    \
    return block

EXPORTED void *malloc(size_t size)
{
    ALLOCATE(malloc(size), size);
}

EXPORTED void *calloc(size_t count, size_t size)
{
    ALLOCATE(calloc(count, size), count * size);
}

EXPORTED void *aligned_alloc(size_t alignment, size_t size)
{
    ALLOCATE(aligned_alloc(alignment, size), size);
}

EXPORTED void *memalign(size_t alignment, size_t size)
{
    ALLOCATE(memalign(alignment, size), size);
}

EXPORTED void *valloc(size_t size)
{
    ALLOCATE(valloc(size), size);
}

EXPORTED void *pvalloc(size_t size)
{
    ALLOCATE(pvalloc(size), (size + HEAP_PAGE_BYTES - 1) / HEAP_PAGE_BYTES * HEAP_PAGE_BYTES);
}

EXPORTED int posix_memalign(void **out, size_t alignment, size_t size)
{
    int failure = report_is_ready() ? real.posix_memalign(out, alignment, size) : ENOMEM;
    if (!failure)
        report_allocation(THIS_FRAME, *out, size);
    return failure;
}

EXPORTED void *realloc(void *old, size_t size)
{
    if (!report_is_ready())
        return NULL;
    report_free(old);
    void *block = real.realloc(old, size);
    if (!block && size)
        report_failed_realloc(old);
    report_allocation(THIS_FRAME, block, size);
    return block;
}

EXPORTED void free(void *block)
{
    if (!report_is_ready())
        return;
    report_free(block);
    real.free(block);
}

EXPORTED void *mmap(void *wanted, size_t size, int protection, int flags, int fd, off_t offset)
{
    if (!report_is_ready())
        return MAP_FAILED;
    void *start = real.mmap(wanted, size, protection, flags, fd, offset);
    if (start == MAP_FAILED)
        return start;
    if (flags & MAP_FIXED)
        report_unmapping(start, size);
    if (flags & MAP_ANONYMOUS && !(flags & (MAP_STACK | MAP_GROWSDOWN)))
        report_mapping(THIS_FRAME, start, size);
    return start;
}

EXPORTED void *mmap64(void *wanted, size_t size, int protection, int flags, int fd, off_t offset)
    __attribute__((alias("mmap")));

EXPORTED int munmap(void *start, size_t size)
{
    if (!report_is_ready())
        return -1;
    if ((uintptr_t)start % HEAP_PAGE_BYTES == 0)
        report_unmapping(start, size);
    return real.munmap(start, size);
}

EXPORTED void *mremap(void *old, size_t old_size, size_t size, int flags, ...)
{
    va_list arguments;
    va_start(arguments, flags);
    void *wanted = flags & ~MREMAP_MAYMOVE ? va_arg(arguments, void *) : NULL;
    va_end(arguments);
    if (!report_is_ready())
        return MAP_FAILED;
    struct lane *lane = report_remap_begin(old, old_size);
    void *start = real.mremap(old, old_size, size, flags, wanted);
    report_remap_end(lane, THIS_FRAME, start == MAP_FAILED ? NULL : start, size);
    return start;
}

EXPORTED int dlclose(void *handle)
{
    int result = report_is_ready() ? real.dlclose(handle) : -1;
    report_unload();
    return result;
}

/* AddressSanitizer's shared runtime ends a program in which it is not the first library. */
EXPORTED const char *__asan_default_options(void)
{
    return HEAP_ASAN_OPTION;
}
