#include "arch/x86/pt/timing.h"

#define TSC_PACKET_BITS 56
#define TMA_CRYSTAL_MASK 0xffffU
#define MTC_BITS 8

/* The clocks are read at slightly different moments, and time must not go back. */
static void advance(struct timing *timing, uint64_t ticks, bool is_traced)
{
    struct trace_clock *clock = &timing->clock;
    clock->updates++;
    if (ticks <= clock->ticks)
        return;
    if (!timing->settings.counts_cycles && is_traced && clock->ticks && timing->settings.tick_ratio)
        clock->cycles += (ticks - clock->ticks) * clock->core_ratio / timing->settings.tick_ratio;
    clock->ticks = ticks;
}

static void restart_cycles(struct timing *timing)
{
    timing->cycles_start = timing->clock.ticks;
    timing->cycles_elapsed = 0;
}

static void take_tsc(struct timing *timing, uint64_t low_bits, bool is_traced)
{
    const uint64_t range = UINT64_C(1) << TSC_PACKET_BITS;
    uint64_t near = timing->clock.ticks ? timing->clock.ticks : timing->reference;
    uint64_t least = near - MIN(near, range / 2);
    timing->last_tsc = least + (low_bits - least) % range;
    timing->crystal_start = 0;
    advance(timing, timing->last_tsc, is_traced);
}

static void take_tma(struct timing *timing, struct pt_packet_tma tma)
{
    timing->crystal_start = timing->last_tsc ? timing->last_tsc - tma.fc : 0;
    timing->crystal_elapsed = 0;
    timing->crystal = tma.ctc;
    timing->crystal_mask = TMA_CRYSTAL_MASK;
}

static void take_mtc(struct timing *timing, uint8_t bits, bool is_traced)
{
    const struct trace_clock_settings *settings = &timing->settings;
    if (!timing->crystal_start || !settings->crystal_denominator)
        return;
    uint32_t crystal = (uint32_t)bits << settings->mtc_period;
    uint32_t mask = (1U << (MTC_BITS + settings->mtc_period)) - 1;
    /* The same bits again are a whole turn later. */
    timing->crystal_elapsed += ((crystal - timing->crystal - 1) & mask & timing->crystal_mask) + 1;
    timing->crystal = crystal;
    timing->crystal_mask = mask;
    advance(timing,
            timing->crystal_start + timing->crystal_elapsed * settings->crystal_numerator /
                                        settings->crystal_denominator,
            is_traced);
}

static void take_cyc(struct timing *timing, uint64_t cycles, bool is_traced)
{
    timing->cycles_elapsed += cycles;
    timing->clock.cycles += is_traced ? cycles : 0;
    if (!timing->cycles_start || !timing->clock.core_ratio)
        timing->clock.updates++;
    else
        advance(timing,
                timing->cycles_start +
                    timing->cycles_elapsed * timing->settings.tick_ratio / timing->clock.core_ratio,
                is_traced);
}

void timing_take(struct timing *timing, const struct pt_packet *packet, bool is_traced)
{
    bool follows_cycles = timing->follows_cycles;
    timing->follows_cycles = packet->type == ppt_cyc;
    switch (packet->type) {
    case ppt_tsc:
        take_tsc(timing, packet->payload.tsc.tsc, is_traced);
        break;
    case ppt_mtc:
        take_mtc(timing, packet->payload.mtc.ctc, is_traced);
        break;
    case ppt_tma:
        take_tma(timing, packet->payload.tma);
        return;
    case ppt_cyc:
        take_cyc(timing, packet->payload.cyc.value, is_traced);
        return;
    case ppt_cbr:
        if (timing->clock.core_ratio != packet->payload.cbr.ratio)
            restart_cycles(timing);
        timing->clock.core_ratio = packet->payload.cbr.ratio;
        return;
    default:
        return;
    }
    /* Otherwise the next CYC packet also counts cycles from before this time. */
    if (follows_cycles)
        restart_cycles(timing);
}

void timing_interrupt(struct timing *timing)
{
    timing->crystal_start = timing->cycles_start = 0;
}
