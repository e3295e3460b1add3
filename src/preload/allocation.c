/* The C functions that allocate and map memory. Each passes its call on unchanged, and again if it
 * failed for want of the memory that the shim then gave up. */
#include "preload/channel.h"
#include "preload/real.h"
#include "preload/report.h"
#include "preload/stack.h"

#include <errno.h>
#include <stdarg.h>

#define ALLOCATE(call, size)                                                                       \
    report_prepare();                                                                              \
    void *block = real.call;                                                                       \
    if (!block && channel_make_room(size))                                                         \
        block = real.call;                                                                         \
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
    ALLOCATE(pvalloc(size), page_up(size));
}

EXPORTED int posix_memalign(void **out, size_t alignment, size_t size)
{
    report_prepare();
    int failure = real.posix_memalign(out, alignment, size);
    if (failure == ENOMEM && channel_make_room(size))
        failure = real.posix_memalign(out, alignment, size);
    if (!failure)
        report_allocation(THIS_FRAME, *out, size);
    return failure;
}

EXPORTED void *realloc(void *old, size_t size)
{
    report_prepare();
    report_free(old);
    void *block = real.realloc(old, size);
    if (!block && channel_make_room(size))
        block = real.realloc(old, size);
    if (!block && size)
        report_failed_realloc(old);
    report_allocation(THIS_FRAME, block, size);
    return block;
}

EXPORTED void free(void *block)
{
    report_prepare();
    report_free(block);
    real.free(block);
}

/* A program may give these a block from malloc. A wrapper of free that comes after the shim calls
 * them too, and that block has been reported already. */
EXPORTED void __libc_free(void *block)
{
    if (REAL(__libc_free) == real.free)
        report_free(block);
    real.__libc_free(block);
}

EXPORTED void *__libc_realloc(void *old, size_t size)
{
    if (REAL(__libc_realloc) == real.realloc)
        report_free(old);
    return real.__libc_realloc(old, size);
}

static bool lacked_room(const void *start, size_t size)
{
    return start == MAP_FAILED && errno == ENOMEM && channel_make_room(size);
}

EXPORTED void *mmap(void *wanted, size_t size, int protection, int flags, int fd, off_t offset)
{
    report_prepare();
    if (wanted)
        stack_note_unmapping(wanted, size);
    void *start = real.mmap(wanted, size, protection, flags, fd, offset);
    if (lacked_room(start, size))
        start = real.mmap(wanted, size, protection, flags, fd, offset);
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
    report_prepare();
    stack_note_unmapping(start, size);
    report_unmapping(start, size);
    return real.munmap(start, size);
}

EXPORTED void *mremap(void *old, size_t old_size, size_t size, int flags, ...)
{
    va_list arguments;
    va_start(arguments, flags);
    void *wanted = flags & ~MREMAP_MAYMOVE ? va_arg(arguments, void *) : NULL;
    va_end(arguments);
    report_prepare();
    stack_note_unmapping(old, old_size);
    struct lane *lane = report_remap_begin(old, old_size);
    void *start = real.mremap(old, old_size, size, flags, wanted);
    report_remap_end(lane, THIS_FRAME, start == MAP_FAILED ? NULL : start, size);
    return lacked_room(start, size) ? real.mremap(old, old_size, size, flags, wanted) : start;
}

EXPORTED int mprotect(void *start, size_t size, int protection)
{
    if (!(protection & PROT_READ))
        stack_note_unmapping(start, size);
    return REAL(mprotect)(start, size, protection);
}

/* The kernel sets all of the process's mappings against the limit. */
EXPORTED int mlockall(int flags)
{
    int result = REAL(mlockall)(flags);
    if (result && errno == ENOMEM && channel_close(HEAP_STOP_MEMORY_LIMIT))
        result = real.mlockall(flags);
    if (!result)
        channel_unlock_memory();
    return result;
}

/* AddressSanitizer's shared runtime ends a program in which it is not the first library. */
EXPORTED const char *__asan_default_options(void)
{
    return HEAP_ASAN_OPTION;
}
