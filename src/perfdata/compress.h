/* Packs records into COMPRESSED records that perf reads. Each holds one zstd frame of whole
 * records, so a file that is cut loses only the frame that the cut goes through. */
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"

/** The most that one frame unpacks to. */
#define MAX_UNPACKED_BYTES ((size_t)64 << 10)

/** Appends the records. Those that would not shrink stay as they are. */
void compress_records(struct span records, int level, struct buffer *out);
