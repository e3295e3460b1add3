/* perf's TRACING_DATA section: the formats of a recording's tracepoints, as tracefs had them. */
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"

/** One `format` file. It borrows from the section. */
struct format_file {
    uint64_t id; /* the tracepoint's config */
    const char *system;
    struct span name, text;
};

/** Zero-initialised, it has no formats. */
struct tracing_data {
    struct buffer section;
    VEC(struct format_file) formats; /* by id */
    struct span printk_formats;      /* lines of an address and the kernel's string there */
    uint8_t long_size;
    bool is_big_endian;
};

void tracing_data_clear(struct tracing_data *data);
/** Replaces the data with a copy of the section. If that is malformed, it keeps the formats before
 *  the damage and gives false. */
bool tracing_data_take(struct tracing_data *data, struct span section);
/** NULL if it has none for the tracepoint. */
const struct format_file *tracing_data_format(const struct tracing_data *data, uint64_t id);
/** Makes the data from tracefs' folder `events`, for tracepoints named "system:event". Those whose
 *  format cannot be read are left out. */
void tracing_data_read(struct tracing_data *data, const char *folder, const char *const *names,
                       size_t count);
