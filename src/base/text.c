#include "base/text.h"

#include <ctype.h>
#include <errno.h>
#include <fnmatch.h>
#include <string.h>
#include <wchar.h>
#include <wctype.h>

#define LAST_CODE_POINT 0x10ffff

/* The bytes of the character that starts the text, or 0 if none does. */
static size_t decode(const char *text, wchar_t *character)
{
    mbstate_t state = {0};
    size_t size = mbrtowc(character, text, strnlen(text, 4), &state);
    return size <= 4 && *character <= LAST_CODE_POINT ? size : 0;
}

static bool reorders_text(wchar_t character)
{
    return (character >= 0x202a && character <= 0x202e) ||
           (character >= 0x2066 && character <= 0x2069);
}

static size_t plain_prefix(const char *text)
{
    size_t size = 0;
    while (text[size] >= ' ' && text[size] <= '~')
        size++;
    return size;
}

static bool is_plain_word(const char *text)
{
    const uint64_t ones = UINT64_MAX / UINT8_MAX;
    uint64_t word;
    memcpy(&word, text, sizeof word);
    /* A byte outside the range has its top bit set in one of these. */
    return !(((word - ones * ' ') | (word + ones * (0x7f - '~')) | word) & ones * 0x80);
}

/* Nearly all text is printable ASCII, and millions of names may be written. */
static bool append_if_plain(struct buffer *out, const char *text)
{
    const size_t word_bytes = sizeof(uint64_t);
    size_t size = strlen(text);
    bool is_plain =
        size < word_bytes ? plain_prefix(text) == size : is_plain_word(text + size - word_bytes);
    for (size_t at = 0; at + word_bytes < size; at += word_bytes)
        is_plain &= is_plain_word(text + at);
    if (is_plain)
        buffer_append(out, text, size);
    return is_plain;
}

static bool append_escaped(struct buffer *out, const char *text, bool printable_only)
{
    if (append_if_plain(out, text))
        return true;
    while (*text) {
        size_t size = plain_prefix(text);
        if (!size) {
            wchar_t character = 0;
            size = decode(text, &character);
            if (printable_only && (!iswprint((wint_t)character) || reorders_text(character)))
                size = 0;
        }
        if (size)
            buffer_append(out, text, size);
        else
            buffer_printf(out, "\\x%02x", (unsigned char)*text);
        text += MAX(size, 1);
    }
    return false;
}

bool text_append_utf8(struct buffer *out, const char *text)
{
    return append_escaped(out, text, false);
}

void text_escape_json_controls(struct buffer *json, size_t start)
{
    OWNED_MEMORY char *copy = string_copy(buffer_text(json) + start);
    json->size = start;
    for (const char *text = copy; *text;) {
        wchar_t character = 0;
        size_t size = decode(text, &character);
        if (iswcntrl((wint_t)character) || reorders_text(character))
            buffer_printf(json, "\\u%04x", (unsigned)character);
        else
            buffer_append(json, text, size);
        text += MAX(size, 1);
    }
}

bool text_append_printable(struct buffer *out, const char *text)
{
    return append_escaped(out, text, true);
}

static size_t measure(const char *text, size_t limit, size_t *columns)
{
    size_t bytes = plain_prefix(text);
    *columns = bytes = MIN(bytes, limit);
    while (text[bytes]) {
        wchar_t character = 0;
        size_t size = decode(text + bytes, &character);
        int width = size ? wcwidth(character) : 1;
        if (*columns + (size_t)MAX(width, 0) > limit)
            break;
        *columns += (size_t)MAX(width, 0);
        bytes += MAX(size, 1);
    }
    return bytes;
}

size_t text_width(const char *text)
{
    size_t columns = 0;
    measure(text, SIZE_MAX, &columns);
    return columns;
}

size_t text_prefix_fitting(const char *text, size_t columns)
{
    size_t used = 0;
    return measure(text, columns, &used);
}

bool text_starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool text_ends_with(const char *text, const char *suffix)
{
    size_t length = strlen(text), suffix_length = strlen(suffix);
    return length >= suffix_length && strcmp(text + length - suffix_length, suffix) == 0;
}

/* fnmatch() first makes wide characters of both strings, so it is asked only if the glob's first
 * plain characters are in the text. */
static bool may_match(const char *glob, const char *text)
{
    size_t stars = strspn(glob, "*"), plain = strcspn(glob + stars, "*?[\\");
    return stars ? memmem(text, strlen(text), glob + stars, plain) != NULL
                 : strncmp(text, glob, plain) == 0;
}

bool text_matches_any(const char *text, const char *const *globs, size_t count)
{
    for (size_t i = 0; text && i < count; i++) {
        if (may_match(globs[i], text) && fnmatch(globs[i], text, 0) == 0)
            return true;
    }
    return false;
}

const char *path_base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

bool text_to_number(const char *text, uint64_t *number)
{
    if (!isdigit((unsigned char)text[0]))
        return false;
    char *end = NULL;
    errno = 0;
    *number = strtoull(text, &end, tolower((unsigned char)text[1]) == 'x' ? 16 : 10);
    return !errno && !*end;
}
