/* Writes a perf.data file that is readable, by memprof and by perf, after every flush. perf
 * reads a compressed one only once it is finished. */
#pragma once

#include "perfdata/recording.h"
#include "sample/record.h"

struct writer;

/** Writes the header to an empty, seekable file. Borrows the descriptor and the recording, whose
 *  attrs come from attr_for_file(). `name` is for messages. */
struct error *writer_open(int fd, const char *name, const struct recording *recording,
                          struct writer **out) MUST_CHECK;
void writer_free(struct writer *writer);
DEFINE_OWNED(writer)

/** Records must come in time order. */
struct error *writer_add(struct writer *writer, const struct record *record) MUST_CHECK;
struct error *writer_flush(struct writer *writer) MUST_CHECK;
/** Flushes, and marks the file as finished. */
struct error *writer_finish(struct writer *writer) MUST_CHECK;
uint64_t writer_size(const struct writer *writer);
