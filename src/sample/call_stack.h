/* Splits the kernel's callchains, and packs and unpacks the frames that a recording keeps. */
#pragma once

#include "base/buffer.h"
#include "base/vec.h"
#include "sample/evsel.h"

/* So many still fit in one record. */
#define MAX_FRAMES 1024

/** A kernel callchain without its context markers: 64-bit words, innermost first. */
struct chain_parts {
    struct span kernel, user;
};

struct chain_parts callchain_split(const struct sample *sample);

static inline size_t chain_length(struct span chain)
{
    return chain.size / sizeof(uint64_t);
}

static inline uint64_t chain_at(struct span chain, size_t index)
{
    uint64_t address;
    memcpy(&address, chain.bytes + index * sizeof address, sizeof address);
    return address;
}

/** An address inside the instruction that the frame is at. A return address itself may lie in the
 *  next line, scope or function. */
static inline uint64_t frame_lookup_pc(const struct frame *frame)
{
    return frame->pc - !frame->is_interrupted;
}

/** Whether the first frame has the sampled instruction's pc, but perhaps the stack pointer of the
 *  later interrupt. Where that frame lies is then a guess, and so are its callers. */
static inline bool sample_has_mixed_frame(const struct sample *sample)
{
    return sample->evsel->has_mixed_registers && sample->mode == MODE_USER && sample->calls.count &&
           sample->calls.frames[0].pc == sample->ip;
}

/** Whether its branch stacks are call stacks. With a filter for further kinds of branch, the LBR
 *  also holds those that never return. */
static inline bool evsel_has_lbr_calls(const struct evsel *evsel)
{
    const uint64_t others = PERF_SAMPLE_BRANCH_ANY | PERF_SAMPLE_BRANCH_ANY_RETURN |
                            PERF_SAMPLE_BRANCH_COND | PERF_SAMPLE_BRANCH_IND_JUMP;
    return evsel->attr.sample_type & PERF_SAMPLE_BRANCH_STACK &&
           (evsel->attr.branch_sample_type & (PERF_SAMPLE_BRANCH_CALL_STACK | others)) ==
               PERF_SAMPLE_BRANCH_CALL_STACK;
}

/** Whether call stacks were asked of it. */
static inline bool evsel_has_stacks(const struct evsel *evsel)
{
    return evsel->attr.sample_type & PERF_SAMPLE_CALLCHAIN || evsel_has_lbr_calls(evsel);
}

/** NULL for STACK_ABSENT. */
const char *stack_status_name(enum stack_status status);

struct frame_list {
    VEC(struct frame) frames;
};

/** The stack that was unpacked last. Zero-initialised, it is empty. */
struct unpacked_stack {
    struct buffer packed;
    /* Each of these has room for MAX_FRAMES, and is filled from its end. */
    struct frame *frames;
    uint32_t *bytes_after; /* each frame's own */
    uint32_t count;        /* 0 if its bytes were damaged */
};

void unpacked_stack_clear(struct unpacked_stack *stack);

/** Appends the frames in the compact form of doc/format.md. */
void call_stack_pack(const struct call_stack *calls, struct buffer *out);
/** Likewise for the callers that allocated a block. */
void block_callers_pack(const struct heap_block *block, struct buffer *out);
/** Gives the block as many of its packed callers as `storage` has room for. */
void block_callers_unpack(struct heap_block *block, uint64_t *storage, uint32_t capacity);
/** Gives the stack its packed frames, in place of those that `last` held. It is quick if they
 *  have the same outer frames. The stack is truncated at MAX_FRAMES, or where the bytes end inside
 * a frame. */
void call_stack_unpack(struct call_stack *calls, struct unpacked_stack *last);
