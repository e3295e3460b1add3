/* The parts of Intel PT that are its architecture's own: the packets, their clocks, and which
 * instructions they speak of. They are built only with libipt. */
#pragma once

#include "base/cursor.h"
#include "base/memory.h"

/** How an instruction changes the flow of control, as far as a trace tells them apart. */
enum transfer {
    TRANSFER_NONE,
    TRANSFER_CONDITIONAL, /* has an outcome in the trace */
    TRANSFER_JUMP,        /* this and the next have nothing there */
    TRANSFER_CALL,
    TRANSFER_RETURN,        /* has a target there, or the outcome `taken` for that of its call */
    TRANSFER_INDIRECT_JUMP, /* this and the rest have a target */
    TRANSFER_INDIRECT_CALL,
    TRANSFER_FAR_CALL, /* a system call or the like */
    TRANSFER_FAR_RETURN,
    TRANSFER_INTERRUPT, /* comes between instructions */
};

struct traced_instruction {
    uint8_t length; /* 0 if the bytes are no instruction */
    enum transfer transfer;
    int32_t distance; /* of a direct target, from the instruction's end */
};

struct traced_instruction intel_pt_instruction(struct span code, bool is_32_bit);

/** As of the latest timing packet. */
struct trace_clock {
    uint64_t ticks;      /* 0 until the trace has told them */
    uint64_t cycles;     /* of the core, while it was traced */
    uint32_t updates;    /* counts the timing packets */
    uint32_t core_ratio; /* of the core's clock to the bus's; 0 if not known */
};

enum flow_packet_kind {
    PACKET_OUTCOMES,  /* TNT */
    PACKET_TARGET,    /* TIP */
    PACKET_ENABLE,    /* TIP.PGE */
    PACKET_DISABLE,   /* TIP.PGD */
    PACKET_INTERRUPT, /* a FUP whose target is the next packet */
    PACKET_POSITION,  /* any other FUP: the instruction at `ip` is the next to run */
    PACKET_SYNC,      /* all from PSB to PSBEND, which may have a position too */
    PACKET_OVERFLOW,  /* OVF: the CPU has dropped packets */
    PACKET_DAMAGE,    /* the bytes up to the next PSB are skipped */
};

struct flow_packet {
    enum flow_packet_kind kind;
    uint64_t ip;       /* 0 if it has none */
    uint64_t outcomes; /* 1 for taken; the oldest is the highest of `count` bits */
    unsigned count;
    bool is_in_guest;         /* the code at `ip` is a virtual machine's */
    struct trace_clock clock; /* before it, whereas a PSB's own time is that of its position */
};

struct trace_clock_settings {
    unsigned mtc_period;                             /* as in the event's config */
    uint32_t crystal_numerator, crystal_denominator; /* ticks for each of the crystal's */
    uint32_t tick_ratio;                             /* of the ticks to the bus's clock */
    bool counts_cycles; /* else they are estimated from the ticks and the two ratios */
};

/** Reads one stream. */
struct intel_pt_reader;

struct intel_pt_reader *intel_pt_reader_new(const struct trace_clock_settings *settings);
void intel_pt_reader_free(struct intel_pt_reader *reader);
/** Copies the stream's next bytes. Unless they continue the last, reading starts at their first
 *  PSB. `reference` is any count of ticks from about their time, for the bits that packets lack. */
void intel_pt_reader_feed(struct intel_pt_reader *reader, struct span bytes, bool is_continued,
                          uint64_t reference);
/** False if it needs more bytes. */
bool intel_pt_reader_next(struct intel_pt_reader *reader, struct flow_packet *out);
/** Valid as long as the reader, and follows it. */
const struct trace_clock *intel_pt_reader_clock(const struct intel_pt_reader *reader);
