/* C++'s operators new and delete.
 *
 * A C++ library's own call malloc, which reports the block. Those of jemalloc and its kind do not,
 * so the shim reports for them. It holds nothing across the call, and exceptions pass through. */
#include "preload/real.h"
#include "preload/report.h"

#include <dlfcn.h>
#include <stdlib.h>

/* Each operator takes up to three words, and ignores the registers of those it does not take. */
typedef void *new_function(size_t size, size_t second, size_t third);
typedef void delete_function(void *block, size_t second, size_t third);

/* The mangled name, and whether the second parameter is an alignment. */
#define NEW_OPERATORS(X)                                                                           \
    X(_Znwm, false)                                                                                \
    X(_Znam, false)                                                                                \
    X(_ZnwmRKSt9nothrow_t, false)                                                                  \
    X(_ZnamRKSt9nothrow_t, false)                                                                  \
    X(_ZnwmSt11align_val_t, true)                                                                  \
    X(_ZnamSt11align_val_t, true)                                                                  \
    X(_ZnwmSt11align_val_tRKSt9nothrow_t, true)                                                    \
    X(_ZnamSt11align_val_tRKSt9nothrow_t, true)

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

/* std::get_new_handler, which is there if the program starts with a C++ library. */
extern void *_ZSt15get_new_handlerv(void) __attribute__((weak, visibility("default")));

static bool has_searched;
static void find_operators(void);

static bool is_ready(void)
{
    if (!has_searched)
        find_operators();
    return report_is_ready();
}

static bool is_allocators(void *function)
{
    return code_range_holds(real.allocator, (uintptr_t)function);
}

static new_function *operator_in(const char *path, const char *name)
{
    void *library = dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
    if (!library)
        return NULL;
    void *function = dlsym(library, name);
    real.dlclose(library);
    return code_range_holds(real.shim, (uintptr_t)function) ? NULL : function;
}

/* The operator that a library loaded by dlopen would have bound to. After a tail call, the caller
 * may be no C++. */
static new_function *operator_of_caller(const char *name, void *caller)
{
    Dl_info object;
    new_function *function = dladdr(caller, &object) ? operator_in(object.dli_fname, name) : NULL;
    if (!function)
        function = operator_in("libstdc++.so.6", name);
    return function ? function : operator_in("libc++.so.1", name);
}

/* C++ that a C program loads has its library out of the shim's sight. That library is needed only
 * when memory runs out, to call the new-handler and to throw. */
static void *new_without_library(const char *name, bool is_aligned, void *caller, size_t size,
                                 size_t second, size_t third)
{
    void *block = NULL;
    if (!is_aligned)
        block = malloc(size ? size : 1);
    else if (posix_memalign(&block, second < sizeof block ? sizeof block : second, size ? size : 1))
        block = NULL;
    new_function *own = block ? NULL : operator_of_caller(name, caller);
    return own ? own(size, second, third) : block;
}

#define DEFINE_NEW(name, is_aligned)                                                               \
    static new_function *next##name;                                                               \
    EXPORTED void *name(size_t size, size_t second, size_t third)                                  \
    {                                                                                              \
        if (!is_ready() || !next##name)                                                            \
            return new_without_library(#name, is_aligned, __builtin_return_address(0), size,       \
                                       second, third);                                             \
        if (!is_allocators(next##name))                                                            \
            return next##name(size, second, third);                                                \
        void *block = next##name(size, second, third);                                             \
        report_allocation(THIS_FRAME, block, size);                                                \
        return block;                                                                              \
    }
NEW_OPERATORS(DEFINE_NEW)

static void delete_with(delete_function *next, void *block, size_t second, size_t third)
{
    if (!next) {
        free(block);
        return;
    }
    if (is_allocators(next))
        report_free(block);
    next(block, second, third);
}

#define DEFINE_DELETE(name)                                                                        \
    static delete_function *next##name;                                                            \
    EXPORTED void name(void *block, size_t second, size_t third)                                   \
    {                                                                                              \
        if (is_ready())                                                                            \
            delete_with(next##name, block, second, third);                                         \
    }
DELETE_OPERATORS(DEFINE_DELETE)

/* A failed search allocates, so this waits for the first operator or the shim's turn to start. */
static __attribute__((constructor)) void find_operators(void)
{
    if (has_searched || !report_is_ready())
        return;
    has_searched = true;
    if (!_ZSt15get_new_handlerv)
        return;
#define FIND_DELETE(name) next##name = real_symbol(#name);
#define FIND_NEW(name, is_aligned) FIND_DELETE(name)
    NEW_OPERATORS(FIND_NEW)
    DELETE_OPERATORS(FIND_DELETE)
}
