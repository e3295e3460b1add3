/* The one way to read untrusted bytes. A read past the end gives zero and sets `overrun`, so a
 * decoder reads like its format and checks once. */
#pragma once

#include <byteswap.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/** Borrowed bytes. */
struct span {
    const uint8_t *bytes;
    size_t size;
};

struct cursor {
    const uint8_t *next;
    size_t left;
    bool swap; /* the writer had the other byte order */
    bool overrun;
};

static inline struct cursor cursor_over(struct span span, bool swap)
{
    return (struct cursor){.next = span.bytes, .left = span.size, .swap = swap};
}

/** The next `size` bytes, or an empty span. */
static inline struct span cursor_span(struct cursor *in, uint64_t size)
{
    if (size > in->left) {
        in->overrun = true;
        in->left = 0;
        return (struct span){0};
    }
    struct span span = {.bytes = in->next, .size = size};
    if (size) {
        in->next += size;
        in->left -= size;
    }
    return span;
}

/** As cursor_span, for a count that may be large enough to overflow. */
static inline struct span cursor_array(struct cursor *in, uint64_t count, size_t item_size)
{
    return cursor_span(in, count > in->left ? UINT64_MAX : count * item_size);
}

static inline void cursor_copy(struct cursor *in, void *out, size_t size)
{
    if (__builtin_expect(size > in->left, 0)) {
        in->overrun = true;
        in->left = 0;
        memset(out, 0, size);
    } else if (size) {
        memcpy(out, in->next, size);
        in->next += size;
        in->left -= size;
    }
}

static inline uint8_t cursor_u8(struct cursor *in)
{
    uint8_t value;
    cursor_copy(in, &value, sizeof value);
    return value;
}

static inline uint16_t cursor_u16(struct cursor *in)
{
    uint16_t value;
    cursor_copy(in, &value, sizeof value);
    return in->swap ? bswap_16(value) : value;
}

static inline uint32_t cursor_u32(struct cursor *in)
{
    uint32_t value;
    cursor_copy(in, &value, sizeof value);
    return in->swap ? bswap_32(value) : value;
}

static inline uint64_t cursor_u64(struct cursor *in)
{
    uint64_t value;
    cursor_copy(in, &value, sizeof value);
    return in->swap ? bswap_64(value) : value;
}

/** The C string that comes next; "" and an overrun if it has no end. */
static inline const char *cursor_next_string(struct cursor *in)
{
    const uint8_t *end = in->left ? memchr(in->next, 0, in->left) : NULL;
    struct span string = cursor_span(in, end ? (size_t)(end - in->next) + 1 : UINT64_MAX);
    return end ? (const char *)string.bytes : "";
}

/** The C string that starts a field of `size` bytes; "" and an overrun if it has no end. */
static inline const char *cursor_string(struct cursor *in, uint64_t size)
{
    struct span field = cursor_span(in, size);
    if (field.size && memchr(field.bytes, 0, field.size))
        return (const char *)field.bytes;
    in->overrun |= field.size != 0;
    return "";
}
