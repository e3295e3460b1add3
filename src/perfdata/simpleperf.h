/* What Android's simpleperf adds to perf.data: records, which have 32 bits for their size, and
 * features with its symbols and the names of its events. */
#pragma once

#include "perfdata/decode.h"

enum simpleperf_record_type {
    SIMPLEPERF_RECORD_FIRST = 32769,
    SIMPLEPERF_RECORD_KERNEL_SYMBOLS = 32769,
    SIMPLEPERF_RECORD_SPLIT = 32772, /* a piece of a longer record */
    SIMPLEPERF_RECORD_SPLIT_END = 32773,
    SIMPLEPERF_RECORD_EVENT_IDS = 32774,
    SIMPLEPERF_RECORD_TRACING_DATA = 32777,
    SIMPLEPERF_RECORD_LAST = 32800, /* leaves room for later versions */
};

/* Far above a list of the kernel's symbols, which is the longest. */
#define MAX_SIMPLEPERF_RECORD_BYTES ((size_t)256 << 20)

static inline bool record_is_of_simpleperf(struct record_header header)
{
    return header.type >= SIMPLEPERF_RECORD_FIRST && header.type <= SIMPLEPERF_RECORD_LAST;
}

/** Of a record of any type. */
static inline size_t record_size(struct record_header header)
{
    return header.size | (record_is_of_simpleperf(header) ? (size_t)header.misc << 16 : 0);
}

/** Early versions gave their tracing data the type of perf's, but put it inside the record. */
bool record_holds_tracing_data(struct record_header header);

/** Takes one of its records into the recording, and gathers pieces in `split`. False if the record
 *  is malformed. */
bool simpleperf_take_record(struct recording *recording, struct buffer *split, struct span record);

/* As struct feature_codec has them. */
void simpleperf_decode_files(struct recording *recording, struct cursor *in);
void simpleperf_decode_file_messages(struct recording *recording, struct cursor *in);
void simpleperf_decode_meta_info(struct recording *recording, struct cursor *in);
/** If the features show that the recording is simpleperf's, says what that means for its evsels. */
void simpleperf_adjust_evsels(struct recording *recording);
