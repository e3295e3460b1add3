#include "preload/eh_frame.h"

#include "host_arch.h"

#include <dwarf.h>

#define MAX_REMEMBERED 4
#define FORMAT_MASK 0x0f
#define OPERAND_MASK 0x3f

/** A common information entry. */
struct cie {
    uint64_t code_factor, data_factor;
    uint8_t address_encoding;
    bool has_augmentation, is_signal_frame;
    struct cursor program;
};

struct interpreter {
    const struct cie *cie;
    uint64_t pc, location;
    struct frame_rule rule, initial, remembered[MAX_REMEMBERED];
    unsigned remembered_count;
};

/* Signed numbers are kept in two's complement, where overflow is defined. */
static uint64_t read_leb128(struct cursor *in, bool is_signed)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64;) {
        uint8_t byte = cursor_u8(in);
        value |= (uint64_t)(byte & 0x7f) << shift;
        shift += 7;
        if (!(byte & 0x80))
            return is_signed && byte & 0x40 && shift < 64 ? value | UINT64_MAX << shift : value;
    }
    in->overrun = true;
    return 0;
}

static uint64_t read_pointer(struct cursor *in, uint8_t encoding)
{
    uint64_t base = (encoding & 0x70) == DW_EH_PE_pcrel ? (uintptr_t)in->next : 0;
    switch (encoding & FORMAT_MASK) {
    case DW_EH_PE_sdata4:
        return base + (uint64_t)(int32_t)cursor_u32(in);
    case DW_EH_PE_udata4:
        return base + cursor_u32(in);
    case DW_EH_PE_absptr:
    case DW_EH_PE_udata8:
    case DW_EH_PE_sdata8:
        return base + cursor_u64(in);
    default:
        in->overrun = true;
        return 0;
    }
}

static struct cursor cursor_at(struct span image, uint64_t offset)
{
    struct cursor in = cursor_over(image, false);
    cursor_span(&in, offset);
    return in;
}

static struct cursor read_block(struct cursor *in)
{
    return cursor_over(cursor_span(in, read_leb128(in, false)), false);
}

static struct cursor entry_at(struct span image, uint64_t offset)
{
    struct cursor in = cursor_at(image, offset);
    return cursor_over(cursor_span(&in, cursor_u32(&in)), false);
}

/* The offset of the last FDE that starts at or before the pc. */
static bool search_table(struct span image, size_t header_offset, uint64_t pc, uint64_t *offset)
{
    struct cursor in = cursor_at(image, header_offset);
    uint8_t version = cursor_u8(&in), pointer_encoding = cursor_u8(&in);
    uint8_t count_encoding = cursor_u8(&in), table_encoding = cursor_u8(&in);
    read_pointer(&in, pointer_encoding);
    uint64_t count = read_pointer(&in, count_encoding);
    int32_t row[2];
    struct span table = cursor_array(&in, count, sizeof row);
    if (in.overrun || version != 1 || table_encoding != (DW_EH_PE_datarel | DW_EH_PE_sdata4))
        return false;
    int64_t wanted = (int64_t)(pc - (uintptr_t)image.bytes - header_offset);
    size_t low = 0;
    for (size_t high = table.size / sizeof row; low < high;) {
        size_t middle = (low + high) / 2;
        memcpy(row, table.bytes + middle * sizeof row, sizeof row);
        if (row[0] <= wanted) {
            low = middle + 1;
            *offset = header_offset + (uint64_t)row[1];
        } else {
            high = middle;
        }
    }
    return low > 0;
}

static bool read_augmentation(struct cursor *letters, struct cursor data, struct cie *cie)
{
    for (uint8_t letter; (letter = cursor_u8(letters));) {
        if (letter == 'R')
            cie->address_encoding = cursor_u8(&data);
        else if (letter == 'P')
            read_pointer(&data, cursor_u8(&data));
        else if (letter == 'L')
            cursor_u8(&data);
        else if (letter == 'S')
            cie->is_signal_frame = true;
        else if (letter != 'B' && letter != 'G') /* the signing key, and tagged stacks */
            return false;
    }
    return !data.overrun;
}

static bool read_cie(struct cursor in, struct cie *cie)
{
    uint32_t id = cursor_u32(&in);
    cursor_u8(&in); /* the versions differ only for return registers above 127 */
    struct cursor letters = in;
    while (cursor_u8(&in))
        continue;
    cie->code_factor = read_leb128(&in, false);
    cie->data_factor = read_leb128(&in, true);
    if (id != 0 || cursor_u8(&in) != HOST_DWARF_RETURN)
        return false;
    uint8_t first = cursor_u8(&letters);
    cie->has_augmentation = first == 'z';
    if (first && (first != 'z' || !read_augmentation(&letters, read_block(&in), cie)))
        return false;
    cie->program = in;
    return !in.overrun;
}

static enum frame_base base_of(uint64_t number)
{
    return number == HOST_DWARF_SP ? FRAME_SP : number == HOST_DWARF_FP ? FRAME_FP : FRAME_UNKNOWN;
}

static struct frame_place place_at(enum frame_base base, uint64_t offset)
{
    return (struct frame_place){(int32_t)offset, base};
}

/* Realigned stacks and signal frames need no more than a register plus an offset, and a load. */
static struct frame_place read_expression(struct cursor *in, uint64_t pc, bool *loads)
{
    struct cursor code = read_block(in);
    enum frame_base base = base_of((uint64_t)cursor_u8(&code) - DW_OP_breg0);
    uint64_t offset = read_leb128(&code, true);
    offset += host_plt_cfa_addend(&code, pc);
    *loads = code.left == 1 && code.next[0] == DW_OP_deref;
    return place_at(code.overrun || code.left > *loads ? FRAME_UNKNOWN : base, offset);
}

static void set_register(struct frame_rule *rule, uint64_t number, struct frame_place place)
{
    if (number == HOST_DWARF_FP)
        rule->fp = place;
    else if (number == HOST_DWARF_RETURN)
        rule->return_address = place;
}

static bool run_register_operation(struct interpreter *state, uint8_t operation, uint64_t number,
                                   struct cursor *in)
{
    struct frame_place place = {.base = FRAME_UNKNOWN};
    bool loads = false;
    switch (operation) {
    case DW_CFA_offset_extended:
    case DW_CFA_offset_extended_sf:
        place = place_at(FRAME_CFA, read_leb128(in, operation == DW_CFA_offset_extended_sf) *
                                        state->cie->data_factor);
        break;
    case DW_CFA_restore_extended:
        place = number == HOST_DWARF_FP ? state->initial.fp : state->initial.return_address;
        break;
    case DW_CFA_same_value:
        place.base = FRAME_UNCHANGED;
        break;
    case DW_CFA_expression:
        place = read_expression(in, state->pc, &loads);
        place.base = loads ? FRAME_UNKNOWN : place.base;
        break;
    case DW_CFA_val_expression:
        read_block(in);
        break;
    case DW_CFA_register:
    case DW_CFA_val_offset:
    case DW_CFA_val_offset_sf:
        read_leb128(in, false);
        break;
    case DW_CFA_undefined:
        break;
    default:
        return false;
    }
    set_register(&state->rule, number, place);
    return true;
}

static bool run_operation(struct interpreter *state, uint8_t operation, struct cursor *in)
{
    struct frame_rule *rule = &state->rule;
    const struct cie *cie = state->cie;
    bool is_factored = operation == DW_CFA_def_cfa_sf || operation == DW_CFA_def_cfa_offset_sf;
    switch (operation) {
    case DW_CFA_nop:
    case DW_CFA_GNU_window_save: /* toggles signing, and signatures are always stripped */
        return true;
    case DW_CFA_advance_loc1:
        state->location += cursor_u8(in) * cie->code_factor;
        return true;
    case DW_CFA_advance_loc2:
        state->location += cursor_u16(in) * cie->code_factor;
        return true;
    case DW_CFA_advance_loc4:
        state->location += cursor_u32(in) * cie->code_factor;
        return true;
    case DW_CFA_def_cfa:
    case DW_CFA_def_cfa_sf:
    case DW_CFA_def_cfa_register:
        rule->cfa.base = base_of(read_leb128(in, false));
        rule->cfa_is_saved = false;
        if (operation == DW_CFA_def_cfa_register)
            return true;
        __attribute__((fallthrough));
    case DW_CFA_def_cfa_offset:
    case DW_CFA_def_cfa_offset_sf:
        rule->cfa.offset =
            (int32_t)(read_leb128(in, is_factored) * (is_factored ? cie->data_factor : 1));
        return true;
    case DW_CFA_def_cfa_expression:
        rule->cfa = read_expression(in, state->pc, &rule->cfa_is_saved);
        return true;
    case DW_CFA_remember_state:
        if (state->remembered_count == MAX_REMEMBERED)
            return false;
        state->remembered[state->remembered_count++] = *rule;
        return true;
    case DW_CFA_restore_state:
        if (!state->remembered_count)
            return false;
        *rule = state->remembered[--state->remembered_count];
        return true;
    case DW_CFA_GNU_args_size:
        read_leb128(in, false);
        return true;
    default:
        return run_register_operation(state, operation, read_leb128(in, false), in);
    }
}

static bool run_program(struct interpreter *state, struct cursor in)
{
    bool is_valid = true;
    while (is_valid && in.left && state->location <= state->pc) {
        uint8_t byte = cursor_u8(&in), operand = byte & OPERAND_MASK;
        switch (byte - operand) {
        case DW_CFA_advance_loc:
            state->location += operand * state->cie->code_factor;
            break;
        case DW_CFA_offset:
            is_valid = run_register_operation(state, DW_CFA_offset_extended, operand, &in);
            break;
        case DW_CFA_restore:
            is_valid = run_register_operation(state, DW_CFA_restore_extended, operand, &in);
            break;
        default:
            is_valid = run_operation(state, byte, &in);
        }
    }
    return is_valid && !in.overrun;
}

bool eh_frame_rule(struct span image, size_t header_offset, uint64_t pc, struct frame_rule *rule)
{
    uint64_t offset = 0;
    if (!search_table(image, header_offset, pc, &offset))
        return false;
    struct cursor in = entry_at(image, offset);
    struct cie cie = {0};
    if (!read_cie(entry_at(image, offset + sizeof(uint32_t) - cursor_u32(&in)), &cie))
        return false;
    uint64_t start = read_pointer(&in, cie.address_encoding);
    uint64_t size = read_pointer(&in, cie.address_encoding & FORMAT_MASK);
    if (cie.has_augmentation)
        read_block(&in);
    if (in.overrun || pc - start >= size)
        return false;

    struct interpreter state = {.cie = &cie,
                                .pc = pc,
                                .location = start,
                                .rule = {.fp.base = FRAME_UNCHANGED,
                                         .return_address.base = FRAME_UNCHANGED,
                                         .is_signal_frame = cie.is_signal_frame}};
    if (!run_program(&state, cie.program))
        return false;
    state.initial = state.rule;
    if (!run_program(&state, in))
        return false;
    *rule = state.rule;
    return rule->cfa.base != FRAME_UNKNOWN && rule->return_address.base != FRAME_UNKNOWN;
}
