#include "base/error.h"

#include "base/text.h"
#include "base/warning_log.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static struct error *error_from(enum error_kind kind, struct buffer *message)
{
    struct error *error = NEW(struct error);
    error->kind = kind;
    error->message = string_copy(buffer_text(message));
    return error;
}

struct error *error_new(const char *format, ...)
{
    SCOPED(buffer) message = {0};
    BUFFER_PRINT_ARGUMENTS(&message, format);
    return error_from(ERROR_FAILURE, &message);
}

struct error *error_usage(const char *format, ...)
{
    SCOPED(buffer) message = {0};
    BUFFER_PRINT_ARGUMENTS(&message, format);
    return error_from(ERROR_USAGE, &message);
}

struct error *error_errno(const char *format, ...)
{
    int cause = errno;
    SCOPED(buffer) message = {0};
    BUFFER_PRINT_ARGUMENTS(&message, format);
    buffer_printf(&message, ": %s", strerror(cause));
    return error_from(ERROR_FAILURE, &message);
}

void error_free(struct error *error)
{
    if (error)
        free(error->message);
    free(error);
}

static _Thread_local struct buffer *warning_log;

void warnings_copy_to(struct buffer *log)
{
    warning_log = log;
}

void notice(const char *format, ...)
{
    SCOPED(buffer) message = {0};
    SCOPED(buffer) line = {0};
    BUFFER_PRINT_ARGUMENTS(&message, format);
    text_append_printable(&line, buffer_text(&message));
    fprintf(stderr, "memprof: %s\n", buffer_text(&line));
    static const char mark[] = "warning: ";
    if (warning_log && text_starts_with(buffer_text(&line), mark))
        buffer_printf(warning_log, "%s\n", buffer_text(&line) + strlen(mark));
}
