/* A moduledata and a pclntab in each format, for two functions. main.outer has sort.inner inlined
 * in its second half, and runtime.goexit follows it after some padding. */
#pragma once

#include "base/buffer.h"
#include "binary/go_table.h"

enum fake_go_release {
    FAKE_GO_1_16,
    FAKE_GO_1_18,
    FAKE_GO_1_20,
    FAKE_GO_RELEASES,
};

enum {
    FAKE_GO_BASE = 0x1000, /* the address of the moduledata, and of the image's first byte */
    FAKE_GO_OUTER = 0x9000,
    FAKE_GO_GOEXIT = 0x9020,
    FAKE_GO_BYTES = 0x400,
    /* Offsets in the image. */
    FAKE_GO_HEADER = 0x190,
    FAKE_GO_NAMES = 0x1e0,
    FAKE_GO_UNITS = 0x210,
    FAKE_GO_FILES = 0x220,
    FAKE_GO_VALUES = 0x280,
    FAKE_GO_TREE = 0x2b0,
    FAKE_GO_RECORDS = 0x2d0,
};

static inline struct span fake_go_bytes_at(void *image, uint64_t address)
{
    const struct buffer *buffer = image;
    struct cursor in = cursor_over((struct span){buffer->bytes, buffer->size}, false);
    cursor_span(&in, address - FAKE_GO_BASE);
    return cursor_span(&in, in.left);
}

static inline uint64_t fake_go_pointer_at(void *image, uint64_t address)
{
    struct cursor in = cursor_over(fake_go_bytes_at(image, address), false);
    return cursor_u64(&in);
}

/** Borrows the image. */
static inline struct go_table *fake_go_find(struct buffer *image)
{
    return go_table_find((struct go_memory){image, fake_go_bytes_at, fake_go_pointer_at},
                         FAKE_GO_BASE, FAKE_GO_BASE + FAKE_GO_HEADER);
}

static inline void fake_go_move_to(struct buffer *out, size_t offset)
{
    buffer_repeat(out, 0, offset - out->size);
}

static inline void fake_go_address(struct buffer *out, enum fake_go_release release,
                                   uint64_t address, uint64_t base)
{
    if (release == FAKE_GO_1_16)
        buffer_u64(out, address);
    else
        buffer_u32(out, (uint32_t)(address - base));
}

/* `values` are the offsets of its frame sizes, files, lines and inline indices. */
static inline void fake_go_record(struct buffer *out, enum fake_go_release release, uint64_t start,
                                  uint32_t name, const uint32_t values[4])
{
    fake_go_address(out, release, start, FAKE_GO_OUTER);
    const uint32_t words[] = {name, 0, 0, values[0], values[1], values[2], 3, 0};
    buffer_append(out, words, sizeof words);
    buffer_repeat(out, 0, release == FAKE_GO_1_20 ? 7 : 3);
    buffer_u8(out, 4);
    buffer_u64(out, 0);
    buffer_u32(out, values[3]);
    buffer_repeat(out, 0, release == FAKE_GO_1_16 ? -out->size % 8 : 0);
    for (unsigned i = 0; i < 4; i++)
        fake_go_address(out, release, i == 3 ? FAKE_GO_BASE + FAKE_GO_TREE : 0, FAKE_GO_BASE);
}

static inline struct buffer fake_go_table(enum fake_go_release release)
{
    static const uint32_t magics[] = {0xfffffffa, 0xfffffff0, 0xfffffff1};
    static const char names[] = "main.outer\0sort.inner\0runtime.goexit";
    static const char files[] = "/app/main.go\0/go/src/sort/sort.go\0/go/src/runtime/asm.s";
    static const uint32_t units[] = {0, 13, 34};
    // clang-format off
    static const uint8_t values[] = {
        0,
        2, 4, 48, 12, 0,   /* 1: no frame for 4 bytes, then one of 24 bytes */
        2, 8, 2, 8, 0,     /* 6: file 0, then 1 */
        22, 8, 60, 8, 0,   /* 11: line 10, then 40 */
        0, 8, 2, 8, 0,     /* 16: not inlined, then index 0 */
        2, 4, 0,           /* 21: no frame */
        6, 4, 0,           /* 24: file 2, or line 2 */
    };
    // clang-format on
    uint64_t module[FAKE_GO_HEADER / 8] = {FAKE_GO_BASE + FAKE_GO_HEADER,
                                           FAKE_GO_BASE + FAKE_GO_NAMES, [22] = FAKE_GO_OUTER};
    module[release == FAKE_GO_1_20 ? 40 : 38] = FAKE_GO_BASE;
    struct buffer out = {0};
    buffer_append(&out, module, sizeof module);
    buffer_u32(&out, magics[release]);
    buffer_append(&out, "\0\0\1\10", 4);
    buffer_u64(&out, 2);
    buffer_repeat(&out, 0, release == FAKE_GO_1_16 ? 8 : 16);
    const uint64_t parts[] = {FAKE_GO_NAMES, FAKE_GO_UNITS, FAKE_GO_FILES, FAKE_GO_VALUES,
                              FAKE_GO_RECORDS};
    const struct span contents[] = {{(const uint8_t *)names, sizeof names},
                                    {(const uint8_t *)units, sizeof units},
                                    {(const uint8_t *)files, sizeof files},
                                    {values, sizeof values}};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        buffer_u64(&out, parts[i] - FAKE_GO_HEADER);
    for (size_t i = 0; i < COUNT_OF(contents); i++) {
        fake_go_move_to(&out, parts[i]);
        buffer_append(&out, contents[i].bytes, contents[i].size);
    }
    fake_go_move_to(&out, FAKE_GO_TREE + (release == FAKE_GO_1_20 ? 4 : 12));
    buffer_u32(&out, 11);
    buffer_u32(&out, 4);

    const uint64_t starts[] = {FAKE_GO_OUTER, FAKE_GO_GOEXIT, FAKE_GO_GOEXIT + 4};
    const uint64_t records[] = {0x30, 0x90, 0};
    fake_go_move_to(&out, FAKE_GO_RECORDS);
    for (size_t i = 0; i < COUNT_OF(starts); i++) {
        fake_go_address(&out, release, starts[i], FAKE_GO_OUTER);
        fake_go_address(&out, release, records[i], 0);
    }
    fake_go_move_to(&out, FAKE_GO_RECORDS + records[0]);
    fake_go_record(&out, release, starts[0], 0, (uint32_t[]){1, 6, 11, 16});
    fake_go_move_to(&out, FAKE_GO_RECORDS + records[1]);
    fake_go_record(&out, release, starts[1], 22, (uint32_t[]){21, 24, 24, 0});
    fake_go_move_to(&out, FAKE_GO_BYTES);
    return out;
}
