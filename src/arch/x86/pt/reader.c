/* libipt splits the bytes into packets. Its decoders of whole paths are not used: after missing
 * code they go on only at the next PSB, thousands of branches later, and they count no cycles. */
#include "arch/x86/pt/timing.h"
#include "base/buffer.h"

#define PSB "\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82"
#define PSB_BYTES (sizeof PSB - 1)
#define EXTENDED_OPCODE 0x02

struct intel_pt_reader {
    struct buffer bytes;
    size_t offset; /* of the next packet */
    struct pt_packet_decoder *decoder;
    struct timing timing;
    struct trace_clock clock_at_psb;
    uint64_t last_ip; /* packets have only the bytes that differ from it */
    uint64_t sync_ip; /* of the FUP since the PSB */
    bool is_in_step;  /* `offset` is known to be at a packet */
    bool is_in_sync;  /* between PSB and PSBEND */
    bool is_traced, is_in_guest;
    bool awaits_position;     /* the next FUP belongs to an earlier packet, and is no interrupt */
    bool follows_mode;        /* the last packet was a MODE.Exec */
    uint8_t block_item_bytes; /* inside a block of PEBS values; else 0 */
};

struct intel_pt_reader *intel_pt_reader_new(const struct trace_clock_settings *settings)
{
    struct intel_pt_reader *reader = NEW(struct intel_pt_reader);
    reader->timing.settings = *settings;
    return reader;
}

void intel_pt_reader_free(struct intel_pt_reader *reader)
{
    if (!reader)
        return;
    pt_pkt_free_decoder(reader->decoder);
    buffer_clear(&reader->bytes);
    free(reader);
}

const struct trace_clock *intel_pt_reader_clock(const struct intel_pt_reader *reader)
{
    return &reader->timing.clock;
}

static void move_to(struct intel_pt_reader *reader, size_t offset)
{
    reader->offset = offset;
    pt_pkt_sync_set(reader->decoder, offset);
}

static void lose_step(struct intel_pt_reader *reader)
{
    reader->is_in_step = reader->is_traced = false;
    timing_interrupt(&reader->timing);
}

void intel_pt_reader_feed(struct intel_pt_reader *reader, struct span bytes, bool is_continued,
                          uint64_t reference)
{
    if (!is_continued)
        lose_step(reader);
    buffer_consume(&reader->bytes, is_continued ? reader->offset : reader->bytes.size);
    buffer_append(&reader->bytes, bytes.bytes, bytes.size);
    reader->timing.reference = reference;
    struct pt_config config;
    pt_config_init(&config);
    config.begin = buffer_room(&reader->bytes, 0) - reader->bytes.size;
    config.end = config.begin + reader->bytes.size;
    pt_pkt_free_decoder(reader->decoder);
    reader->decoder = pt_pkt_alloc_decoder(&config);
    if (!reader->decoder)
        abort();
    move_to(reader, 0);
}

/* Leaves the bytes that may be the start of a PSB whose rest is yet to come. */
static bool find_psb(struct intel_pt_reader *reader)
{
    size_t left = reader->bytes.size - reader->offset;
    if (left < PSB_BYTES)
        return false;
    const uint8_t *found = memmem(reader->bytes.bytes + reader->offset, left, PSB, PSB_BYTES);
    move_to(reader,
            found ? (size_t)(found - reader->bytes.bytes) : reader->bytes.size - (PSB_BYTES - 1));
    reader->is_in_step = found;
    reader->block_item_bytes = 0;
    return found;
}

/* The packets of PEBS blocks and of event tracing, which libipt 2.0 lacks. None changes the path.
 * Returns the size; 0 if it is none of them, and -pte_eos if it is not whole. */
static int skip_newer_packet(struct intel_pt_reader *reader)
{
    enum {
        BIP_MASK = 0x07,
        BIP = 0x04,
        CFE = 0x13,
        BEP = 0x33,
        EVD = 0x53,
        BBP = 0x63,
        FLAG = 0x80
    };
    struct cursor in = cursor_over((struct span){reader->bytes.bytes, reader->bytes.size}, false);
    cursor_span(&in, reader->offset);
    size_t left = in.left;
    uint8_t first = cursor_u8(&in), second = cursor_u8(&in), third = cursor_u8(&in);
    size_t size = 0;
    if (reader->block_item_bytes && (first & BIP_MASK) == BIP)
        size = 1U + reader->block_item_bytes;
    else if (first == EXTENDED_OPCODE)
        size = (second & ~FLAG) == BEP ? 2
               : second == BBP         ? 3
               : second == CFE         ? 4
               : second == EVD         ? 11
                                       : 0;
    if (!size || size > left)
        return size ? -pte_eos : 0;
    if (first == EXTENDED_OPCODE) {
        reader->block_item_bytes = second != BBP ? 0 : third & FLAG ? 4 : 8;
        reader->awaits_position |= second == (BEP | FLAG) || (second == CFE && third & FLAG);
    }
    move_to(reader, reader->offset + size);
    return (int)size;
}

static uint64_t take_ip(struct intel_pt_reader *reader, struct pt_packet_ip packet)
{
    const uint64_t sign = UINT64_C(1) << 47;
    switch (packet.ipc) {
    case pt_ipc_suppressed:
        return 0;
    case pt_ipc_update_16:
    case pt_ipc_update_32:
    case pt_ipc_update_48: {
        unsigned bits = packet.ipc == pt_ipc_update_48 ? 48 : 16 * (unsigned)packet.ipc;
        return reader->last_ip = reader->last_ip >> bits << bits | packet.ip;
    }
    case pt_ipc_sext_48:
        return reader->last_ip = (packet.ip ^ sign) - sign;
    default:
        return reader->last_ip = packet.ip;
    }
}

static bool take_fup(struct intel_pt_reader *reader, bool follows_mode, struct flow_packet *out)
{
    if (!out->ip)
        return false;
    bool is_position = reader->awaits_position || follows_mode || !reader->is_traced;
    reader->is_traced |= reader->is_in_sync || reader->awaits_position;
    reader->awaits_position = false;
    if (reader->is_in_sync)
        reader->sync_ip = out->ip;
    out->kind = is_position ? PACKET_POSITION : PACKET_INTERRUPT;
    return !reader->is_in_sync && reader->is_traced;
}

/* Whether the packet says something of the path. */
static bool take_packet(struct intel_pt_reader *reader, const struct pt_packet *packet,
                        struct flow_packet *out)
{
    bool follows_mode = reader->follows_mode;
    reader->follows_mode = packet->type == ppt_mode && packet->payload.mode.leaf == pt_mol_exec;
    switch (packet->type) {
    case ppt_tnt_8:
    case ppt_tnt_64:
        *out = (struct flow_packet){PACKET_OUTCOMES, .outcomes = packet->payload.tnt.payload,
                                    .count = packet->payload.tnt.bit_size};
        return out->count;
    case ppt_tip:
    case ppt_tip_pge:
    case ppt_tip_pgd:
        *out = (struct flow_packet){packet->type == ppt_tip       ? PACKET_TARGET
                                    : packet->type == ppt_tip_pge ? PACKET_ENABLE
                                                                  : PACKET_DISABLE,
                                    take_ip(reader, packet->payload.ip),
                                    .is_in_guest = reader->is_in_guest};
        reader->is_traced = packet->type != ppt_tip_pgd;
        reader->awaits_position = reader->is_in_sync = false;
        return true;
    case ppt_fup:
        *out = (struct flow_packet){.ip = take_ip(reader, packet->payload.ip),
                                    .is_in_guest = reader->is_in_guest};
        return take_fup(reader, follows_mode, out);
    case ppt_psb:
        reader->is_in_sync = true;
        reader->clock_at_psb = reader->timing.clock;
        reader->last_ip = reader->sync_ip = 0;
        return false;
    case ppt_psbend:
        reader->is_in_sync = reader->awaits_position = false;
        *out =
            (struct flow_packet){PACKET_SYNC, reader->sync_ip, .is_in_guest = reader->is_in_guest};
        return true;
    case ppt_ovf:
        reader->is_in_sync = reader->is_traced = false;
        reader->awaits_position = true;
        reader->block_item_bytes = 0;
        *out = (struct flow_packet){.kind = PACKET_OVERFLOW};
        return true;
    case ppt_mode:
        reader->awaits_position |= packet->payload.mode.leaf == pt_mol_tsx && reader->is_traced &&
                                   !packet->payload.mode.bits.tsx.abrt;
        return false;
    case ppt_ptw:
        reader->awaits_position |= packet->payload.ptw.ip && reader->is_traced;
        return false;
    case ppt_exstop:
        reader->awaits_position |= packet->payload.exstop.ip && reader->is_traced;
        return false;
    case ppt_pip:
        reader->is_in_guest = packet->payload.pip.nr;
        return false;
    default:
        return false;
    }
}

/* As pt_pkt_next(). What it skips counts as padding. */
static int next_packet(struct intel_pt_reader *reader, struct pt_packet *packet)
{
    if (reader->offset == reader->bytes.size)
        return -pte_eos;
    packet->type = ppt_pad;
    int size = reader->block_item_bytes || reader->bytes.bytes[reader->offset] == EXTENDED_OPCODE
                   ? skip_newer_packet(reader)
                   : 0;
    if (size)
        return size;
    size = pt_pkt_next(reader->decoder, packet, sizeof *packet);
    reader->offset += (size_t)MAX(size, 0);
    return size;
}

bool intel_pt_reader_next(struct intel_pt_reader *reader, struct flow_packet *out)
{
    if (!reader->is_in_step && !find_psb(reader))
        return false;
    for (;;) {
        struct pt_packet packet;
        int size = next_packet(reader, &packet);
        if (size == -pte_eos)
            return false;
        if (size <= 0) {
            lose_step(reader);
            reader->offset++;
            *out = (struct flow_packet){PACKET_DAMAGE, .clock = reader->timing.clock};
            return true;
        }
        /* A guest's counter has an offset that the recording does not hold. */
        if (packet.type == ppt_pad || (packet.type == ppt_tsc && reader->is_in_guest))
            continue;
        timing_take(&reader->timing, &packet, reader->is_traced);
        if (take_packet(reader, &packet, out)) {
            out->clock = out->kind == PACKET_SYNC ? reader->clock_at_psb : reader->timing.clock;
            return true;
        }
    }
}
