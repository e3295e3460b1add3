/* What a recording holds of a hardware trace: the bytes of its AUX buffers, and what is needed to
 * read them. auxtrace/ turns that into samples. */
#pragma once

#include "perfdata/input.h"
#include "perfdata/recording.h"
#include "sample/record.h"

/** perf's numbers. */
enum aux_type {
    AUX_TYPE_NONE = 0,
    AUX_TYPE_INTEL_PT = 1,
    AUX_TYPE_INTEL_BTS = 2,
    AUX_TYPE_CORESIGHT = 3,
    AUX_TYPE_ARM_SPE = 4,
};

/** From the ticks of a trace to the time of records: the time_* members of a ring's first page. */
struct time_conversion {
    uint64_t shift, multiplier, zero; /* the multiplier is 0 if there is no conversion */
    uint64_t cycles, mask;            /* for a counter of less than 64 bits; else the mask is 0 */
};

/** The bytes that one AUXTRACE record carries, with up to 7 zeros of padding. */
struct aux_chunk {
    uint32_t index, tid, cpu; /* of its stream; NO_CPU if that follows a thread */
    uint64_t offset;          /* in the stream */
    uint64_t reference;       /* the ticks at which it was copied, or 0 */
    uint64_t size;
    uint8_t *bytes;    /* owned; NULL if they are left in the file */
    uint64_t position; /* there */
};

/** A place where the kernel found a stream's buffer full, or lost bytes otherwise. */
struct aux_break {
    uint64_t offset;
    uint32_t tid, cpu;
};

/** Zero-initialised, it has no trace. */
struct aux_data {
    uint32_t wanted_types; /* a bit for each type whose chunks are to be kept */
    uint32_t type;
    bool has_trace;     /* even if it is not kept */
    VEC(uint64_t) info; /* the words of AUXTRACE_INFO */
    struct time_conversion time;
    VEC(struct aux_chunk) chunks; /* as they came; whoever decodes them takes them out */
    VEC(struct aux_break) breaks;
    uint64_t collisions; /* AUX records that say that the hardware dropped samples */
    struct input *file;  /* owned, or NULL */
};

void aux_data_clear(struct aux_data *data);
static inline bool aux_data_is_wanted(const struct aux_data *data)
{
    return data->type < 32 && data->wanted_types >> data->type & 1;
}

/** Each takes the body of such a record; the cursor overruns if that is malformed. */
void aux_data_take_info(struct aux_data *data, struct cursor *in);
void aux_data_take_time_conversion(struct aux_data *data, struct cursor *in);
/** Of an AUXTRACE record. The result has no bytes yet. */
struct aux_chunk aux_chunk_decode(struct cursor *in);
/** Takes a RECORD_AUX. */
void aux_data_take_flags(struct aux_data *data, const struct record *record);

uint64_t time_from_ticks(const struct time_conversion *conversion, uint64_t ticks);
