/* A growable array of bytes, for building text and records. A zero-initialised buffer is empty. */
#pragma once

#include "base/vec.h"

#include <stdarg.h>
#include <stdint.h>
#include <string.h>

struct buffer {
    uint8_t *bytes;
    size_t size, capacity;
};

void buffer_clear(struct buffer *buffer);

/** Room for `size` more bytes, not yet counted in buffer->size. */
__attribute__((returns_nonnull)) static inline uint8_t *buffer_room(struct buffer *buffer,
                                                                    size_t size)
{
    buffer->bytes = vec_grow(buffer->bytes, &buffer->capacity, buffer->size + size, 1);
    return buffer->bytes + buffer->size;
}

static inline void buffer_append(struct buffer *buffer, const void *bytes, size_t size)
{
    if (size)
        memcpy(buffer_room(buffer, size), bytes, size);
    buffer->size += size;
}

static inline void buffer_repeat(struct buffer *buffer, char byte, size_t count)
{
    memset(buffer_room(buffer, count), byte, count);
    buffer->size += count;
}

/** Appends spaces. */
static inline void buffer_pad(struct buffer *buffer, size_t count)
{
    /* Mostly they are few, and a fixed number is written without a call. */
    const size_t usual_count = 32;
    if (count > usual_count) {
        buffer_repeat(buffer, ' ', count);
        return;
    }
    memset(buffer_room(buffer, usual_count), ' ', usual_count);
    buffer->size += count;
}

static inline void buffer_u8(struct buffer *buffer, uint8_t value)
{
    buffer_append(buffer, &value, sizeof value);
}

/** Drops the first `size` bytes. */
void buffer_consume(struct buffer *buffer, size_t size);

/* Integers in the host's byte order. */
void buffer_u16(struct buffer *buffer, uint16_t value);
void buffer_u32(struct buffer *buffer, uint32_t value);
void buffer_u64(struct buffer *buffer, uint64_t value);
/** Pads with zeros until a multiple of 8 bytes stands after offset `start`. */
void buffer_align(struct buffer *buffer, size_t start);

/* Text, without a terminator. */
void buffer_puts(struct buffer *buffer, const char *text);
void buffer_printf(struct buffer *buffer, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
void buffer_vprintf(struct buffer *buffer, const char *format, va_list arguments)
    __attribute__((format(printf, 2, 0)));
/** In a function like printf: appends what the arguments after its parameter `format` make. */
#define BUFFER_PRINT_ARGUMENTS(buffer, format)                                                     \
    do {                                                                                           \
        va_list arguments;                                                                         \
        va_start(arguments, format);                                                               \
        buffer_vprintf(buffer, format, arguments);                                                 \
        va_end(arguments);                                                                         \
    } while (0)
void buffer_decimal(struct buffer *buffer, uint64_t value);
/** With 0x before it. */
void buffer_hex(struct buffer *buffer, uint64_t value);
/** The contents as a C string, valid until the buffer changes. */
const char *buffer_text(struct buffer *buffer) __attribute__((returns_nonnull));
