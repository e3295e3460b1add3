#include "binary/debug_info.h"

#include "base/text.h"

struct debug_info {
    Dwarf *dwarf;
    struct dwarfvars *variables;
    struct names *names;
};

struct debug_info *debug_info_open(const struct elf_file *file, struct names *names)
{
    Dwarf *dwarf = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
    if (!dwarf)
        return NULL;
    struct debug_info *info = NEW(struct debug_info);
    *info = (struct debug_info){.dwarf = dwarf, .variables = dwarfvars_new(dwarf), .names = names};
    return info;
}

void debug_info_free(struct debug_info *info)
{
    if (!info)
        return;
    dwarfvars_free(info->variables);
    dwarf_end(info->dwarf);
    free(info);
}

const char *debug_info_source(struct debug_info *info, uint64_t address, unsigned *line)
{
    return dwarfvars_line_at(info->variables, address, line);
}

const char *debug_info_line(struct debug_info *info, uint64_t address)
{
    unsigned line = 0;
    const char *path = debug_info_source(info, address, &line);
    return path ? names_format(info->names, "%s:%u", path_base_name(path), line) : NULL;
}

struct dwarfvars *debug_info_variables(struct debug_info *info)
{
    return info->variables;
}

Dwarf *debug_info_dwarf(struct debug_info *info)
{
    return info->dwarf;
}
