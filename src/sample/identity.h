/* Identifies a mapped file by build id or contents, so that no other file is taken for it. */
#pragma once

#include "base/cursor.h"

#define MAX_IDENTITY_BYTES 20

enum identity_kind {
    IDENTITY_NONE,
    IDENTITY_BUILD_ID,     /* its first MAX_IDENTITY_BYTES */
    IDENTITY_CONTENT_HASH, /* XXH3-128 of a file that has no build id */
};

/** Has no padding, and unused bytes are zero, so it can be a table's key. */
struct file_identity {
    uint8_t kind, size;
    uint8_t bytes[MAX_IDENTITY_BYTES];
    /* Beside a build id, which a post-link optimiser leaves as it was; 0 if not known. */
    uint16_t code_checksum;
};

/** What the kernel knows a file by. All zero if not known. */
struct file_inode {
    uint32_t major, minor;
    uint64_t number, generation;
};

/** Stands for a file that was overwritten before the recorder could read it. No file has it. */
#define IDENTITY_OVERWRITTEN ((struct file_identity){.kind = IDENTITY_CONTENT_HASH, .size = 16})

struct file_identity identity_from(enum identity_kind kind, struct span bytes);
struct file_identity identity_of_contents(struct span contents);
/** Old versions of perf pad a short build id with zeros, so sizes may differ. Checksums are not
 *  compared. */
bool identity_equal(const struct file_identity *a, const struct file_identity *b);

struct identity_text {
    char hex[2 * MAX_IDENTITY_BYTES + 1];
};
struct identity_text identity_to_text(const struct file_identity *identity);
