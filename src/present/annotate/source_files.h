/* The lines of source files, each file read once. */
#pragma once

#include "base/buffer.h"
#include "base/table.h"
#include "base/vec.h"

#include <time.h>

struct source_file {
    const char *key;    /* the interned path that DWARF gives */
    struct buffer text; /* with a terminator in place of each line's end */
    VEC(size_t) starts; /* of the lines; empty if the file cannot be read */
    uint64_t modified;  /* in nanoseconds since the epoch */
};

struct source_files {
    const char *directory;
    struct table all;
};

/** A file is looked for under `directory`, by ever shorter ends of its path, and then at the path
 *  itself. `directory` is borrowed, and may be NULL. */
struct source_files source_files_make(const char *directory);
void source_files_clear(struct source_files *files);

/** Valid until the next call. */
const struct source_file *source_files_find(struct source_files *files, const char *path);
/** Without its indent; NULL if the file has no such line. Lines count from 1. */
const char *source_file_line(const struct source_file *file, unsigned number);
