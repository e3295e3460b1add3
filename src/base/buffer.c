#include "base/buffer.h"

#include <endian.h>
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
#define MAX_DIGITS ((size_t)20)

void buffer_decimal(struct buffer *buffer, uint64_t value)
{
    uint8_t *room = buffer_room(buffer, MAX_DIGITS);
    size_t count = 1;
    for (uint64_t power = 1; power <= value / 10; power *= 10)
        count++;
    buffer->size += count;
    for (; count > 1; value /= 100) {
        unsigned pair = (unsigned)(value % 100);
        room[--count] = (uint8_t)('0' + pair % 10);
        room[--count] = (uint8_t)('0' + pair / 10);
    }
    if (count)
        room[0] = (uint8_t)('0' + value);
}

/* Eight digits at once, in the order of memory. */
static uint64_t hex_digits(uint32_t value)
{
    const uint64_t ones = UINT64_MAX / UINT8_MAX;
    uint64_t spread = value;
    spread = (spread | spread << 16) & UINT64_C(0x0000ffff0000ffff);
    spread = (spread | spread << 8) & UINT64_C(0x00ff00ff00ff00ff);
    spread = (spread | spread << 4) & ones * 0xf;
    uint64_t letters = (spread + ones * 6) >> 4 & ones;
    return htobe64(spread + ones * '0' + letters * ('a' - '0' - 10));
}

void buffer_hex(struct buffer *buffer, uint64_t value)
{
    unsigned unused_bits = (unsigned)__builtin_clzll(value | 1) & ~3U;
    value <<= unused_bits;
    const uint64_t digits[] = {hex_digits((uint32_t)(value >> 32)), hex_digits((uint32_t)value)};
    buffer_append(buffer, "0x", 2);
    buffer_append(buffer, digits, sizeof digits);
    buffer->size -= unused_bits / 4;
}

const char *buffer_text(struct buffer *buffer)
{
    *buffer_room(buffer, 1) = 0;
    return (const char *)buffer->bytes;
}
