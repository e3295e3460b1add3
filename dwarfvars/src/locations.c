#include "locations.h"

#define MAX_PIECES 65536
#define MAX_SKIPPED_BYTES 256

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
        if (location->pieces.count < MAX_PIECES && clip(&part.exposed, range->start, range->end))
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

/* In a split unit, gcc gives a thread-local's address in the file in place of its offset. */
static void correct_thread_local(struct dwarfvars *vars, struct piece *piece)
{
    Dwarf_Die unit;
    Dwarf_Attribute attribute;
    int atom = piece->expression.ops->atom;
    if ((atom != DW_OP_constx && atom != DW_OP_GNU_const_index) ||
        !dwarf_cu_die(piece->expression.attribute->cu, &unit, NULL, NULL, NULL, NULL, NULL, NULL))
        return;
    const char *producer = dwarf_formstring(dwarf_attr(&unit, DW_AT_producer, &attribute));
    if (!producer || strncmp(producer, "GNU ", strlen("GNU ")) != 0)
        return;
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(dwarf_getelf(vars->dwarf), i, &segment); i++) {
        uint64_t offset = (uint64_t)piece->exposed.displacement - segment.p_vaddr;
        if (segment.p_type == PT_TLS && offset < segment.p_memsz)
            piece->exposed.displacement = (int64_t)offset;
    }
}

static void add_piece(struct reader *reader, struct piece piece)
{
    if (reader->frame_bases && reader->frame_bases->pieces.count &&
        uses_frame_base(&piece.expression)) {
        VEC_FOR(base, &reader->frame_bases->pieces) {
            struct piece part = piece;
            part.frame_base = base;
            dv_reduce(&part);
            if (clip(&part.exposed, base->exposed.start_pc, base->exposed.end_pc))
                add_in_scope(reader, &part);
        }
        return;
    }
    dv_reduce(&piece);
    if (piece.exposed.base == DWARFVARS_BASE_THREAD_BLOCK)
        correct_thread_local(reader->vars, &piece);
    if (piece.exposed.base != DWARFVARS_BASE_LOAD_BIAS ||
        !is_discarded((uint64_t)piece.exposed.displacement))
        add_in_scope(reader, &piece);
}

/* Parts that are not whole bytes are left out: no address or register stands for them alone. */
static void add_entry(struct reader *reader, uint64_t start, uint64_t end, Dwarf_Op *ops,
                      size_t count)
{
    struct piece piece = {.exposed = {.start_pc = start, .end_pc = end, .size = reader->size},
                          .expression = {reader->attribute, ops, 0}};
    uint64_t bit = 0;
    if (start >= end)
        return;
    for (Dwarf_Op *op = ops; count && op < ops + count; op++) {
        bool in_bits = op->atom == DW_OP_bit_piece;
        if (!in_bits && op->atom != DW_OP_piece) {
            piece.expression.count += op->atom != DW_OP_GNU_uninit;
            continue;
        }
        uint64_t bits = in_bits ? op->number : 8 * op->number;
        piece.exposed.offset = bit / 8;
        piece.exposed.size = bits / 8;
        if (piece.expression.count && bits && (bit | bits) % 8 == 0 && !(in_bits && op->number2))
            add_piece(reader, piece);
        bit += bits;
        piece.expression = (struct expression){reader->attribute, op + 1, 0};
    }
    if (piece.expression.count && piece.expression.ops == ops)
        add_piece(reader, piece);
}

struct list_entry {
    ptrdiff_t next; /* the section offset of the one after; 0 before the first */
    Dwarf_Addr base, start, end;
    Dwarf_Op *ops;
    size_t count;
};

/* Positive on success, 0 at the end of the list, negative on failure. */
static ptrdiff_t read_entry(Dwarf_Attribute *attribute, struct list_entry *entry)
{
    entry->start = entry->end = 0;
    ptrdiff_t next = dwarf_getlocations(attribute, entry->next, &entry->base, &entry->start,
                                        &entry->end, &entry->ops, &entry->count);
    if (next > 0)
        entry->next = next;
    return next;
}

static bool is_found_at(Dwarf_Attribute *attribute, const struct list_entry *entry, uint64_t pc)
{
    Dwarf_Op *ops = NULL;
    return dwarf_getlocation_addr(attribute, pc, &ops, &(size_t){0}, 1) == 1 && ops == entry->ops;
}

/* libdw stops a walk at an operation that it does not know, such as gcc's DW_OP_GNU_uninit, and
 * does not say where the next entry is. But a lookup by pc passes over such entries, so it can
 * confirm each guess. */
static bool resume_list(Dwarf_Attribute *attribute, struct list_entry *entry)
{
    Dwarf_Word offset = (Dwarf_Word)entry->next;
    if (!offset &&
        (dwarf_whatform(attribute) == DW_FORM_loclistx || dwarf_formudata(attribute, &offset) != 0))
        return false;
    for (Dwarf_Word skipped = 1; skipped <= MAX_SKIPPED_BYTES; skipped++) {
        struct list_entry guess = {(ptrdiff_t)(offset + skipped), .base = entry->base};
        if (read_entry(attribute, &guess) > 0 && guess.count && guess.start < guess.end &&
            is_found_at(attribute, &guess, guess.start) &&
            is_found_at(attribute, &guess, guess.end - 1)) {
            *entry = guess;
            return true;
        }
    }
    return false;
}

/* Stands for what libdw cannot decode, so that evaluating it gives a reason. */
static void add_undecodable(struct reader *reader, uint64_t start, uint64_t end)
{
    static Dwarf_Op unknown = {.atom = DW_OP_hi_user};
    add_entry(reader, start, end, &unknown, 1);
}

/* Go still writes expressions as blocks, which libdw refuses from DWARF 4 on. A short block has the
 * bytes of a DW_FORM_exprloc. */
static Dwarf_Attribute as_expression(Dwarf_Attribute attribute)
{
    Dwarf_Block block;
    if (attribute.form == DW_FORM_block1 && dwarf_formblock(&attribute, &block) == 0 &&
        block.length <= INT8_MAX)
        attribute.form = DW_FORM_exprloc;
    return attribute;
}

static struct location read_entries(struct reader *reader, Dwarf_Attribute attribute)
{
    reader->attribute = NEW(&reader->vars->arena, Dwarf_Attribute);
    *reader->attribute = attribute;
    bool is_list = reader->location.is_list = dwarf_formblock(&attribute, &(Dwarf_Block){0}) != 0;
    struct list_entry entry = {0};
    for (ptrdiff_t result; (result = read_entry(&attribute, &entry));) {
        if (result < 0) {
            add_undecodable(reader, entry.start, is_list ? entry.end : UINT64_MAX);
            if (!is_list || !resume_list(&attribute, &entry))
                break;
        }
        add_entry(reader, entry.start, entry.end, entry.ops, entry.count);
    }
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
    return read_entries(&reader, as_expression(attribute));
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
    add_in_scope(&reader, &(struct piece){.exposed = constant});
    return reader.location;
}
