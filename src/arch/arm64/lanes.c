/* Where the words of a vector come from, for the instructions that compilers move pointers with. */
#include "arch/arm64/encoding.h"

#define VECTOR_REGISTERS 32
#define MOST_IN_LIST 4

static const struct lane unknown = {LANE_UNKNOWN, 0, 0}, zero = {LANE_ZERO, 0, 0};

static struct lane in_vector(uint8_t reg, unsigned index)
{
    return (struct lane){LANE_VECTOR, reg, (uint8_t)index};
}

static struct lane in_register(uint8_t field)
{
    return field == SP_OR_ZERO ? zero : (struct lane){LANE_REGISTER, field, 0};
}

static struct lane through_access(struct span code, uint32_t word, struct lane lane)
{
    struct instruction instruction;
    arm64_decode(code, 0, &instruction);
    const struct memory_operand *access = &instruction.accesses[0];
    bool is_list = bits(word, 29, 28) == 0, is_pair = bits(word, 29, 28) == 2;
    unsigned words = access->width / WORD_BYTES >> is_pair; /* of each register */
    if (lane.kind == LANE_MEMORY) {
        if (is_list || !words)
            return unknown;
        return in_vector(lane.index < words ? rd(word) : ra(word), lane.index % words);
    }
    if (access->op != OP_LOAD)
        return lane;
    if (is_list)
        return (unsigned)(lane.reg - rd(word)) % VECTOR_REGISTERS < MOST_IN_LIST ? unknown : lane;
    if (lane.reg != rd(word) && !(is_pair && lane.reg == ra(word)))
        return lane;
    unsigned first = lane.reg == rd(word) ? 0 : words;
    return lane.index < words ? (struct lane){LANE_MEMORY, 0, (uint8_t)(first + lane.index)}
                              : unknown;
}

static struct lane written_lane(uint32_t word, struct lane lane)
{
    if (matches(word, 0xfffffc00, 0x9e670000)) /* fmov d, x */
        return lane.index ? zero : in_register(rn(word));
    if (matches(word, 0xfffffc00, 0x9eaf0000)) /* fmov v.d[1], x */
        return lane.index ? in_register(rn(word)) : lane;
    if (matches(word, 0xffeffc00, 0x4e081c00)) /* mov v.d[i], x */
        return lane.index == bit(word, 20) ? in_register(rn(word)) : lane;
    if (matches(word, 0xffef8400, 0x6e080400)) /* mov v.d[i], v.d[j] */
        return lane.index == bit(word, 20) ? in_vector(rn(word), bit(word, 14)) : lane;
    if (matches(word, 0xfffffc00, 0x4e080c00)) /* dup v.2d, x */
        return in_register(rn(word));
    if (matches(word, 0xffeffc00, 0x4e080400)) /* dup v.2d, v.d[i] */
        return in_vector(rn(word), bit(word, 20));
    if (matches(word, 0xffe0fc00, 0x4ea01c00) && rn(word) == rm(word)) /* mov v, v */
        return in_vector(rn(word), lane.index);
    bool is_movi_0 = matches(word, 0x9fffffe0, 0x0f00e400) || matches(word, 0xbfffffe0, 0x0f000400);
    return is_movi_0 ? zero : unknown;
}

struct lane arm64_lane_source(struct span code, struct lane lane)
{
    uint32_t word = first_word(code);
    if (is_load_or_store(word) && bit(word, 26))
        return through_access(code, word, lane);
    bool is_scalable = !bits(word, 28, 27) && !bit(word, 25);
    if (lane.kind == LANE_MEMORY || is_scalable)
        return unknown;
    return bits(word, 27, 25) == 7 && rd(word) == lane.reg ? written_lane(word, lane) : lane;
}
