#include "binary/relocations.h"

static void add_section(struct relocations *relocations, const struct elf_file *file,
                        const struct arch *arch, Elf_Scn *section, const GElf_Shdr *header)
{
    Elf_Scn *symbol_section = elf_getscn(file->elf, header->sh_link);
    GElf_Shdr symbol_header = {0};
    gelf_getshdr(symbol_section, &symbol_header);
    Elf_Data *entries = elf_getdata(section, NULL), *symbols = elf_getdata(symbol_section, NULL);
    GElf_Rela entry;
    for (int i = 0; gelf_getrela(entries, i, &entry); i++) {
        struct relocation relocation = {
            .address = entry.r_offset,
            .kind = arch ? arch->relocation_kind(GELF_R_TYPE(entry.r_info)) : RELOCATION_OTHER,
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

void relocations_load(struct relocations *relocations, const struct elf_file *file,
                      const struct arch *arch)
{
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_file_next_section(file, section, &header));) {
        if (header.sh_type == SHT_RELA && header.sh_flags & SHF_ALLOC)
            add_section(relocations, file, arch, section, &header);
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
