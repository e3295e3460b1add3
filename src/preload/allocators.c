#include "preload/allocators.h"

#include "preload/redirect.h"
#include "preload/report.h"
#include "preload/shared/text.h"
#include "preload/symbols.h"

/* Each function takes up to six words, and ignores the registers of those it does not take. */
#define PARAMETERS size_t a, size_t b, size_t c, size_t d, size_t e, size_t f
#define CALL(name) next_##name(a, b, c, d, e, f)

/* A line is a way of wrapping, a name, and which arguments are the old block and the size. */
/* clang-format off */
#define JEMALLOC(X, prefix)                                                                        \
    X(NEW, prefix##mallocx, 0, a) X(RESIZE, prefix##rallocx, a, b) X(EXTEND, prefix##xallocx, a, b) \
    X(FREE, prefix##dallocx, a, 0) X(FREE, prefix##sdallocx, a, 0)                                 \
    X(FREE, prefix##free_sized, a, 0) X(FREE, prefix##free_aligned_sized, a, 0)

#define STANDARD(X, prefix)                                                                        \
    X(NEW, prefix##malloc, 0, a) X(NEW, prefix##calloc, 0, a * b) X(NEW, prefix##valloc, 0, a)     \
    X(NEW, prefix##pvalloc, 0, a) X(NEW, prefix##memalign, 0, b)                                   \
    X(NEW, prefix##aligned_alloc, 0, b) X(NEW_AT, prefix##posix_memalign, a, c)                    \
    X(RESIZE, prefix##realloc, a, b) X(FREE, prefix##free, a, 0) X(FREE, prefix##cfree, a, 0)

#define TCMALLOC_OPERATORS(X, new, delete)                                                         \
    X(NEW, new, 0, a) X(NEW, new##_nothrow, 0, a) X(NEW, new##_aligned, 0, a)                      \
    X(NEW, new##_aligned_nothrow, 0, a) X(FREE, delete, a, 0) X(FREE, delete##_nothrow, a, 0)      \
    X(FREE, delete##_sized, a, 0) X(FREE, delete##_aligned, a, 0)                                  \
    X(FREE, delete##_aligned_nothrow, a, 0) X(FREE, delete##_sized_aligned, a, 0)

#define ALIGNED_TOO(X, way, name, old, size)                                                       \
    X(way, name, old, size) X(way, name##_aligned, old, size) X(way, name##_aligned_at, old, size)

/* The same functions take a heap first, or not. */
#define MIMALLOC(X, prefix, p, q, r)                                                               \
    X(NEW, prefix##malloc_aligned, 0, p) X(NEW, prefix##malloc_aligned_at, 0, p)                   \
    X(NEW, prefix##calloc_aligned, 0, (p) * (q)) X(NEW, prefix##calloc_aligned_at, 0, (p) * (q))   \
    X(RESIZE, prefix##realloc_aligned, p, q) X(RESIZE, prefix##realloc_aligned_at, p, q)           \
    ALIGNED_TOO(X, NEW, prefix##zalloc, 0, p) ALIGNED_TOO(X, RESIZE, prefix##rezalloc, p, q)       \
    ALIGNED_TOO(X, RESIZE, prefix##recalloc, p, (q) * (r))                                         \
    X(NEW, prefix##malloc_small, 0, p) X(NEW, prefix##zalloc_small, 0, p)                          \
    X(NEW, prefix##mallocn, 0, (p) * (q)) X(RESIZE, prefix##reallocn, p, (q) * (r))                \
    X(REPLACE, prefix##reallocf, p, q) X(COPY, prefix##strdup, 0, 0) X(COPY, prefix##strndup, 0, 0)

#define ENTRY_POINTS(X)                                                                            \
    JEMALLOC(X, ) JEMALLOC(X, je_) STANDARD(X, je_)                                                \
    STANDARD(X, tc_) X(NEW, tc_malloc_skip_new_handler, 0, a) X(FREE, tc_free_sized, a, 0)         \
    TCMALLOC_OPERATORS(X, tc_new, tc_delete) TCMALLOC_OPERATORS(X, tc_newarray, tc_deletearray)    \
    STANDARD(X, mi_) MIMALLOC(X, mi_, a, b, c) MIMALLOC(X, mi_heap_, b, c, d)                      \
    X(NEW, mi_heap_malloc, 0, b) X(NEW, mi_heap_calloc, 0, b * c) X(RESIZE, mi_heap_realloc, b, c) \
    X(NEW, mi_heap_alloc_new, 0, b) X(NEW, mi_heap_alloc_new_n, 0, b * c)                          \
    X(NEW, mi_new, 0, a) X(NEW, mi_new_nothrow, 0, a) X(NEW, mi_new_aligned, 0, a)                 \
    X(NEW, mi_new_aligned_nothrow, 0, a) X(NEW, mi_new_n, 0, a * b)                                \
    X(RESIZE, mi_new_realloc, a, b) X(RESIZE, mi_new_reallocn, a, b * c)                           \
    X(RESIZE, mi_expand, a, b) X(RESIZE, mi__expand, a, b) X(RESIZE, mi_reallocarray, a, b * c)    \
    X(RESIZE, mi_aligned_recalloc, a, b * c) X(RESIZE, mi_aligned_offset_recalloc, a, b * c)       \
    X(RESIZE_AT, mi_reallocarr, a, b * c) X(DESTROY, mi_heap_destroy, a, 0)                        \
    X(FREE, mi_free_size, a, 0) X(FREE, mi_free_aligned, a, 0) X(FREE, mi_free_size_aligned, a, 0) \
    X(RESIZE, reallocarray, a, b * c) X(RESIZE_AT, reallocarr, a, b * c) X(REPLACE, reallocf, a, b) \
    X(FREE, cfree, a, 0) X(FREE, vfree, a, 0)
/* clang-format on */

#define WRAP_NEW(call, old, size)                                                                  \
    size_t result = call;                                                                          \
    report_allocation(THIS_FRAME, (void *)result, size)

#define WRAP_COPY(call, old, size)                                                                 \
    WRAP_NEW(call, old, result ? (size_t)(text_until((char *)result, "") + 1) - result : 0)

#define WRAP_FREE(call, old, size)                                                                 \
    report_foreign_free((void *)(old));                                                            \
    size_t result = call

/* The old block ends even if this fails. */
#define WRAP_REPLACE(call, old, size)                                                              \
    report_foreign_free((void *)(old));                                                            \
    WRAP_NEW(call, old, size)

#define WRAP_RESIZE(call, old, size)                                                               \
    WRAP_REPLACE(call, old, size);                                                                 \
    if (!result && (size) != 0)                                                                    \
    report_failed_realloc((void *)(old))

/* These two take the address of the pointer, and return an error number. */
#define WRAP_NEW_AT(call, place, size)                                                             \
    size_t result = call;                                                                          \
    if (!(int)result)                                                                              \
    report_allocation(THIS_FRAME, *(void **)(place), size)

#define WRAP_RESIZE_AT(call, place, size)                                                          \
    void *old = (place) ? *(void **)(place) : NULL;                                                \
    report_foreign_free(old);                                                                      \
    WRAP_NEW_AT(call, place, size);                                                                \
    else report_failed_realloc(old)

/* Returns the block's new size, which is too small if it failed. */
#define WRAP_EXTEND(call, block, size)                                                             \
    size_t result = call;                                                                          \
    if (result >= (size)) {                                                                        \
        report_foreign_free((void *)(block));                                                      \
        report_allocation(THIS_FRAME, (void *)(block), result);                                    \
    }

#define WRAP_DESTROY(call, heap, size)                                                             \
    if (visit_mimalloc_blocks && (heap))                                                           \
        visit_mimalloc_blocks(heap, true, end_visited_block, NULL);                                \
    size_t result = call

typedef bool block_visitor(size_t heap, const void *area, void *block, size_t size, void *context);
static bool (*visit_mimalloc_blocks)(size_t heap, bool visits_all, block_visitor *visitor,
                                     void *context);

static bool end_visited_block(size_t heap, const void *area, void *block, size_t size,
                              void *context)
{
    (void)heap;
    (void)area;
    (void)size;
    (void)context;
    report_foreign_free(block);
    return true;
}

#define DEFINE_WRAPPER(way, name, old, size)                                                       \
    static size_t (*next_##name)(PARAMETERS);                                                      \
    static size_t wrap_##name(PARAMETERS)                                                          \
    {                                                                                              \
        WRAP_##way(CALL(name), old, size);                                                         \
        return result;                                                                             \
    }
ENTRY_POINTS(DEFINE_WRAPPER)

#define REDIRECTION(way, name, old, size) {#name, wrap_##name, (void **)&next_##name},
static const struct redirection redirections[] = {ENTRY_POINTS(REDIRECTION)};

/* A library that has an allocator linked in may free its blocks out of sight. */
static bool is_allocator(const char *path)
{
    const char *name = path;
    for (; *path; path++)
        name = *path == '/' ? path + 1 : name;
    return text_after(name, "libjemalloc") || text_after(name, "libtcmalloc") ||
           text_after(name, "libmimalloc");
}

void allocators_start(void)
{
    for (const struct link_map *object = symbols_first_object(); object; object = object->l_next) {
        if (!is_allocator(object->l_name))
            continue;
        const ElfW(Sym) *visit = symbol_of_function(object, "mi_heap_visit_blocks");
        if (visit && !next_mi_heap_destroy)
            visit_mimalloc_blocks = (void *)(object->l_addr + visit->st_value);
        redirect_library(object, redirections, sizeof redirections / sizeof *redirections);
    }
}
