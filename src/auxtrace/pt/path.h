/* Follows one stream's packets through the code, and gives the path that was run, step by step.
 *
 * Where the code is missing or does not fit the packets, the path has a gap. It goes on at the next
 * packet that has an address. */
#pragma once

#include "auxtrace/pt/code.h"
#include "auxtrace/stream.h"

enum gap {
    GAP_NONE,
    GAP_CODE,     /* there is none at `from` */
    GAP_GUEST,    /* it is a virtual machine's */
    GAP_MISMATCH, /* the packets do not fit the instruction at `from` */
    GAP_RETURN,   /* it returns from a call that was made in an earlier gap */
    GAP_OVERFLOW,
    GAP_DAMAGE,
    GAP_CUT, /* bytes of the stream were lost */
};

/** Instructions that ran in a row, then a transfer of control or a gap. Each part may be absent. */
struct path_step {
    const uint16_t *offsets; /* of `count` instructions, from `start` */
    uint64_t start;
    uint32_t count;

    enum transfer transfer; /* TRANSFER_NONE for a branch that was not taken */
    enum gap gap;
    bool begins, ends; /* tracing does, at `to` or at `from`. It also begins again after a gap */
    bool follows_gap;  /* code is found again, at `start` */
    bool is_on_time;   /* the clock's time is known to have come when it ran */
    bool is_in_guest;  /* as to `to` */
    uint64_t from, to; /* 0 where not known */
    uint64_t after;    /* the address that follows `from` */
    struct trace_clock clock;
};

enum path_detail {
    PATH_WHOLE,
    /* These read no code. Each step has one instruction, whose address is in a packet. */
    PATH_ADDRESSES,
    PATH_SYNC_ADDRESSES,
};

struct path;

/** Borrows the code. */
struct path *path_new(struct traced_code *code, const struct trace_clock_settings *settings,
                      enum path_detail detail);
void path_free(struct path *path);

/** For when path_next() has given false. */
void path_feed(struct path *path, const struct aux_piece *piece);
/** Quickly passes up to `most` instructions whose steps would have no new time, no gap, and no
 *  transfer but branches and jumps, or with `passes_calls` calls and returns. Returns how many. */
uint32_t path_skim(struct path *path, const struct address_space *space, uint32_t most,
                   bool passes_calls);
/** False if it needs more bytes. No step reads the code at its `to`, so the space, which may be
 * NULL, can first be brought to that step's time. */
bool path_next(struct path *path, const struct address_space *space, struct path_step *out);
