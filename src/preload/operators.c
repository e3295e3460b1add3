/* C++'s operators new and delete.
 *
 * A C++ library's own call malloc, which reports the block. Those of jemalloc and its kind do not,
 * so the shim reports for them. It holds nothing across the call, and exceptions pass through. */
#include "preload/real.h"
#include "preload/report.h"
#include "preload/symbols.h"

/* Each operator takes up to three words, and ignores the registers of those it does not take. */
typedef void *new_function(size_t size, size_t second, size_t third);
typedef void delete_function(void *block, size_t second, size_t third);

#define NEW_OPERATORS(X)                                                                           \
    X(_Znwm)                                                                                       \
    X(_Znam)                                                                                       \
    X(_ZnwmRKSt9nothrow_t)                                                                         \
    X(_ZnamRKSt9nothrow_t)                                                                         \
    X(_ZnwmSt11align_val_t)                                                                        \
    X(_ZnamSt11align_val_t)                                                                        \
    X(_ZnwmSt11align_val_tRKSt9nothrow_t)                                                          \
    X(_ZnamSt11align_val_tRKSt9nothrow_t)

#define DELETE_OPERATORS(X)                                                                        \
    X(_ZdlPv)                                                                                      \
    X(_ZdaPv)                                                                                      \
    X(_ZdlPvm)                                                                                     \
    X(_ZdaPvm)                                                                                     \
    X(_ZdlPvRKSt9nothrow_t)                                                                        \
    X(_ZdaPvRKSt9nothrow_t)                                                                        \
    X(_ZdlPvSt11align_val_t)                                                                       \
    X(_ZdaPvSt11align_val_t)                                                                       \
    X(_ZdlPvmSt11align_val_t)                                                                      \
    X(_ZdaPvmSt11align_val_t)                                                                      \
    X(_ZdlPvSt11align_val_tRKSt9nothrow_t)                                                         \
    X(_ZdaPvSt11align_val_tRKSt9nothrow_t)

static void find_operators(void);

static bool is_allocators(void *function)
{
    return code_range_holds(real.allocator, (uintptr_t)function);
}

#define DEFINE_NEW(name)                                                                           \
    static new_function *next##name;                                                               \
    EXPORTED void *name(size_t size, size_t second, size_t third)                                  \
    {                                                                                              \
        if (!next##name)                                                                           \
            find_operators();                                                                      \
        if (!is_allocators(next##name))                                                            \
            return next##name(size, second, third);                                                \
        void *block = next##name(size, second, third);                                             \
        report_allocation(THIS_FRAME, block, size);                                                \
        return block;                                                                              \
    }
NEW_OPERATORS(DEFINE_NEW)

#define DEFINE_DELETE(name)                                                                        \
    static delete_function *next##name;                                                            \
    EXPORTED void name(void *block, size_t second, size_t third)                                   \
    {                                                                                              \
        if (!next##name)                                                                           \
            find_operators();                                                                      \
        if (is_allocators(next##name))                                                             \
            report_free(block);                                                                    \
        next##name(block, second, third);                                                          \
    }
DELETE_OPERATORS(DEFINE_DELETE)

/* For a weak reference to an operator that the program lacks. The loader binds that before the shim
 * can hide its own. */
static void *plain_new(size_t size, size_t second, size_t third)
{
    (void)second;
    (void)third;
    return malloc(size);
}

static void plain_delete(void *block, size_t second, size_t third)
{
    (void)second;
    (void)third;
    free(block);
}

static void *next_or(const char *name, void *otherwise)
{
    void *next = symbol_after_shim(name);
    return next ? next : otherwise;
}

/* A library's constructor may call one before this has had its turn. */
static __attribute__((constructor)) void find_operators(void)
{
    report_prepare();
#define FIND_NEW(name) next##name = next_or(#name, plain_new);
#define FIND_DELETE(name) next##name = next_or(#name, plain_delete);
    NEW_OPERATORS(FIND_NEW)
    DELETE_OPERATORS(FIND_DELETE)
}
