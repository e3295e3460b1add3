/* The kernel's perf_mem_data_src word: what the hardware knows about one access. */
#pragma once

#include "base/buffer.h"
#include "base/word_list.h"
#include "sample/sample.h"

enum data_source_part {
    PART_LEVEL,
    PART_SNOOP,
    PART_TLB,
    PART_LOCKED,
    PART_BLOCKED,
    PART_COUNT,
};

enum access_op data_source_op(uint64_t data_source);
/** The word with its operation replaced. A zero word becomes "nothing else known". */
uint64_t data_source_with_op(uint64_t data_source, enum access_op op);
/** NULL for OP_UNKNOWN. */
const char *access_op_name(enum access_op op);
/** Whether another core's cache held the line, modified. */
bool data_source_is_hitm(uint64_t data_source);
/** Whether it came from another core's cache, modified or not. Arm says this in place of HitM. */
bool data_source_is_peer(uint64_t data_source);
/** Whether it came from another node or, on AMD, another core complex. */
bool data_source_is_remote(uint64_t data_source);
bool data_source_has_level(uint64_t data_source);

enum reach {
    REACH_UNKNOWN,
    REACH_WITHIN_L2,
    REACH_PAST_L2, /* or to a line that was still on its way */
};

enum reach data_source_reach(uint64_t data_source);
/** The word with its level replaced by "L3 miss". */
uint64_t data_source_with_l3_miss(uint64_t data_source);
/** Appends the part in the words that perf uses; nothing where it is not available. */
void data_source_describe(uint64_t word, enum data_source_part part, struct buffer *out);
/** Appends all that data_source_describe() can make of the part, some of it more than once. */
void data_source_list(enum data_source_part part, struct word_list *out);
