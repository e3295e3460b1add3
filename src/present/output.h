/* Buffered output to a descriptor. A failed write is remembered, so writers check once. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

#include <stdbool.h>

/** What an output that is no terminal is taken to be, where text has to fit. */
#define PAGE_COLUMNS 120

enum style {
    STYLE_PLAIN,
    STYLE_BOLD,
    STYLE_FAINT,
    STYLE_HOT,
    STYLE_WARM,
    STYLE_GOOD,
};

struct output {
    struct buffer text; /* append to it, then call output_end_line() */
    int fd;             /* negative if the text is only gathered */
    size_t columns;     /* $COLUMNS, else the terminal's; 0 if there is neither */
    bool has_colour;
    int failure; /* errno */
};

struct output output_to(int fd);
void output_clear(struct output *out);

/** Also writes the text, if enough has gathered. */
void output_end_line(struct output *out);
/** Sets the style of what follows, where there is colour. */
void output_style(struct output *out, enum style style);
/** The output's columns, or else the page's. */
size_t output_width(const struct output *out);
/** Text after a mark, broken into lines that fit. The mark "# " is repeated on each, and any other
 *  becomes an indent. Whatever a terminal would obey in the text is escaped. */
void output_paragraph(struct output *out, enum style style, const char *mark, const char *text);
/** The rest of a line, escaped likewise. */
void output_styled_line(struct output *out, enum style style, const char *text);
/** One line, escaped likewise. Where the columns are known, one that starts with "# " is a
 * paragraph. */
void output_line(struct output *out, enum style style, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/** Whether all writes so far have succeeded. */
struct error *output_check(const struct output *out) MUST_CHECK;
/** Writes the rest. */
struct error *output_finish(struct output *out) MUST_CHECK;
