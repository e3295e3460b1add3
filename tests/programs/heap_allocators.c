/* Calls the own functions of whichever allocator it is loaded with, through weak references as
 * programs do that can also go without. With PLUGIN it is a library that is loaded later. A label
 * with no "site:" comment is in no block. */
#include "heap_touch.h"

#include <dlfcn.h>

#define WEAK __attribute__((weak))
#define HUGE_BYTES ((size_t)1 << 60)

WEAK void *mallocx(size_t size, int flags), *rallocx(void *block, size_t size, int flags);
WEAK size_t xallocx(void *block, size_t size, size_t extra, int flags);
WEAK void dallocx(void *block, int flags), sdallocx(void *block, size_t size, int flags);
WEAK void *tc_malloc(size_t size), *tc_newarray(size_t size);
WEAK int tc_posix_memalign(void **out, size_t alignment, size_t size);
WEAK void tc_free(void *block), tc_free_sized(void *block, size_t size);
WEAK void *mi_malloc(size_t size), *mi_calloc_aligned(size_t count, size_t size, size_t alignment);
WEAK void *mi_heap_new(void), *mi_heap_zalloc(void *heap, size_t size);
WEAK void *mi_heap_reallocn(void *heap, void *block, size_t count, size_t size);
WEAK void mi_free(void *block), mi_heap_destroy(void *heap);
WEAK char *mi_strdup(const char *text);

#ifdef PLUGIN

void release(void *block)
{
    if (dallocx)
        dallocx(block, 0);
    else if (tc_free)
        tc_free(block);
    else if (mi_free)
        mi_free(block);
    else
        free(block);
}

#else

/* The loader fills this in. */
void (*volatile sized_free)(void *, size_t) = tc_free_sized;

static KEPT long *new_longs(void)
{
    return mallocx(LARGE, 0); /* site: je_jumped */
}

static KEPT void with_jemalloc(void)
{
    touch_middle("je_jumped", new_longs());
    void *block = mallocx(LARGE, 0); /* site: je_new */
    touch_middle("je_new", block);
    CHECK(!rallocx(block, HUGE_BYTES, 0) && xallocx(block, HUGE_BYTES, 0, 0) == LARGE);
    touch_middle("je_new", block);
    block = rallocx(block, 8 * LARGE, 0); /* site: je_moved */
    touch_middle("je_moved", block);
    CHECK(xallocx(block, LARGE, 0, 0) >= LARGE); /* site: je_cut */
    touch_middle("je_cut", block);
    dallocx(block, 0);
    touch_middle("je_freed", block);
    block = malloc(LARGE);
    sdallocx(block, LARGE, 0);
    touch_middle("je_freed", block);
}

static KEPT void with_tcmalloc(void)
{
    touch_middle("tc_array", tc_newarray(LARGE)); /* site: tc_array */
    void *block = NULL;
    CHECK(tc_posix_memalign(&block, 64, LARGE) == 0); /* site: tc_aligned */
    touch_middle("tc_aligned", block);
    block = malloc(LARGE);
    tc_free_sized(block, LARGE);
    touch_middle("tc_freed", block);
    void *(*found)(size_t) = dlsym(RTLD_DEFAULT, "tc_malloc");
    block = found(LARGE); /* site: tc_found */
    touch_middle("tc_found", block);
    if (sized_free)
        sized_free(block, LARGE);
    else
        free(block);
    touch_middle("tc_freed", block);
}

static KEPT void with_mimalloc(void)
{
    char *block = mi_calloc_aligned(LARGE / 8, 8, 256); /* site: mi_aligned */
    touch("mi_aligned", block + LARGE - 1);
    memset(block, 'a', LARGE - 1);
    touch_middle("mi_copy", mi_strdup(block)); /* site: mi_copy */
    mi_free(block);
    touch_middle("mi_freed", block);
    void *heap = mi_heap_new();
    block = mi_heap_zalloc(heap, LARGE); /* site: mi_in_heap */
    touch_middle("mi_in_heap", block);
    block = mi_heap_reallocn(heap, block, 4, LARGE); /* site: mi_moved */
    touch("mi_moved", block + 3 * LARGE);
    mi_heap_destroy(heap);
    touch_middle("mi_freed", block);
}

static void print_mappings_of_files(void)
{
    FILE *maps = fopen("/proc/self/maps", "r");
    char line[PAGE];
    for (char access[5]; fgets(line, sizeof line, maps);) {
        const char *name = strrchr(line, '/');
        if (name && (strstr(name, "alloc") || strstr(name, "libc.")) &&
            sscanf(line, "%*s %4s", access) == 1)
            fprintf(stderr, "mapped %s %s", access, name);
    }
}

int main(int count, char **arguments)
{
    CHECK(count == 2);
    fprintf(stderr, "found %d%d%d %d%d%d\n", !!sdallocx, !!tc_malloc, !!mi_malloc,
            !!dlsym(RTLD_DEFAULT, "sdallocx"), !!dlsym(RTLD_DEFAULT, "tc_malloc"),
            !!dlsym(RTLD_DEFAULT, "mi_malloc"));
    print_mappings_of_files();
    if (mallocx)
        with_jemalloc();
    if (tc_malloc)
        with_tcmalloc();
    if (mi_malloc)
        with_mimalloc();
    if (!mallocx && !tc_malloc && !mi_malloc)
        return 0;
    void *(*allocate)(size_t) = tc_malloc ? tc_malloc : mi_malloc ? mi_malloc : malloc;
    void *block = allocate(LARGE); /* site: by_pointer */
    touch_middle("by_pointer", block);
    void (*release)(void *) = dlsym(dlopen(arguments[1], RTLD_LAZY), "release");
    release(block);
    touch_middle("freed_by_plugin", block);
}

#endif
