/* Reads an archive: a recording and the files that name it. doc/format.md is the specification.
 *
 * A member's name is a key to look it up by, and never a path to open or to write. */
#pragma once

#include "base/destination.h"
#include "perfdata/input.h"

#define ARCHIVE_MAGIC UINT64_C(0x4352415f4d454d89) /* "\x89MEM_ARC" */
#define ARCHIVE_VERSION 1
#define ARCHIVE_ALIGNMENT 8
#define MAX_MEMBER_NAME_BYTES 8192

enum member_kind {
    MEMBER_END,
    MEMBER_RECORDING,
    MEMBER_RING_FILE,
    MEMBER_TIME,
    MEMBER_BINARY,
    MEMBER_DEBUG_FILE,
    MEMBER_DWZ_FILE,
    MEMBER_DWO_FILE,
    MEMBER_JIT_MAP,
    MEMBER_KALLSYMS,
    MEMBER_VMLINUX,
    MEMBER_PACKAGE,
    MEMBER_KIND_COUNT,
};

struct member {
    struct member_key {
        uint64_t kind;
        uint64_t name[2]; /* its hash */
    } key;
    uint64_t offset, size; /* of its contents */
};

struct archive;

extern const struct file_kind archive_kind;

struct member_key member_key_of(enum member_kind kind, const char *name);

/** Leaves *out NULL if the input, of which nothing is consumed, does not start as an archive does.
 *  Else it checks all of it. A damaged member that is no part of the recording is left out with a
 * warning. */
struct error *archive_open(struct input *input, struct archive **out) MUST_CHECK;
void archive_free(struct archive *archive);
DEFINE_OWNED(archive)

/** NULL if there is none, or no archive. */
const struct member *archive_find(const struct archive *archive, enum member_kind kind,
                                  const char *name);
/** In their order; NULL after the last. */
const struct member *archive_member_at(const struct archive *archive, size_t index);
/** That of the whole archive. */
int archive_descriptor(const struct archive *archive);
/** Replaces `out` with the member's contents. False if there is no such member. */
bool archive_read(const struct archive *archive, enum member_kind kind, const char *name,
                  struct buffer *out);
/** The member as an input of its own. */
struct error *archive_input(const struct archive *archive, const struct member *member,
                            struct input **out) MUST_CHECK;
