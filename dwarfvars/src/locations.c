#include "locations.h"

#define MAX_PIECES 65536
#define MAX_PROBED_BYTES 65536

struct reader {
    struct dwarfvars *vars;
    Dwarf_Attribute *attribute;
    const range_index *ranges; /* NULL for all pcs */
    const struct location *frame_bases;
    uint64_t size;
    struct location location;
};

/* False if nothing is left. */
static bool clip(struct dwarfvars_piece *piece, uint64_t start, uint64_t end)
{
    piece->start_pc = MAX(piece->start_pc, start);
    piece->end_pc = MIN(piece->end_pc, end);
    return piece->start_pc < piece->end_pc;
}

static void add_in_scope(struct reader *reader, const struct piece *piece)
{
    struct location *location = &reader->location;
    if (!reader->ranges) {
        if (location->pieces.count < MAX_PIECES)
            PUSH(&reader->vars->arena, &location->pieces, *piece);
        return;
    }
    VEC_FOR(range, reader->ranges) {
        struct piece part = *piece;
        if (location->pieces.count < MAX_PIECES && clip(&part.public, range->start, range->end))
            PUSH(&reader->vars->arena, &location->pieces, part);
    }
}

static bool uses_frame_base(const struct expression *expression)
{
    for (size_t i = 0; i < expression->count; i++) {
        if (expression->ops[i].atom == DW_OP_fbreg)
            return true;
    }
    return false;
}

static void add_piece(struct reader *reader, struct piece piece)
{
    if (reader->frame_bases && reader->frame_bases->pieces.count &&
        uses_frame_base(&piece.expression)) {
        VEC_FOR(base, &reader->frame_bases->pieces) {
            struct piece part = piece;
            part.frame_base = base;
            dv_reduce(&part);
            if (clip(&part.public, base->public.start_pc, base->public.end_pc))
                add_in_scope(reader, &part);
        }
        return;
    }
    dv_reduce(&piece);
    if (piece.public.base != DWARFVARS_BASE_LOAD_BIAS ||
        !is_discarded((uint64_t)piece.public.displacement))
        add_in_scope(reader, &piece);
}

/* Parts that are not whole bytes are left out: no address or register stands for them alone. */
static void add_entry(struct reader *reader, uint64_t start, uint64_t end, Dwarf_Op *ops,
                      size_t count)
{
    struct piece piece = {.public = {.start_pc = start, .end_pc = end, .size = reader->size},
                          .expression = {reader->attribute, ops, 0}};
    uint64_t bit = 0;
    for (Dwarf_Op *op = ops; count && op < ops + count; op++) {
        bool in_bits = op->atom == DW_OP_bit_piece;
        if (!in_bits && op->atom != DW_OP_piece) {
            piece.expression.count += op->atom != DW_OP_GNU_uninit;
            continue;
        }
        uint64_t bits = in_bits ? op->number : 8 * op->number;
        piece.public.offset = bit / 8;
        piece.public.size = bits / 8;
        if (piece.expression.count && bits && (bit | bits) % 8 == 0 && !(in_bits && op->number2))
            add_piece(reader, piece);
        bit += bits;
        piece.expression = (struct expression){reader->attribute, op + 1, 0};
    }
    if (piece.expression.count && piece.expression.ops == ops)
        add_piece(reader, piece);
}

static Dwarf_Op *entry_at(struct reader *reader, uint64_t pc, size_t *count)
{
    Dwarf_Op *ops = NULL;
    return dwarf_getlocation_addr(reader->attribute, pc, &ops, count, 1) == 1 ? ops : NULL;
}

static bool is_located(const struct location *location, size_t count, uint64_t pc)
{
    for (size_t i = 0; i < count; i++) {
        if (covers(&location->pieces.items[i].public, pc))
            return true;
    }
    return false;
}

/* libdw cannot walk a list past an operation that it does not know, such as gcc's
 * DW_OP_GNU_uninit before elfutils 0.189. It can still be asked about each pc. */
static void probe_remaining_entries(struct reader *reader)
{
    size_t known = reader->location.pieces.count, budget = MAX_PROBED_BYTES;
    VEC_FOR(range, reader->ranges) {
        uint64_t end = range->start + MIN(range->end - range->start, budget);
        budget -= end - range->start;
        for (uint64_t start = range->start, pc = start; start < end; start = pc) {
            size_t count = 0;
            Dwarf_Op *ops = entry_at(reader, start, &count);
            while (++pc < end && entry_at(reader, pc, &(size_t){0}) == ops)
                continue;
            if (ops && !is_located(&reader->location, known, start))
                add_entry(reader, start, pc, ops, count);
        }
    }
}

/* Stands for what libdw cannot decode, so that evaluating it gives a reason. */
static void add_undecodable(struct reader *reader)
{
    static Dwarf_Op unknown = {.atom = DW_OP_hi_user};
    add_entry(reader, 0, UINT64_MAX, &unknown, 1);
}

static struct location read_entries(struct reader *reader, Dwarf_Attribute attribute)
{
    reader->attribute = NEW(&reader->vars->arena, Dwarf_Attribute);
    *reader->attribute = attribute;
    reader->location.is_list = dwarf_formblock(&attribute, &(Dwarf_Block){0}) != 0;
    Dwarf_Addr base = 0, start = 0, end = 0;
    Dwarf_Op *ops = NULL;
    size_t count = 0;
    ptrdiff_t next = 0;
    while ((next = dwarf_getlocations(&attribute, next, &base, &start, &end, &ops, &count)) > 0) {
        if (start < end)
            add_entry(reader, start, end, ops, count);
    }
    if (next < 0 && !reader->location.is_list)
        add_undecodable(reader);
    else if (next < 0 && reader->ranges)
        probe_remaining_entries(reader);
    return reader->location;
}

static const struct location *frame_bases_of(struct dwarfvars *vars, struct body *body)
{
    if (!body->frame_bases) {
        body->frame_bases = NEW(&vars->arena, struct location);
        Dwarf_Attribute attribute;
        if (dwarf_attr(&body->die, DW_AT_frame_base, &attribute))
            *body->frame_bases = dv_read_location(vars, attribute, NULL, 0);
    }
    return body->frame_bases;
}

struct location dv_read_location(struct dwarfvars *vars, Dwarf_Attribute attribute,
                                 struct scope *scope, uint64_t size)
{
    struct reader reader = {.vars = vars, .size = size};
    if (scope) {
        reader.ranges = &scope->ranges;
        reader.frame_bases = frame_bases_of(vars, scope->body);
    }
    return read_entries(&reader, attribute);
}

struct location dv_read_constant(struct dwarfvars *vars, Dwarf_Attribute attribute,
                                 struct scope *scope, uint64_t size)
{
    struct reader reader = {.vars = vars, .ranges = scope ? &scope->ranges : NULL};
    Dwarf_Word value = 0;
    Dwarf_Block block;
    if (dwarf_formblock(&attribute, &block) == 0 && block.length <= sizeof value)
        memcpy(&value, block.data, block.length);
    else if (dwarf_formudata(&attribute, &value) != 0)
        return reader.location;
    struct dwarfvars_piece constant = {.end_pc = UINT64_MAX,
                                       .size = size,
                                       .storage = DWARFVARS_AS_VALUE,
                                       .displacement = (int64_t)value};
    add_in_scope(&reader, &(struct piece){.public = constant});
    return reader.location;
}
