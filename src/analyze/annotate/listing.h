/* A function's disassembly with its source lines, copied so that it outlasts the binary. */
#pragma once

#include "analyze/cell.h"
#include "resolve/resolved_sample.h"

/** Strings are interned, and NULL where they are not known. */
struct listing_line {
    uint64_t offset; /* into the function */
    const char *instruction;
    const char *srcline, *source_path;
    unsigned source_line;
    const char *call_srcline; /* in the function itself, where the instruction is inlined code */
    const char *data, *type, *member; /* that it accesses, going by the code alone */
};

struct listing {
    VEC(struct listing_line) lines; /* by offset */
};

struct listing_source {
    struct binary *binary; /* NULL if the code cannot be read */
    uint64_t start;        /* of the function */
    struct names *names;
    const struct ended_recording *recording;
};

void listing_clear(struct listing *listing);
/** Adds every instruction to an empty listing; none if the architecture cannot be decoded. */
void listing_add_function(struct listing *listing, const struct listing_source *source);
/** Adds the line unless it is there. */
void listing_add_line(struct listing *listing, const struct listing_source *source,
                      uint64_t offset);
