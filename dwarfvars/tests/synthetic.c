#include "synthetic.h"

#include <stdlib.h>
#include <string.h>

#define SECTIONS 5
#define END_OF_LIST_BYTES 16

static void put_bytes(struct section *section, const void *bytes, size_t size)
{
    if (size > SYNTHETIC_BYTES - section->size)
        abort();
    memcpy(section->bytes + section->size, bytes, size);
    section->size += size;
}

static void put_number(struct section *section, uint64_t number, size_t size)
{
    put_bytes(section, &number, size);
}

static void put_uleb(struct section *section, uint64_t number)
{
    for (; number > 0x7f; number >>= 7)
        put_number(section, number | 0x80, 1);
    put_number(section, number, 1);
}

static void put_value(struct section *info, const struct attribute *attribute)
{
    if (attribute->form == DW_FORM_string) {
        put_bytes(info, attribute->bytes, strlen(attribute->bytes) + 1);
    } else if (attribute->form == DW_FORM_exprloc) {
        put_uleb(info, attribute->number);
        put_bytes(info, attribute->bytes, attribute->number);
    } else if (attribute->bytes) {
        put_bytes(info, attribute->bytes, attribute->number);
    } else if (attribute->form == DW_FORM_flag) {
        put_number(info, attribute->number, 1);
    } else {
        bool is_offset = attribute->form == DW_FORM_ref4 || attribute->form == DW_FORM_sec_offset;
        put_number(info, attribute->number, is_offset ? 4 : 8);
    }
}

uint64_t synthetic_add(struct synthetic *file, unsigned tag, bool has_children,
                       const struct attribute *attributes)
{
    uint64_t offset = file->info.size;
    put_uleb(&file->info, ++file->abbreviations);
    put_uleb(&file->abbrev, file->abbreviations);
    put_uleb(&file->abbrev, tag);
    put_number(&file->abbrev, has_children, 1);
    for (; attributes->name; attributes++) {
        put_uleb(&file->abbrev, attributes->name);
        put_uleb(&file->abbrev, attributes->form);
        put_value(&file->info, attributes);
    }
    put_number(&file->abbrev, 0, 2);
    return offset;
}

void synthetic_end_children(struct synthetic *file)
{
    put_number(&file->info, 0, 1);
}

struct synthetic *synthetic_new(void)
{
    struct synthetic *file = calloc(1, sizeof *file);
    if (!file)
        abort();
    put_number(&file->info, 0, 4); /* the length */
    put_number(&file->info, 4, 2); /* the version */
    put_number(&file->info, 0, 4); /* where the abbreviations are */
    put_number(&file->info, sizeof(uint64_t), 1);
    PARENT(file, DW_TAG_compile_unit, NUMBER(DW_AT_language, DW_LANG_C11),
           CODE(FUNCTION_START, FUNCTION_END));
    return file;
}

uint64_t synthetic_start_function(struct synthetic *file)
{
    uint64_t type = LEAF(file, DW_TAG_base_type, NAME("long int"), NUMBER(DW_AT_byte_size, 8));
    PARENT(file, DW_TAG_subprogram, NAME("function"), CODE(FUNCTION_START, FUNCTION_END),
           EXPRESSION(DW_AT_frame_base, DW_OP_call_frame_cfa));
    return type;
}

void synthetic_add_location(struct synthetic *file, uint64_t start, uint64_t end, size_t size,
                            const uint8_t *expression)
{
    put_number(&file->loc, start - FUNCTION_START, 8);
    put_number(&file->loc, end - FUNCTION_START, 8);
    put_number(&file->loc, size, 2);
    put_bytes(&file->loc, expression, size);
}

static size_t write_image(struct synthetic *file)
{
    static const char names[] = "\0.debug_info\0.debug_abbrev\0.debug_loc\0.shstrtab";
    const void *contents[SECTIONS] = {"", file->info.bytes, file->abbrev.bytes, file->loc.bytes,
                                      names};
    size_t sizes[SECTIONS] = {0, file->info.size, file->abbrev.size, file->loc.size, sizeof names};
    struct {
        Elf64_Ehdr file;
        Elf64_Shdr sections[SECTIONS];
    } headers = {
        .file = {
            .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
            .e_type = ET_EXEC,
            .e_version = EV_CURRENT,
            .e_shoff = sizeof headers.file,
            .e_shentsize = sizeof *headers.sections,
            .e_shnum = SECTIONS,
            .e_shstrndx = SECTIONS - 1,
        }};
    file->image = malloc(sizeof headers + sizeof *file);
    if (!file->image)
        abort();
    size_t size = sizeof headers;
    for (size_t i = 1, name = 1; i < SECTIONS; name += strlen(names + name) + 1, i++) {
        headers.sections[i] = (Elf64_Shdr){.sh_name = (Elf64_Word)name,
                                           .sh_type = i < SECTIONS - 1 ? SHT_PROGBITS : SHT_STRTAB,
                                           .sh_offset = size,
                                           .sh_size = sizes[i]};
        memcpy(file->image + size, contents[i], sizes[i]);
        size += sizes[i];
    }
    memcpy(file->image, &headers, sizeof headers);
    return size;
}

struct dwarfvars *synthetic_open(struct synthetic *file)
{
    put_number(&file->info, 0, 2); /* ends a function and the unit */
    put_number(&file->abbrev, 0, 1);
    put_bytes(&file->loc, (uint8_t[END_OF_LIST_BYTES]){0}, END_OF_LIST_BYTES);
    uint32_t length = (uint32_t)(file->info.size - sizeof length) + file->excess_length;
    memcpy(file->info.bytes, &length, sizeof length);
    size_t size = write_image(file);
    elf_version(EV_CURRENT);
    file->elf = elf_memory(file->image, size);
    file->dwarf = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
    if (!file->dwarf)
        abort();
    return file->vars = dwarfvars_new(file->dwarf);
}

void synthetic_free(struct synthetic *file)
{
    dwarfvars_free(file->vars);
    dwarf_end(file->dwarf);
    elf_end(file->elf);
    free(file->image);
    free(file);
}
