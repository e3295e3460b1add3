#include "binary/cfi.h"

#include "binary/compressed.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#define FORMAT_MASK 0x0f

struct known_cie {
    uint64_t key; /* the CIE's offset */
    uint8_t encoding;
};

static uint64_t read_encoded(struct cursor *in, uint8_t encoding, bool is_32_bit)
{
    switch (encoding & FORMAT_MASK) {
    case DW_EH_PE_absptr:
        return is_32_bit ? cursor_u32(in) : cursor_u64(in);
    case DW_EH_PE_udata4:
        return cursor_u32(in);
    case DW_EH_PE_sdata4:
        return (uint64_t)(int32_t)cursor_u32(in);
    case DW_EH_PE_udata8:
    case DW_EH_PE_sdata8:
        return cursor_u64(in);
    default:
        in->overrun = true;
        return 0;
    }
}

static uint8_t address_encoding(const Dwarf_CIE *cie, bool is_32_bit)
{
    struct cursor in =
        cursor_over((struct span){cie->augmentation_data, cie->augmentation_data_size}, false);
    for (const char *letter = cie->augmentation; *letter; letter++) {
        if (*letter == 'R')
            return cursor_u8(&in);
        if (*letter == 'L')
            cursor_u8(&in);
        if (*letter == 'P')
            read_encoded(&in, cursor_u8(&in), is_32_bit);
    }
    return DW_EH_PE_absptr;
}

void fde_index_load(struct fde_index *index, const struct elf_file *file)
{
    GElf_Shdr header;
    Elf_Data *data = elf_getdata(elf_file_section(file, ".eh_frame", &header), NULL);
    if (!data || !data->d_buf)
        return;
    bool is_32_bit = file->header.e_ident[EI_CLASS] == ELFCLASS32;
    SCOPED(table) cies = TABLE_OF(struct known_cie);
    Dwarf_CFI_Entry entry;
    for (Dwarf_Off offset = 0, next = 0;
         dwarf_next_cfi(file->header.e_ident, data, true, offset, &next, &entry) == 0;
         offset = next) {
        if (dwarf_cfi_cie_p(&entry)) {
            struct known_cie *cie = table_insert(&cies, &offset, NULL);
            cie->encoding = address_encoding(&entry.cie, is_32_bit);
            continue;
        }
        const struct known_cie *cie = table_find(&cies, &entry.fde.CIE_pointer);
        if (!cie)
            continue;
        struct cursor in = cursor_over(
            (struct span){entry.fde.start, (size_t)(entry.fde.end - entry.fde.start)}, false);
        uint64_t start = read_encoded(&in, cie->encoding, is_32_bit);
        uint64_t size = read_encoded(&in, cie->encoding, is_32_bit);
        if ((cie->encoding & ~FORMAT_MASK) == DW_EH_PE_pcrel)
            start += header.sh_addr + (uint64_t)(entry.fde.start - (const uint8_t *)data->d_buf);
        if (!in.overrun && start + size > start)
            vec_push(&index->ranges, (struct fde){{start, start + size}, header.sh_addr + offset});
    }
    vec_sort_by_key(&index->ranges);
}

void fde_index_clear(struct fde_index *index)
{
    vec_clear(&index->ranges);
}

const struct fde *fde_index_find(const struct fde_index *index, uint64_t address)
{
    return vec_range_at(&index->ranges, address);
}

struct known_rule {
    uint64_t key;
    bool exists;
    struct frame_rule rule;
};

void frame_rules_load_eh_frame(struct frame_rules *rules, const struct elf_file *file)
{
    *rules = (struct frame_rules){NULL, dwarf_getcfi_elf(file->elf), TABLE_OF(struct known_rule)};
}

void frame_rules_load_debug_frame(struct frame_rules *rules, struct elf_file *file,
                                  const struct store *store)
{
    GElf_Shdr header;
    if (!elf_file_section(file, ".debug_frame", &header) &&
        !elf_file_section(file, ".zdebug_frame", &header))
        return;
    Dwarf *dwarf = NULL;
    error_free(dwarf_open(file, store, &dwarf));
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
