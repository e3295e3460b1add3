#include "binary/frame_index.h"

#include "base/table.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#define FORMAT_MASK 0x0f

struct common_entry {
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

void frame_index_load(struct frame_index *index, const struct elf_file *file)
{
    GElf_Shdr header;
    Elf_Data *data = elf_getdata(elf_file_section(file, ".eh_frame", &header), NULL);
    if (!data || !data->d_buf)
        return;
    bool is_32_bit = file->header.e_ident[EI_CLASS] == ELFCLASS32;
    SCOPED(table) commons = TABLE_OF(struct common_entry);
    Dwarf_CFI_Entry entry;
    for (Dwarf_Off offset = 0, next = 0;
         dwarf_next_cfi(file->header.e_ident, data, true, offset, &next, &entry) == 0;
         offset = next) {
        if (dwarf_cfi_cie_p(&entry)) {
            struct common_entry *common = table_insert(&commons, &offset, NULL);
            common->encoding = address_encoding(&entry.cie, is_32_bit);
            continue;
        }
        const struct common_entry *common = table_find(&commons, &entry.fde.CIE_pointer);
        if (!common)
            continue;
        struct cursor in = cursor_over(
            (struct span){entry.fde.start, (size_t)(entry.fde.end - entry.fde.start)}, false);
        uint64_t start = read_encoded(&in, common->encoding, is_32_bit);
        uint64_t size = read_encoded(&in, common->encoding, is_32_bit);
        if ((common->encoding & ~FORMAT_MASK) == DW_EH_PE_pcrel)
            start += header.sh_addr + (uint64_t)(entry.fde.start - (const uint8_t *)data->d_buf);
        if (!in.overrun && start + size > start)
            vec_push(&index->ranges,
                     (struct described_code){{start, start + size}, header.sh_addr + offset});
    }
    vec_sort_by_key(&index->ranges);
}

void frame_index_clear(struct frame_index *index)
{
    vec_clear(&index->ranges);
}

const struct described_code *frame_index_find(const struct frame_index *index, uint64_t address)
{
    return vec_range_at(&index->ranges, address);
}
