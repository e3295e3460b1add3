/* Writes an archive from start to end, so that it can go to a pipe. */
#pragma once

#include "perfdata/archive.h"

struct archive_writer;

/** Borrows the descriptor. `name` is for messages. */
struct archive_writer *archive_writer_new(int fd, const char *name);
void archive_writer_free(struct archive_writer *writer);
DEFINE_OWNED(archive_writer)

/** Does nothing without a writer, or if the member is there. archive_writer_finish() tells of a
 *  failure. */
void archive_add(struct archive_writer *writer, enum member_kind kind, const char *name,
                 struct span contents);
/** Adds all of a seekable input. */
struct error *archive_add_input(struct archive_writer *writer, enum member_kind kind,
                                const char *name, struct input *input) MUST_CHECK;
struct error *archive_writer_finish(struct archive_writer *writer) MUST_CHECK;

size_t archive_writer_count(const struct archive_writer *writer, enum member_kind kind);
uint64_t archive_writer_size(const struct archive_writer *writer);
