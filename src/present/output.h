/* Buffered output to a descriptor. A failed write is remembered, so writers check once. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

#include <stdbool.h>

enum style {
    STYLE_PLAIN,
    STYLE_BOLD,
    STYLE_FAINT,
    STYLE_HOT,
    STYLE_WARM,
    STYLE_GOOD,
};

struct output {
    struct buffer text; /* append to it, then call output_end_line() or output_drain() */
    int fd;
    size_t columns; /* of the terminal; 0 if it is none */
    bool has_colour;
    int failure; /* errno */
};

struct output output_to(int fd);
void output_clear(struct output *out);

/** Writes the text if enough has gathered. */
void output_drain(struct output *out);
void output_end_line(struct output *out);
/** Sets the style of what follows, where there is colour. */
void output_style(struct output *out, enum style style);
/** One line. Whatever a terminal would obey in it is escaped. */
void output_line(struct output *out, enum style style, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/** Whether all writes so far have succeeded. */
struct error *output_check(const struct output *out) MUST_CHECK;
/** Writes the rest. */
struct error *output_finish(struct output *out) MUST_CHECK;
