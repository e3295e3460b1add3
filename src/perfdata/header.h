/* The header of a perf.data file, and the sections that it points to. */
#pragma once

#include "base/destination.h"
#include "perfdata/input.h"
#include "perfdata/recording.h"

struct data_extent {
    bool has_ring_files; /* the samples are in files beside this one */
    bool is_unfinished;  /* the writer never got to the end */
    uint64_t end;        /* of the data; UINT64_MAX if it runs to the end of the input */
    /* Where simpleperf has put the mappings that were there from the start, as records. */
    uint64_t first_records_offset, first_records_size;
    bool has_whole_frames; /* each compressed record stands alone, as memprof's do */
};

/** By memprof or any perf, finished or not. */
extern const struct file_kind recording_kind;

/** Whether the path names a regular file that begins as a recording or an archive does. */
bool header_begins_file(const char *path);
/** Reads the header into the recording and leaves the input at the first record. */
struct error *header_read(struct input *input, struct recording *recording,
                          struct data_extent *extent) MUST_CHECK;
