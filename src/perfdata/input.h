/* A recording's bytes: read in order through a window, or at an offset. */
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"
#include "base/error.h"
#include "base/file_times.h"

struct input {
    char *name; /* for messages */
    int fd;
    bool is_seekable;
    bool is_quiet;           /* nobody asked for this file, so its faults are not told */
    bool is_part;            /* of a file that goes on after `size` */
    uint64_t base;           /* where it starts in that file */
    uint64_t size;           /* if seekable */
    struct file_times times; /* if seekable and not a copy; else zero */
    struct buffer window;
    bool has_ended;    /* nothing follows the window */
    size_t consumed;   /* bytes of the window */
    uint64_t position; /* in the file, of the first byte not consumed */
};

#define INPUT_WARN(input, ...) ((input)->is_quiet ? (void)0 : warning(__VA_ARGS__))

/** "-" is standard input. */
struct error *input_open(const char *path, struct input **out) MUST_CHECK;
/** A range of a seekable input, which it may outlive. */
struct error *input_open_part(const struct input *whole, uint64_t offset, uint64_t size,
                              struct input **out) MUST_CHECK;
void input_free(struct input *input);
DEFINE_OWNED(input)

/** The unconsumed bytes, at least `wanted` of them unless the input ends first. They stay valid
 *  until the next call that can fail. */
struct error *input_peek(struct input *input, size_t wanted, struct span *out) MUST_CHECK;
/** Consumes bytes that input_peek() has shown. */
void input_consume(struct input *input, size_t size);
/** Consumes bytes, or all that are left. */
struct error *input_skip(struct input *input, uint64_t size) MUST_CHECK;

/** Copies a pipe, of which nothing is consumed yet, to a temporary file. */
struct error *input_make_seekable(struct input *input) MUST_CHECK;
/** Replaces `out` with as much of the range as the seekable input holds. */
struct error *input_read_at(struct input *input, uint64_t offset, uint64_t size, struct buffer *out)
    MUST_CHECK;
