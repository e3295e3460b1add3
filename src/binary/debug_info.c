#include "binary/debug_info.h"

#include "base/text.h"
#include "binary/archived_dwarf.h"

#include <elfutils/libdwelf.h>

struct debug_info {
    Dwarf *dwarf;
    struct elf_file *dwz_file; /* these two may be NULL */
    Dwarf *dwz_dwarf;
    struct dwarfvars *variables;
    struct names *names;
    bool has_warned;
};

/* A build tree that is gone takes every .dwo file with it, so the first stands for all. */
static void warn_of_split_unit(void *context, const char *path)
{
    struct debug_info *info = context;
    if (!info->has_warned)
        warning("%s is missing or from another build, so its variables and types have no names",
                path);
    info->has_warned = true;
}

/* libelf expands only zlib before elfutils 0.189. */
static bool is_still_compressed(const struct elf_file *file)
{
    GElf_Shdr header;
    return elf_file_section(file, ".debug_info", &header) && (header.sh_flags & SHF_COMPRESSED);
}

static struct error *attach_dwz_file(struct debug_info *info, const struct elf_file *file,
                                     const char *path, const struct search_paths *paths)
{
    const char *link = NULL;
    const void *id = NULL;
    ssize_t size = dwelf_dwarf_gnu_debugaltlink(info->dwarf, &link, &id);
    if (size <= 0)
        return NULL;
    info->dwz_file = debug_file_find_dwz(file, path, link, (struct span){id, (size_t)size}, paths);
    if (info->dwz_file)
        info->dwz_dwarf = dwarf_begin_elf(info->dwz_file->elf, DWARF_C_READ, NULL);
    further_links_disable(info->dwz_dwarf);
    if (info->dwz_dwarf)
        dwarf_setalt(info->dwarf, info->dwz_dwarf);
    else if (file->pages)
        dwz_link_disable(info->dwarf, link);
    if (!dwarfvars_unusable_dwz_file(info->dwarf))
        return NULL;
    if (dwarf_getalt(info->dwarf))
        return error_new("%s is from another build", link);
    warning("%s is missing or from another build, so many variables and types have no names", link);
    return NULL;
}

struct error *debug_info_open(const struct elf_file *file, const char *path,
                              const struct search_paths *paths, struct names *names,
                              struct debug_info **result)
{
    OWNED(debug_info) *info = NEW(struct debug_info);
    info->names = names;
    info->dwarf = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
    if (is_still_compressed(file))
        return error_new("libdw cannot expand its sections; build with -gz=zlib, or run "
                         "objcopy --decompress-debug-sections");
    if (!info->dwarf)
        return error_new("%s", dwarf_errmsg(-1));
    TRY(attach_dwz_file(info, file, path, paths));
    if (file->pages)
        TRY(dwo_files_attach(info->dwarf, file, paths->archive));
    if (paths->copy)
        dwo_files_copy(info->dwarf, path, paths->copy);
    info->has_warned = paths->copy != NULL;
    info->variables = dwarfvars_new(info->dwarf);
    dwarfvars_on_missing_file(info->variables, warn_of_split_unit, info);
    *result = TAKE(info);
    return NULL;
}

void debug_info_free(struct debug_info *info)
{
    if (!info)
        return;
    dwarfvars_free(info->variables);
    dwarf_end(info->dwarf);
    dwarf_end(info->dwz_dwarf);
    elf_file_free(info->dwz_file);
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
