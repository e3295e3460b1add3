#include "line_tables.h"

#include <gelf.h>

#define MAX_FORMATS UINT8_MAX

struct section {
    const uint8_t *bytes;
    size_t size;
};

struct header {
    struct dwarfvars *vars;
    Elf *elf;
    struct encoding encoding;
    const uint8_t *at;
    struct section strings, line_strings;
};

/* libdw has expanded those that it could. */
static struct section section_named(Elf *elf, const char *wanted)
{
    size_t names = 0;
    GElf_Shdr header;
    elf_getshdrstrndx(elf, &names);
    for (Elf_Scn *at = NULL; (at = elf_nextscn(elf, at)) && gelf_getshdr(at, &header);) {
        const char *name = elf_strptr(elf, names, header.sh_name);
        if (!name || strcmp(name, wanted) != 0 || header.sh_flags & (SHF_COMPRESSED | SHF_GROUP))
            continue;
        const Elf_Data *data = elf_getdata(at, NULL);
        if (data && data->d_buf)
            return (struct section){data->d_buf, data->d_size};
    }
    return (struct section){0};
}

static bool has_ended(const struct header *in)
{
    return in->at == in->encoding.end;
}

static uint64_t take_number(struct header *in, size_t size)
{
    const uint8_t *start = in->at;
    in->at = pass(&in->encoding, start, size);
    return has_ended(in) ? 0 : read_number(&in->encoding, start, size);
}

static uint64_t take_leb128(struct header *in)
{
    uint64_t number = 0;
    in->at = read_leb128(&in->encoding, in->at, &number);
    return number;
}

static const char *take_string(struct header *in, uint64_t form)
{
    if (form == DW_FORM_string) {
        const char *text = (const char *)in->at;
        in->at = dv_pass_varying(&in->encoding, in->at, form);
        return has_ended(in) ? NULL : text;
    }
    if (form != DW_FORM_strp && form != DW_FORM_line_strp)
        return NULL;
    struct section in_section = form == DW_FORM_strp ? in->strings : in->line_strings;
    uint64_t offset = take_number(in, in->encoding.offset_size);
    return offset < in_section.size &&
                   memchr(in_section.bytes + offset, 0, in_section.size - offset)
               ? (const char *)in_section.bytes + offset
               : NULL;
}

/* Of DWARF 2 to 4, which count from 1 and leave the first directory to the unit. */
static void read_old_lists(struct header *in, const char *directory, struct line_table *table)
{
    struct arena *arena = &in->vars->arena;
    PUSH(arena, &table->directories, (struct named_file){directory, 0});
    PUSH(arena, &table->files, (struct named_file){0});
    for (const char *name; (name = take_string(in, DW_FORM_string)) && *name;)
        PUSH(arena, &table->directories, (struct named_file){name, 0});
    for (const char *name; (name = take_string(in, DW_FORM_string)) && *name;) {
        PUSH(arena, &table->files, (struct named_file){name, take_leb128(in)});
        take_leb128(in); /* its time */
        take_leb128(in); /* its size */
    }
}

/* Of DWARF 5, where a list first says what its entries hold. */
static bool read_list(struct header *in, file_list *list)
{
    struct {
        uint64_t content, form;
    } formats[MAX_FORMATS];
    size_t format_count = take_number(in, 1);
    for (size_t i = 0; i < format_count; i++) {
        formats[i].content = take_leb128(in);
        formats[i].form = take_leb128(in);
    }
    for (uint64_t left = take_leb128(in); left; left--) {
        struct named_file file = {0};
        for (size_t i = 0; i < format_count; i++) {
            size_t size = dv_size_of_form(&in->encoding, formats[i].form);
            if (formats[i].content == DW_LNCT_path)
                file.name = take_string(in, formats[i].form);
            else if (formats[i].content == DW_LNCT_directory_index)
                file.directory = size == VARIES ? take_leb128(in) : take_number(in, size);
            else if (size == VARIES)
                in->at = dv_pass_varying(&in->encoding, in->at, formats[i].form);
            else
                in->at = pass(&in->encoding, in->at, size);
        }
        if (!file.name || has_ended(in))
            return false;
        PUSH(&in->vars->arena, list, file);
    }
    return true;
}

/* Up to the lists. */
static bool read_parameters(struct header *in, struct line_table *table)
{
    struct encoding *encoding = &in->encoding;
    uint64_t length = take_number(in, 4);
    encoding->offset_size = length == LONG_LENGTH ? 8 : 4;
    length = length == LONG_LENGTH ? take_number(in, 8) : length;
    const uint8_t *end = pass(encoding, in->at, length);
    encoding->version = (Dwarf_Half)take_number(in, 2);
    take_number(in, encoding->version == 5 ? 2 : 0); /* the sizes of addresses */
    length = take_number(in, encoding->offset_size);
    table->program = pass(encoding, in->at, length);
    table->instruction_size = (uint8_t)take_number(in, 1);
    uint64_t operations_per_instruction = encoding->version >= 4 ? take_number(in, 1) : 1;
    take_number(in, 1); /* whether rows start as statements */
    table->line_base = (int8_t)take_number(in, 1);
    table->line_range = (uint8_t)take_number(in, 1);
    table->first_special_opcode = (uint8_t)take_number(in, 1);
    table->operand_counts = in->at;
    in->at = pass(encoding, in->at, (uint64_t)table->first_special_opcode - 1);
    table->encoding = *encoding;
    table->encoding.end = end;
    return encoding->version >= 2 && encoding->version <= 5 && operations_per_instruction == 1 &&
           table->line_range && !has_ended(in);
}

static bool read_header(struct header *in, const char *directory, struct line_table *table)
{
    if (!read_parameters(in, table))
        return false;
    if (in->encoding.version == 5) {
        in->strings = section_named(in->elf, ".debug_str");
        in->line_strings = section_named(in->elf, ".debug_line_str");
        return read_list(in, &table->directories) && read_list(in, &table->files);
    }
    read_old_lists(in, directory, table);
    return directory && !has_ended(in);
}

static struct line_table read_table(struct dwarfvars *vars, Dwarf_Die *root, uint64_t offset)
{
    Elf *elf = dwarf_getelf(dwarf_cu_getdwarf(root->cu));
    struct section lines = section_named(elf, ".debug_line");
    struct line_table table = {0};
    if (offset >= lines.size)
        return table;
    struct header in = {vars,
                        elf,
                        {lines.bytes + lines.size, .is_big_endian = is_big_endian(elf)},
                        .at = lines.bytes + offset};
    Dwarf_Attribute attribute;
    const char *directory = dwarf_formstring(dwarf_attr(root, DW_AT_comp_dir, &attribute));
    return read_header(&in, directory, &table) ? table : (struct line_table){0};
}

/* Type units and partial units share a table with a unit that has code. */
struct line_table *dv_line_table(struct dwarfvars *vars, Dwarf_Die *root)
{
    struct line_table *table = dv_map_get(&vars->line_tables, (uintptr_t)root->addr);
    if (table)
        return table;
    Dwarf_Attribute attribute;
    Dwarf_Word offset = UINT64_MAX;
    dwarf_formudata(dwarf_attr(root, DW_AT_stmt_list, &attribute), &offset);
    const Dwarf *file = dwarf_cu_getdwarf(root->cu);
    uint64_t key = dv_hash((uintptr_t)file, &offset, sizeof offset);
    table = dv_map_get(&vars->line_tables, key);
    if (!table) {
        table = NEW(&vars->arena, struct line_table);
        *table = read_table(vars, root, offset);
        dv_map_put(&vars->arena, &vars->line_tables, key, table);
    }
    dv_map_put(&vars->arena, &vars->line_tables, (uintptr_t)root->addr, table);
    return table;
}

/* A line program may add files, which only libdw knows. */
const char *dv_file_numbered(struct dwarfvars *vars, Dwarf_Die *root, uint64_t number)
{
    const struct line_table *table = dv_line_table(vars, root);
    const struct named_file *file = ITEM_AT(&table->files, number);
    const struct named_file *directory =
        file && file->name ? ITEM_AT(&table->directories, file->directory) : NULL;
    if (directory)
        return file->name[0] == '/' ? file->name
                                    : dv_format(vars, "%s/%s", directory->name, file->name);
    Dwarf_Files *files = NULL;
    return dwarf_getsrcfiles(root, &files, NULL) == 0 ? dwarf_filesrc(files, number, NULL, NULL)
                                                      : NULL;
}
