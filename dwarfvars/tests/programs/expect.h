/* A program is built as a shared library, and hands check_program the addresses of its own data
 * with the names that they must get. So the compiler says where everything is. */
#pragma once

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif
/** `path` is NULL if nothing may be named there. `type` is without outer arrays, and `function` is
 *  NULL at file scope. */
void expect_data(const void *address, size_t width, const char *path, const char *type,
                 const char *function);
/** The address is in what the global `pointer` points to; `path` follows that object's name. */
void expect_target(const char *pointer, const void *address, size_t width, const char *path,
                   const char *type);
/** The caller's functions from the innermost inlined one out, as "inner outer". */
void expect_functions(const char *names);
void expect_value(const char *variable, long value);
void expect_type(const char *global, const char *name, size_t size, size_t alignment);
/** The caller's result, parameters and template arguments, as "int(char, long)<char>". */
void expect_signature(const char *signature);
/** The function calls `callee`, which this unit defines, and ends with a tail call of `last`. */
void expect_calls(void (*function)(long), void (*callee)(long), const char *last);
void run(void);
#ifdef __cplusplus
}
#endif

/* Keeps a check from becoming a tail call, which would end its caller's frame. */
#define STAY() __asm__ volatile("" ::: "memory")
#define EXPECT_AT(address, width, path, type, function)                                            \
    (expect_data(address, width, path, type, function), __extension__({ STAY(); }))
#define EXPECT(data, type, function)                                                               \
    EXPECT_AT((const void *)&(data), sizeof(data), #data, type, function)
#define EXPECT_TYPE(global, name)                                                                  \
    expect_type(#global, name, sizeof(global), __alignof__(__typeof__(global)))
#define BYTE(data, offset) ((const char *)&(data) + (offset))
#define NOINLINE __attribute__((noinline))
#define INLINE inline __attribute__((always_inline))
