/* Shows memprof the blocks of a pool, an arena or a linked-in allocator.
 *
 *     MEMPROF_ALLOC(pointer, size);    after the pool has set a block aside
 *     MEMPROF_FREE(pointer);           before it takes one back
 *
 * A block is then named as one from malloc is. It also ends with the chunk or block that holds it,
 * so an arena that is released whole needs no MEMPROF_FREE. A null pointer is ignored.
 *
 * Both are statements, evaluate each argument once, leave errno alone, and may be used in any
 * thread or signal handler. Without memprof each is a load and a branch. No library is needed, and
 * this file may be copied into a project. It is for C89 and later, and for C++. */
#ifndef MEMPROF_POOL_H
#define MEMPROF_POOL_H

/* The rest is private. Compiled programs keep these numbers, so they never change. */
#define MEMPROF_POOL_ALLOCATE_ 0x6d700001
#define MEMPROF_POOL_FREE_ 0x6d700002

#if defined(__GNUC__) && defined(__linux__) && defined(__LP64__)
#if defined(__x86_64__)
#define MEMPROF_POOL_LOAD_                                                                         \
    "{movq memprof_pool_event@GOTPCREL(%%rip), %0"                                                 \
    "|mov %0, qword ptr [rip + memprof_pool_event@GOTPCREL]}"
#elif defined(__aarch64__)
#define MEMPROF_POOL_LOAD_                                                                         \
    "adrp %0, :got:memprof_pool_event\n\tldr %0, [%0, :got_lo12:memprof_pool_event]"
#endif
#endif

#ifdef MEMPROF_POOL_LOAD_

/* The casts suit both languages, whatever warnings the program asks for. */
#pragma GCC system_header

/* memprof's shim defines the symbol. A weak reference in C would not do: without -fPIE, the linker
 * settles that it is null. The last statement keeps the call from becoming a jump. */
#define MEMPROF_POOL_EVENT_(pointer, size, event)                                                  \
    do {                                                                                           \
        unsigned long memprof_pointer_ = (unsigned long)(pointer);                                 \
        unsigned long memprof_size_ = (unsigned long)(size);                                       \
        void (*memprof_report_)(unsigned long, unsigned long, unsigned long);                      \
        __asm__(".weak memprof_pool_event\n\t" MEMPROF_POOL_LOAD_ : "=r"(memprof_report_));        \
        if (__builtin_expect(!!memprof_report_, 0)) {                                              \
            memprof_report_(memprof_pointer_, memprof_size_, event);                               \
            __asm__ __volatile__("");                                                              \
        }                                                                                          \
    } while (0)

#else

#define MEMPROF_POOL_EVENT_(pointer, size, event)                                                  \
    do {                                                                                           \
        (void)(pointer);                                                                           \
        (void)(size);                                                                              \
    } while (0)

#endif

#define MEMPROF_ALLOC(pointer, size) MEMPROF_POOL_EVENT_(pointer, size, MEMPROF_POOL_ALLOCATE_)
#define MEMPROF_FREE(pointer) MEMPROF_POOL_EVENT_(pointer, 0, MEMPROF_POOL_FREE_)

#endif
