#include "preload/real.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>

/* The shim must load, and pass calls on, under a libc that lacks these. */
#pragma weak _dl_find_object
#pragma weak dladdr1

struct real_functions real;

void *real_symbol(const char *name)
{
    void *address = dlsym(RTLD_NEXT, name);
    if (!address)
        dlerror();
    return address;
}

static struct code_range object_around(void *address)
{
    struct dl_find_object object;
    if (!real.can_find_objects || _dl_find_object(address, &object) != 0)
        return (struct code_range){0};
    uint64_t start = (uintptr_t)object.dlfo_map_start;
    return (struct code_range){start, (uintptr_t)object.dlfo_map_end - start};
}

static void find_allocator(void)
{
    real.can_find_objects = _dl_find_object != NULL;
    real.shim = object_around(&real);
    real.allocator = object_around(real.malloc);
    void *usable_size = real_symbol("malloc_usable_size");
    if (code_range_holds(real.allocator, (uintptr_t)usable_size))
        real.usable_size = usable_size;
}

/* A program at a fixed address that takes malloc's address has an undefined symbol for it. */
bool real_is_bypassed(void)
{
    void *first = dlsym(RTLD_DEFAULT, "malloc");
    Dl_info object;
    const ElfW(Sym) *symbol = NULL;
    return !code_range_holds(real.shim, (uintptr_t)first) &&
           dladdr1(first, &object, (void **)&symbol, RTLD_DL_SYMENT) && symbol &&
           symbol->st_shndx != SHN_UNDEF;
}

/* The first call comes before any second thread, since starting one allocates. It may come from an
 * allocator that holds its lock, and a failed search allocates: look only for what libc has. */
bool real_find(void)
{
    static bool is_searching;
    if (real.is_found || is_searching)
        return real.is_found;
    is_searching = true;
    int saved_errno = errno;
#define FIND(name) real.name = real_symbol(#name)
    FIND(malloc);
    FIND(calloc);
    FIND(realloc);
    FIND(free);
    FIND(posix_memalign);
    FIND(aligned_alloc);
    FIND(memalign);
    FIND(mmap);
    FIND(munmap);
    FIND(mremap);
    FIND(dlclose);
    FIND(valloc);
    FIND(pvalloc);
    find_allocator();
    real.is_found = true;
    errno = saved_errno;
    return true;
}
