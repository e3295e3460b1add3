#include "binary/elf_symbols.h"

#include "base/text.h"

struct symbol_table {
    const struct elf_file *file;
    Elf_Data *data;
    size_t strings;
    int next;
};

static struct symbol_table symbol_table_of(const struct elf_file *file, uint32_t type)
{
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_file_next_section(file, section, &header));) {
        if (header.sh_type == type)
            return (struct symbol_table){file, elf_getdata(section, NULL), header.sh_link, 0};
    }
    return (struct symbol_table){0};
}

/* The name of the next symbol that is defined in a section, or NULL at the end. */
static const char *next_defined(struct symbol_table *table, GElf_Sym *symbol)
{
    while (table->data && gelf_getsym(table->data, table->next++, symbol)) {
        const char *name = elf_strptr(table->file->elf, table->strings, symbol->st_name);
        if (name && name[0] && symbol->st_shndx != SHN_UNDEF && symbol->st_shndx != SHN_ABS)
            return name;
    }
    return NULL;
}

static struct symbol_list *list_for(struct elf_symbols *symbols, const GElf_Sym *symbol,
                                    const GElf_Shdr *section)
{
    switch (GELF_ST_TYPE(symbol->st_info)) {
    case STT_FUNC:
    case STT_GNU_IFUNC:
        return &symbols->functions;
    case STT_OBJECT:
    case STT_COMMON:
        return &symbols->objects;
    case STT_TLS:
        return &symbols->thread_locals;
    case STT_NOTYPE:
        if (!symbol->st_size)
            return NULL;
        return section->sh_flags & SHF_EXECINSTR ? &symbols->functions : &symbols->objects;
    default:
        return NULL;
    }
}

static void add_table(struct elf_symbols *symbols, const struct elf_file *file, uint32_t type)
{
    struct symbol_table table = symbol_table_of(file, type);
    symbols->is_complete |= table.data && type == SHT_SYMTAB;
    GElf_Sym symbol;
    for (const char *name; (name = next_defined(&table, &symbol));) {
        GElf_Shdr section = {.sh_flags = SHF_ALLOC};
        gelf_getshdr(elf_getscn(file->elf, symbol.st_shndx), &section);
        struct symbol_list *list = list_for(symbols, &symbol, &section);
        if (!list || !(section.sh_flags & SHF_ALLOC))
            continue;
        vec_push(&list->all, (struct symbol){.start = symbol.st_value,
                                             .size = symbol.st_size,
                                             .raw_name = name,
                                             .binding = GELF_ST_BIND(symbol.st_info),
                                             .is_data = list != &symbols->functions});
    }
}

/* A PLT entry is named after the symbol of the GOT slot that it jumps through. */
static void add_plt_entries(struct elf_symbols *symbols, const struct elf_file *file,
                            const struct arch *arch, const struct relocations *relocations,
                            struct names *names)
{
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_file_next_section(file, section, &header));) {
        const char *name = elf_file_section_name(file, &header);
        Elf_Data *data = text_starts_with(name, ".plt") ? elf_getdata(section, NULL) : NULL;
        if (!data || !data->d_buf)
            continue;
        struct plt_entry entry;
        for (size_t at = 0; at < data->d_size; at += entry.size) {
            struct span code = {(const uint8_t *)data->d_buf + at, data->d_size - at};
            entry = arch->plt_entry(code, header.sh_addr + at, header.sh_entsize);
            const struct relocation *slot =
                entry.slot ? relocations_at(relocations, entry.slot) : NULL;
            if (entry.size <= code.size)
                vec_push(
                    &symbols->functions.all,
                    (struct symbol){.start = header.sh_addr + at,
                                    .size = entry.size,
                                    .raw_name = slot && slot->symbol
                                                    ? names_format(names, "%s@plt", slot->symbol)
                                                    : name});
        }
    }
}

static uint64_t section_end(const struct elf_file *file, uint64_t address)
{
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_file_next_section(file, section, &header));) {
        if (header.sh_flags & SHF_EXECINSTR && address - header.sh_addr < header.sh_size)
            return header.sh_addr + header.sh_size;
    }
    return address;
}

/* Assembly often leaves the size out. With every symbol present, the next one ends it. */
static void size_unsized_functions(struct symbol_list *functions, const struct elf_file *file)
{
    for (size_t i = 0; i < functions->all.count; i++) {
        struct symbol *symbol = &functions->all.items[i];
        if (symbol->size || symbol->furthest_end > symbol->start)
            continue;
        uint64_t end = section_end(file, symbol->start);
        if (i + 1 < functions->all.count)
            end = MIN(end, symbol[1].start);
        symbol->size = end - symbol->start;
        symbol->furthest_end = end;
    }
}

void elf_symbols_load(struct elf_symbols *symbols, const struct elf_file *file,
                      const struct elf_file *debug, const struct arch *arch,
                      const struct relocations *relocations, struct names *names)
{
    add_table(symbols, debug && elf_file_has_symtab(debug) ? debug : file, SHT_SYMTAB);
    add_table(symbols, file, SHT_DYNSYM);
    if (arch)
        add_plt_entries(symbols, file, arch, relocations, names);
    symbol_list_finish(&symbols->functions);
    symbol_list_finish(&symbols->objects);
    symbol_list_finish(&symbols->thread_locals);
    if (symbols->is_complete)
        size_unsized_functions(&symbols->functions, file);
}

void elf_symbols_clear(struct elf_symbols *symbols)
{
    symbol_list_clear(&symbols->functions);
    symbol_list_clear(&symbols->objects);
    symbol_list_clear(&symbols->thread_locals);
}

bool elf_exported_value(const struct elf_file *file, const char *name, uint64_t *value)
{
    struct symbol_table table = symbol_table_of(file, SHT_DYNSYM);
    GElf_Sym symbol;
    bool found = false;
    for (const char *candidate; (candidate = next_defined(&table, &symbol));) {
        if (strcmp(candidate, name) != 0)
            continue;
        if (GELF_ST_TYPE(symbol.st_info) == STT_GNU_IFUNC || (found && *value != symbol.st_value))
            return false;
        *value = symbol.st_value;
        found = true;
    }
    return found;
}

uint64_t elf_symbol_value(const struct elf_file *file, const char *name)
{
    struct symbol_table table = symbol_table_of(file, SHT_SYMTAB);
    GElf_Sym symbol;
    for (const char *candidate; (candidate = next_defined(&table, &symbol));) {
        if (strcmp(candidate, name) == 0)
            return symbol.st_value;
    }
    return 0;
}
