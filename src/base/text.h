/* Makes strings from the profiled program safe to print, and measures them in terminal columns.
 * Needs a UTF-8 LC_CTYPE, which main sets. */
#pragma once

#include "base/buffer.h"

#include <stdbool.h>

/** Appends valid UTF-8: each byte that is not becomes \xNN. True if all was printable ASCII. */
bool text_append_utf8(struct buffer *out, const char *text);
/** As text_append_utf8, and escapes what a terminal would obey instead of showing. */
bool text_append_printable(struct buffer *out, const char *text);
/** In the one line of JSON that runs from `start`, turns into \uNNNN what JSON allows in a string
 *  but a terminal or a reader of lines would obey. */
void text_escape_json_controls(struct buffer *json, size_t start);
/** Terminal columns that printable text takes. */
size_t text_width(const char *text);
/** The bytes of the longest prefix of printable text that fits the columns. */
size_t text_prefix_fitting(const char *text, size_t columns);

bool text_starts_with(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);
/** `text` may be NULL, which matches no glob. */
bool text_matches_any(const char *text, const char *const *globs, size_t count);
#define MATCHES(text, globs) text_matches_any(text, globs, COUNT_OF(globs))
/** What follows the last slash. */
const char *path_base_name(const char *path);
/** A whole decimal or 0x number with no sign; false for anything else. */
bool text_to_number(const char *text, uint64_t *number);
