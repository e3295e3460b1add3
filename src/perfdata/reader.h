/* Reads a perf.data file, memprof's or perf's, as records in time order.
 *
 * A file that is cut or damaged gives the records that can be read, and a warning. */
#pragma once

#include "base/file_times.h"
#include "perfdata/archive_writer.h"
#include "perfdata/aux_data.h"

struct reader;

/** Reads the header. "-" is standard input. The path may be an archive's. `copy`, unless NULL,
 *  gets the recording. */
struct error *reader_open(const char *path, struct archive_writer *copy, struct reader **out)
    MUST_CHECK;
/** Likewise, for a file that the user did not name: its damage gets no warning. */
struct error *reader_open_quietly(const char *path, struct reader **out) MUST_CHECK;
void reader_free(struct reader *reader);
DEFINE_OWNED(reader)

/** Owned by the reader. A piped recording adds to it while it is read. */
struct recording *reader_recording(const struct reader *reader);
/** Likewise. A trace that it wants is gathered ahead of the records that are passed on. */
struct aux_data *reader_aux_data(struct reader *reader);
/** Likewise. NULL unless the recording is in one. */
const struct archive *reader_archive(const struct reader *reader);
/** Those of the recording's file; zero for a pipe. */
struct file_times reader_times(const struct reader *reader);
/** The descriptor of that file, until reader_run(); -1 for a pipe or an archive. */
int reader_file(const struct reader *reader);
/** How much of the file has been read, from 0 to 1; 0 if its size is not known. */
double reader_fraction_read(const struct reader *reader);
/** Passes records to the sink from the start, whatever reader_run() has passed so far. Of a large
 *  recording's samples it passes only some, evenly spread. Call it once. It passes nothing unless
 * the recording is memprof's own, and is not being piped as it is made. */
struct error *reader_preview(struct reader *reader, struct record_sink sink) MUST_CHECK;
/** Passes every record to the sink. Call it once. */
struct error *reader_run(struct reader *reader, struct record_sink sink) MUST_CHECK;
