#include "dwarfvars.h"

#include <elfutils/libdwelf.h>
#include <gelf.h>
#include <string.h>

/* .debug_sup has a version of two bytes, a flag, a name, and a checksum after its length. */
#define SUP_FLAG_OFFSET 2
#define SUP_NAME_OFFSET 3
#define MAX_ONE_BYTE_LEB128 127

static Elf_Data *debug_sup_of(Elf *elf)
{
    size_t names = 0;
    GElf_Shdr header;
    if (elf_getshdrstrndx(elf, &names) != 0)
        return NULL;
    for (Elf_Scn *at = NULL; (at = elf_nextscn(elf, at)) && gelf_getshdr(at, &header);) {
        const char *name = elf_strptr(elf, names, header.sh_name);
        if (name && strcmp(name, ".debug_sup") == 0)
            return header.sh_flags & SHF_COMPRESSED && elf_compress(at, 0, 0) < 0
                       ? NULL
                       : elf_getdata(at, NULL);
    }
    return NULL;
}

static size_t read_debug_sup(Elf *elf, bool is_supplementary, const char **name, const void **id)
{
    const Elf_Data *data = debug_sup_of(elf);
    const uint8_t *bytes = data ? data->d_buf : NULL;
    if (!bytes || data->d_size <= SUP_NAME_OFFSET || bytes[SUP_FLAG_OFFSET] != is_supplementary)
        return 0;
    const char *text = (const char *)bytes + SUP_NAME_OFFSET;
    size_t at = SUP_NAME_OFFSET + strnlen(text, data->d_size - SUP_NAME_OFFSET) + 1;
    if (at >= data->d_size || bytes[at] > MAX_ONE_BYTE_LEB128 || bytes[at] >= data->d_size - at)
        return 0;
    *name = text;
    *id = bytes + at + 1;
    return bytes[at];
}

const char *dwarfvars_dwz_link(Dwarf *dwarf, const void **id, size_t *id_size)
{
    const char *name = NULL;
    ssize_t size = dwelf_dwarf_gnu_debugaltlink(dwarf, &name, id);
    *id_size = size > 0 ? (size_t)size : read_debug_sup(dwarf_getelf(dwarf), false, &name, id);
    return name;
}

bool dwarfvars_dwz_file_has_id(Elf *elf, const void *id, size_t id_size)
{
    const char *name = NULL;
    const void *found = NULL;
    ssize_t size = (ssize_t)read_debug_sup(elf, true, &name, &found);
    if (!size)
        size = dwelf_elf_gnu_build_id(elf, &found);
    return size > 0 && (size_t)size == id_size && memcmp(id, found, id_size) == 0;
}

const char *dwarfvars_unusable_dwz_file(Dwarf *dwarf)
{
    const void *id = NULL;
    size_t size = 0;
    const char *name = dwarfvars_dwz_link(dwarf, &id, &size);
    Dwarf *shared = name ? dwarf_getalt(dwarf) : NULL;
    return shared && dwarfvars_dwz_file_has_id(dwarf_getelf(shared), id, size) ? NULL : name;
}
