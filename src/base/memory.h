/* Allocation that cannot fail, and release at the end of a scope.
 *
 * Running out of memory aborts. Every destructor accepts NULL. A guarded variable is initialised
 * where it is declared, and TAKE() hands it over. */
#pragma once

#include <stddef.h>
#include <stdlib.h>

#define CACHE_LINE_BYTES 64U
/** Blocks of at least this size get huge pages, where the kernel has them. */
#define HUGE_PAGE_BYTES (2 << 20)

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
/** -1, 0 or 1, for qsort. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/** Zeroed memory for count items. Never NULL, even for no items. */
void *allocate(size_t count, size_t size) __attribute__((returns_nonnull));
/** Resizes; what is added is not zeroed. */
void *reallocate(void *block, size_t count, size_t size) __attribute__((returns_nonnull));
void *duplicate(const void *bytes, size_t size) __attribute__((returns_nonnull));
char *string_copy(const char *text) __attribute__((returns_nonnull));
char *string_format(const char *format, ...) __attribute__((format(printf, 1, 2), returns_nonnull));

#define NEW(type) ((type *)allocate(1, sizeof(type)))

/** Lets OWNED(name) guard a `struct name *` that name_free() releases. */
#define DEFINE_OWNED(name)                                                                         \
    static inline __attribute__((unused)) void name##_release(struct name **owner)                 \
    {                                                                                              \
        name##_free(*owner);                                                                       \
    }
#define OWNED(name) __attribute__((cleanup(name##_release))) struct name
/** Guards a `struct name` value that name_clear() empties. */
#define SCOPED(name) __attribute__((cleanup(name##_clear))) struct name

void memory_release(void *pointer_to_pointer);
void descriptor_release(const int *fd);
/** Guards a pointer that free() releases. */
#define OWNED_MEMORY __attribute__((cleanup(memory_release)))
/** Guards a descriptor; a negative one is none. */
#define OWNED_FD __attribute__((cleanup(descriptor_release)))

void *pointer_take(void *pointer_to_pointer);
int descriptor_take(int *fd);
/** The pointer's value; the variable becomes NULL. */
#define TAKE(pointer) ((__typeof__(pointer))pointer_take(&(pointer)))
