/* The linker sends the compiler's own calls of memcpy and its kin here. The program's may be a
 * sanitizer's, which would take the shim's work for races, and glibc's memcpy has a version that
 * the oldest lack. The loops are volatile, so that they are not turned into calls again. */
#include <stddef.h>
#include <stdint.h>

typedef uint64_t unaligned_word __attribute__((aligned(1), may_alias));

__attribute__((used)) void *__wrap_memcpy(void *to, const void *from, size_t size)
{
    for (size_t i = 0; i < size; i++)
        ((volatile char *)to)[i] = ((const char *)from)[i];
    return to;
}

__attribute__((used)) void *__wrap_memset(void *to, int byte, size_t size)
{
    size_t words = size / sizeof(uint64_t);
    for (size_t i = 0; i < words; i++)
        ((volatile unaligned_word *)to)[i] = (uint8_t)byte * (UINT64_MAX / UINT8_MAX);
    for (size_t i = words * sizeof(uint64_t); i < size; i++)
        ((volatile char *)to)[i] = (char)byte;
    return to;
}

__attribute__((used)) void *__wrap_memmove(void *to, const void *from, size_t size)
{
    if ((uintptr_t)to <= (uintptr_t)from)
        return __wrap_memcpy(to, from, size);
    while (size--)
        ((volatile char *)to)[size] = ((const char *)from)[size];
    return to;
}
