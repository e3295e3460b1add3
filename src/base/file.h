/* Small helpers for files. Those that return bool or NULL leave the cause in errno. */
#pragma once

#include "base/buffer.h"

#include <stdbool.h>

bool file_write_all(int fd, const void *bytes, size_t size);
/** Makes or replaces a private file. Others see the old one or the new one, whole. */
bool file_replace(const char *path, const void *bytes, size_t size);
/** Appends what is left to read. */
bool file_read_rest(int fd, struct buffer *out);
/** Appends the whole file. */
bool file_read_all(const char *path, struct buffer *out);
/** The first line without its end, or NULL. The caller frees it. */
char *file_first_line(const char *path);
/** The number that a file such as a sysctl holds, or `otherwise`. */
long file_number(const char *path, long otherwise);
/** A read-only descriptor, or -1 unless it is a regular file: paths from a recording may name
 *  devices and pipes, which must not be opened. */
int file_open_regular(const char *path);
/** The path of `name` in the directory that holds `path`. The caller frees it. */
char *path_beside(const char *path, const char *name);
/** Where the path's symbolic links lead, whether or not a file is there. `is_descriptor`, unless
 *  NULL, is set if they pass an open descriptor, as /dev/stdout does. The caller frees it. */
char *path_follow_links(const char *path, bool *is_descriptor);
/** The path of an entry in memprof's cache directory, or NULL without a home. The caller frees it.
 */
char *cache_path(const char *name);
/** $TMPDIR, or else /tmp. */
const char *temporary_directory(void);
/** Creates a private directory and its missing parents. */
bool directory_create(const char *path);
