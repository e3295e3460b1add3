/* The one error convention: a function that can fail returns `struct error *`, NULL for success.
 *
 * The message names the cause in one line and is printed once, by main. "Not found" and "cannot be
 * named" are results, not errors. */
#pragma once

#include "base/memory.h"

enum error_kind {
    ERROR_FAILURE,
    ERROR_USAGE,
    ERROR_COMMAND_NOT_RUNNABLE,
    ERROR_COMMAND_NOT_FOUND,
};

struct error {
    enum error_kind kind;
    char *message;
};

#define MUST_CHECK __attribute__((warn_unused_result))
#define ERROR_CONSTRUCTOR(n) __attribute__((format(printf, n, (n) + 1), returns_nonnull)) MUST_CHECK

struct error *error_new(const char *format, ...) ERROR_CONSTRUCTOR(1);
struct error *error_usage(const char *format, ...) ERROR_CONSTRUCTOR(1);
/** As error_new, followed by the text of errno. */
struct error *error_errno(const char *format, ...) ERROR_CONSTRUCTOR(1);
void error_free(struct error *error);
DEFINE_OWNED(error)

/** Returns from the calling function if the call fails. */
#define TRY(call)                                                                                  \
    do {                                                                                           \
        struct error *failure_ = (call);                                                           \
        if (failure_)                                                                              \
            return failure_;                                                                       \
    } while (0)

/** One line on stderr, after "memprof: ". Control characters in it are escaped. */
void notice(const char *format, ...) __attribute__((format(printf, 1, 2)));
/** As notice, marked as a warning. */
#define warning(...) notice("warning: " __VA_ARGS__)
