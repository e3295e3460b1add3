/* Decodes one perf record, as a ring or a file holds it, into a struct record. */
#pragma once

#include "perfdata/recording.h"
#include "sample/record.h"

struct record_header {
    uint32_t type;
    uint16_t misc, size;
};

static inline struct record_header record_header_read(struct cursor *in)
{
    struct record_header header;
    cursor_copy(in, &header, sizeof header);
    if (in->swap)
        header = (struct record_header){bswap_32(header.type), bswap_16(header.misc),
                                        bswap_16(header.size)};
    return header;
}

/** The evsel that a record of a kernel type belongs to, or NULL. */
struct evsel *record_evsel(const struct recording *recording, struct span bytes);
/** The record's time, without decoding the rest; 0 if it has none. */
uint64_t record_time(const struct recording *recording, struct span bytes);
/** Likewise for a sample's ip. */
uint64_t record_ip(const struct recording *recording, struct span bytes);

/** Decodes a whole record of a kernel type; false if it is malformed or belongs to no evsel.
 *  The result borrows from the bytes. */
bool record_decode(const struct recording *recording, struct span bytes, struct record *record);
