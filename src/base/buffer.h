/* Bytes or text under construction. Zero is an empty buffer. */
#pragma once

#include "base/memory.h"

#include <stdarg.h>
#include <stdint.h>

struct buffer {
    uint8_t *bytes;
    size_t size, capacity;
};

void buffer_clear(struct buffer *buffer);
/** Room for `size` more bytes, not yet counted in buffer->size. */
uint8_t *buffer_room(struct buffer *buffer, size_t size) __attribute__((returns_nonnull));
void buffer_append(struct buffer *buffer, const void *bytes, size_t size);
void buffer_repeat(struct buffer *buffer, char byte, size_t count);
/** Drops the first `size` bytes. */
void buffer_consume(struct buffer *buffer, size_t size);

/* Integers in the host's byte order. */
void buffer_u8(struct buffer *buffer, uint8_t value);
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
void buffer_decimal(struct buffer *buffer, uint64_t value);
/** With 0x before it. */
void buffer_hex(struct buffer *buffer, uint64_t value);
/** The contents as a C string, valid until the buffer changes. */
const char *buffer_text(struct buffer *buffer) __attribute__((returns_nonnull));
