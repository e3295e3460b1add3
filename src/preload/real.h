/* The next definitions of malloc, free, mmap and the rest after the shim's own. */
#pragma once

#include "preload/objects.h"

#include <dlfcn.h>
#include <malloc.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

/* clang-format off */
#define REAL_FUNCTIONS(X)                                                                          \
    X(malloc) X(calloc) X(realloc) X(free) X(posix_memalign) X(aligned_alloc) X(memalign)          \
    X(valloc) X(pvalloc) X(malloc_usable_size) X(__libc_free) X(__libc_realloc)                    \
    X(mmap) X(munmap) X(mremap) X(mprotect) X(mlockall) X(dlopen) X(dlmopen) X(dlsym) X(dlclose)   \
    X(execve) X(execv) X(execvpe) X(execvp) X(fexecve) X(execveat) X(posix_spawn) X(posix_spawnp)  \
    X(system) X(popen) X(prctl) X(syscall)
/* clang-format on */

/* Headers lack these, or declare them with "...". Their callers pass words. */
void __libc_free(void *block);
void *__libc_realloc(void *old, size_t size);
/* NOLINTNEXTLINE(readability-redundant-declaration): glibc has it from 2.34 on */
int execveat(int directory, const char *path, char *const *arguments, char *const *environment,
             int flags);
int prctl(int option, long a, long b, long c, long d);

/** A function that the C library lacks is NULL, and then the shim's is not exported either. */
struct real_functions {
#define DECLARE_REAL(name) __typeof__(name) *(name);
    REAL_FUNCTIONS(DECLARE_REAL)
    bool is_found;
    struct code_range shim, allocator; /* for the one who starts to report to set */
};

extern struct real_functions real;

/** Fills in `real`, once. It calls no library, so any exported function may start with it. */
void real_find(void);

#define EXPORTED __attribute__((visibility("default")))
/* Older compilers make tail calls unasked, and a test checks that. */
#if __has_attribute(musttail)
#define TAIL_CALL __attribute__((musttail))
#else
#define TAIL_CALL
#endif
/** The next definition. */
#define REAL(name) ((real.is_found ? (void)0 : real_find()), real.name)
