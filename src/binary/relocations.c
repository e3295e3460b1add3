#include "binary/relocations.h"

static enum relocation_kind kind_of(unsigned machine, uint64_t type)
{
    if (machine != EM_X86_64)
        return RELOCATION_OTHER;
    switch (type) {
    case R_X86_64_64:
    case R_X86_64_GLOB_DAT:
    case R_X86_64_RELATIVE:
        return RELOCATION_ADDRESS;
    case R_X86_64_DTPMOD64:
        return RELOCATION_TLS_MODULE;
    case R_X86_64_DTPOFF64:
        return RELOCATION_TLS_OFFSET;
    case R_X86_64_TPOFF64:
        return RELOCATION_TLS_STATIC;
    default:
        return RELOCATION_OTHER;
    }
}

static void add_section(struct relocations *relocations, const struct elf_file *file,
                        Elf_Scn *section, const GElf_Shdr *header)
{
    Elf_Scn *symbol_section = elf_getscn(file->elf, header->sh_link);
    GElf_Shdr symbol_header = {0};
    gelf_getshdr(symbol_section, &symbol_header);
    Elf_Data *entries = elf_getdata(section, NULL), *symbols = elf_getdata(symbol_section, NULL);
    GElf_Rela entry;
    for (int i = 0; gelf_getrela(entries, i, &entry); i++) {
        struct relocation relocation = {
            .address = entry.r_offset,
            .kind = kind_of(file->header.e_machine, GELF_R_TYPE(entry.r_info)),
            .addend = (uint64_t)entry.r_addend};
        GElf_Sym symbol;
        if (GELF_R_SYM(entry.r_info)) {
            if (gelf_getsym(symbols, (int)GELF_R_SYM(entry.r_info), &symbol))
                relocation.symbol = elf_strptr(file->elf, symbol_header.sh_link, symbol.st_name);
            if (!relocation.symbol)
                relocation.kind = RELOCATION_OTHER;
        }
        vec_push(&relocations->all, relocation);
    }
}

void relocations_load(struct relocations *relocations, const struct elf_file *file)
{
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_file_next_section(file, section, &header));) {
        if (header.sh_type == SHT_RELA && header.sh_flags & SHF_ALLOC)
            add_section(relocations, file, section, &header);
    }
    vec_sort_by_key(&relocations->all);
}

void relocations_clear(struct relocations *relocations)
{
    vec_clear(&relocations->all);
}

const struct relocation *relocations_at(const struct relocations *relocations, uint64_t address)
{
    size_t count = vec_count_up_to(&relocations->all, address);
    const struct relocation *last = count ? &relocations->all.items[count - 1] : NULL;
    return last && last->address == address ? last : NULL;
}
