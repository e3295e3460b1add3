#include "base/buffer.h"

#include <stdio.h>
#include <string.h>

void buffer_clear(struct buffer *buffer)
{
    free(buffer->bytes);
    *buffer = (struct buffer){0};
}

void buffer_consume(struct buffer *buffer, size_t size)
{
    buffer->size -= size;
    vec_shift(buffer->bytes, size, 0, buffer->size, 1);
}

void buffer_u16(struct buffer *buffer, uint16_t value)
{
    buffer_append(buffer, &value, sizeof value);
}

void buffer_u32(struct buffer *buffer, uint32_t value)
{
    buffer_append(buffer, &value, sizeof value);
}

void buffer_u64(struct buffer *buffer, uint64_t value)
{
    buffer_append(buffer, &value, sizeof value);
}

void buffer_align(struct buffer *buffer, size_t start)
{
    buffer_repeat(buffer, 0, (start - buffer->size) % 8);
}

void buffer_puts(struct buffer *buffer, const char *text)
{
    buffer_append(buffer, text, strlen(text));
}

void buffer_vprintf(struct buffer *buffer, const char *format, va_list arguments)
{
    OWNED_MEMORY char *text = NULL;
    if (vasprintf(&text, format, arguments) < 0)
        abort();
    buffer_puts(buffer, text);
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
    BUFFER_PRINT_ARGUMENTS(buffer, format);
}

/* printf would take most of the time that `script` spends on a sample. */
static inline void append_digits(struct buffer *buffer, uint64_t value, unsigned base, size_t count)
{
    uint8_t *digits = buffer_room(buffer, count);
    buffer->size += count;
    for (; count--; value /= base)
        digits[count] = (uint8_t) "0123456789abcdef"[value % base];
}

void buffer_decimal(struct buffer *buffer, uint64_t value)
{
    size_t count = 1;
    for (uint64_t power = 1; power <= value / 10; power *= 10)
        count++;
    append_digits(buffer, value, 10, count);
}

void buffer_hex(struct buffer *buffer, uint64_t value)
{
    buffer_append(buffer, "0x", 2);
    append_digits(buffer, value, 16, (size_t)(64 - __builtin_clzll(value | 1) + 3) / 4);
}

const char *buffer_text(struct buffer *buffer)
{
    *buffer_room(buffer, 1) = 0;
    return (const char *)buffer->bytes;
}
