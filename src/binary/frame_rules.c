#include "binary/frame_rules.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

struct known_rule {
    uint64_t key;
    bool exists;
    struct frame_rule rule;
};

void frame_rules_load_eh_frame(struct frame_rules *rules, const struct elf_file *file)
{
    *rules = (struct frame_rules){NULL, dwarf_getcfi_elf(file->elf), TABLE_OF(struct known_rule)};
}

void frame_rules_load_debug_frame(struct frame_rules *rules, const struct elf_file *file)
{
    GElf_Shdr header;
    if (!elf_file_section(file, ".debug_frame", &header) &&
        !elf_file_section(file, ".zdebug_frame", &header))
        return;
    Dwarf *dwarf = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
    *rules = (struct frame_rules){dwarf, dwarf_getcfi(dwarf), TABLE_OF(struct known_rule)};
}

void frame_rules_clear(struct frame_rules *rules)
{
    if (rules->dwarf)
        dwarf_end(rules->dwarf);
    else
        dwarf_cfi_end(rules->cfi);
    table_clear(&rules->known);
}

static bool fits_offset(Dwarf_Word value)
{
    return (int64_t)value == (int32_t)value;
}

static void read_cfa(Dwarf_Frame *frame, struct frame_rule *rule)
{
    Dwarf_Op *ops = NULL;
    size_t count = 0;
    if (dwarf_frame_cfa(frame, &ops, &count) != 0 || count != 1 || ops->atom != DW_OP_bregx ||
        ops->number > UINT8_MAX || !fits_offset(ops->number2))
        return;
    rule->is_plain = rule->has_plain_cfa = true;
    rule->cfa_register = (uint8_t)ops->number;
    rule->cfa_offset = (int32_t)ops->number2;
}

/* libdw calls some registers undefined that the ABI preserves, so only the return address's being
 * so means anything. */
static void read_register(Dwarf_Frame *frame, int number, bool is_return, struct frame_rule *rule)
{
    Dwarf_Op room[3], *ops = NULL;
    size_t count = 0;
    if (dwarf_frame_register(frame, number, room, &ops, &count) != 0) {
        rule->is_plain = false;
        return;
    }
    if (!count) {
        rule->is_outermost |= is_return && ops;
        return;
    }
    bool is_from_cfa = ops[0].atom == DW_OP_call_frame_cfa;
    bool is_stack_pointer = is_from_cfa && count == 2 && ops[1].atom == DW_OP_stack_value;
    bool has_offset = count == 2 && ops[1].atom == DW_OP_plus_uconst && fits_offset(ops[1].number);
    if (is_from_cfa && (count == 1 || has_offset) && rule->saved_count < MAX_SAVED_REGISTERS)
        rule->saved[rule->saved_count++] =
            (struct saved_register){has_offset ? (int32_t)ops[1].number : 0, (uint8_t)number};
    else if (!is_stack_pointer)
        rule->is_plain = false;
}

static bool read_rule(Dwarf_CFI *cfi, uint64_t pc, struct frame_rule *rule)
{
    OWNED_MEMORY Dwarf_Frame *frame = NULL;
    if (dwarf_cfi_addrframe(cfi, pc, &frame) != 0)
        return false;
    int return_column = dwarf_frame_info(frame, NULL, NULL, &rule->is_signal_return);
    if (return_column < 0 || return_column > UINT8_MAX)
        return false;
    read_cfa(frame, rule);
    for (int number = 0; number <= return_column; number++)
        read_register(frame, number, number == return_column, rule);
    return true;
}

const struct frame_rule *frame_rules_at(struct frame_rules *rules, uint64_t pc)
{
    if (!rules->cfi)
        return NULL;
    bool is_new = false;
    struct known_rule *known = table_insert(&rules->known, &pc, &is_new);
    if (is_new)
        known->exists = read_rule(rules->cfi, pc, &known->rule);
    return known->exists ? &known->rule : NULL;
}
