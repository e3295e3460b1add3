/* The CFI row for a pc, cached: how to find the CFA and the caller's registers. For code without
 * CFI it is derived from the function's own instructions.
 *
 * Addresses are link-time addresses, and registers have perf's numbers. */
#pragma once

#include "flow/code_cache.h"

enum step_kind {
    STEP_UNKNOWN,
    STEP_PLAIN,      /* a register plus an offset, and registers saved at offsets from that */
    STEP_EXPRESSION, /* takes DWARF expressions, and so libunwind */
    STEP_SIGNAL,     /* the kernel's frame has all the registers */
};

struct frame_step {
    enum step_kind kind;
    bool is_outermost, is_signal_return;
    bool follows_call;        /* of a return address: control can really have left from there */
    bool is_handing_over;     /* to an exception's handler, so its caller's registers are gone */
    bool has_frame_record;    /* the frame pointer points at the caller's and the return address */
    bool keeps_frame_pointer; /* the register still holds the caller's */
    bool is_from_go_table;    /* go_step_for_frame() has yet to say which of those two holds */
    unsigned go_traits;
    uint8_t cfa_register; /* NO_REGISTER if the CFA is not that plus an offset */
    int32_t cfa_offset;
    /* From the CFA to what would be a frame record, if the frame pointer pointed at it; or 0. */
    int32_t record_offset;
    uint64_t lost_registers;
    uint8_t saved_count;
    struct saved_register saved[MAX_SAVED_REGISTERS];

    /* Private. */
    bool has_size, has_read_record, shows_record;
    uint32_t size;
};

struct step_cache;

/** Borrows `code`. */
struct step_cache *step_cache_new(struct code_cache *code);
void step_cache_free(struct step_cache *cache);

/** The binary's architecture must be a known one. Valid until the next call. */
const struct frame_step *frame_step_at(struct step_cache *cache, struct binary *binary, uint64_t pc,
                                       bool is_return_address) __attribute__((returns_nonnull));
/** Whether the code shows that the frame pointer is at the step's `record_offset` there. */
bool frame_has_record_at(struct step_cache *cache, struct binary *binary, uint64_t pc,
                         bool is_return_address);
/** The distance from sp up to the CFA at a return address, if the code makes it always the same;
 *  else 0. */
uint32_t frame_size_at(struct step_cache *cache, struct binary *binary, uint64_t return_address);
