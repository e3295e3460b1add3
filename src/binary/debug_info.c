#include "binary/debug_info.h"

#include "base/file.h"
#include "binary/archived_dwarf.h"
#include "binary/compressed.h"
#include "binary/split_dwarf.h"

#include <unistd.h>

struct debug_info {
    Dwarf *dwarf;
    struct elf_file *reopened; /* these four may be NULL */
    struct elf_file *package;
    struct elf_file *dwz_file;
    Dwarf *dwz_dwarf;
    const struct store *store; /* for expanded sections, or NULL */
    const char *path;
    struct dwarfvars *variables;
    bool is_archived, has_warned;
};

/* A build tree that is gone takes every .dwo file with it, so the first stands for all. */
static void warn_of_split_unit(void *context, const char *path)
{
    struct debug_info *info = context;
    if (info->has_warned)
        return;
    info->has_warned = true;
    unsigned release = elfutils_release();
    OWNED(elf_file) *dwo = info->is_archived ? NULL : elf_file_open(path);
    if (info->package && release < ELFUTILS_WITH_PACKAGES)
        warning("the .dwp file of %s needs elfutils 0.%u or later, and this is 0.%u, so its "
                "variables and types have no names",
                info->path, ELFUTILS_WITH_PACKAGES, release);
    else if (dwo && release < ELFUTILS_WITH_ZSTD && has_zstd_sections(dwo))
        warning(
            "%s is compressed with zstd, which in a .dwo file needs elfutils 0.%u or later, and "
            "this is 0.%u, so its variables and types have no names",
            path, ELFUTILS_WITH_ZSTD, release);
    else
        warning("%s is missing or from another build, so its variables and types have no names",
                path);
}

static struct error *attach_dwz_file(struct debug_info *info, const struct elf_file *file,
                                     const struct search_paths *paths)
{
    const void *id = NULL;
    size_t size = 0;
    const char *link = dwarfvars_dwz_link(info->dwarf, &id, &size);
    if (!link)
        return NULL;
    info->dwz_file = debug_file_find_dwz(file, info->path, link, (struct span){id, size}, paths);
    if (info->dwz_file)
        error_free(dwarf_open(info->dwz_file, info->store, &info->dwz_dwarf));
    further_links_disable(info->dwz_dwarf);
    if (info->dwz_dwarf)
        dwarf_setalt(info->dwarf, info->dwz_dwarf);
    else if (info->is_archived)
        dwz_link_disable(info->dwarf, link);
    if (!dwarfvars_unusable_dwz_file(info->dwarf))
        return NULL;
    if (dwarf_getalt(info->dwarf))
        return error_new("%s is from another build", link);
    warning("%s is missing or from another build, so many variables and types have no names", link);
    return NULL;
}

/* libdw looks for split units from where the skeletons' file lies, which for a copy in the store or
 * in an archive is the wrong place. Without a file at `path`, all stays as it is. */
static struct error *reopen_at(struct debug_info *info, const struct elf_file *file,
                               const char *path)
{
    OWNED_FD int stand_in = file_open_regular(path);
    info->reopened = stand_in < 0 ? NULL : elf_file_reopen_as(file, stand_in);
    if (!info->reopened)
        return NULL;
    dwarf_end(TAKE(info->dwarf));
    struct error *error = dwarf_open(info->reopened, info->store, &info->dwarf);
    elf_cntl(info->reopened->elf, ELF_C_FDDONE);
    return error;
}

/* libdw opens the package with the first unit that is asked for, and keeps it. */
static void open_package(struct debug_info *info)
{
    for (struct skeleton skeleton = {0}; next_skeleton(info->dwarf, &skeleton);) {
        if (package_holds(info->package, &skeleton) && split_dwarf_of(&skeleton))
            return;
    }
}

static struct error *attach_split_units(struct debug_info *info, const struct elf_file *file,
                                        const struct file_identity *identity,
                                        const struct search_paths *paths)
{
    if (!next_skeleton(info->dwarf, &(struct skeleton){0}))
        return NULL;
    info->package = package_find(info->dwarf, file, info->path, identity, paths);
    SCOPED(package_folder) folder = {0};
    if (info->package && elfutils_release() >= ELFUTILS_WITH_PACKAGES) {
        TRY(package_folder_make(&folder, info->package));
        TRY(reopen_at(info, file, folder.stand_in));
    } else if (!info->is_archived) {
        OWNED_MEMORY char *moved =
            paths->symfs ? string_format("%s/%s", paths->symfs, info->path) : NULL;
        TRY(reopen_at(info, file, moved && access(moved, F_OK) == 0 ? moved : info->path));
    }
    if (info->is_archived)
        TRY(dwo_files_attach(info->dwarf, info->reopened ? info->reopened : file, paths->archive));
    if (folder.path)
        open_package(info);
    if (paths->copy)
        dwo_files_copy(info->dwarf, info->package, info->path, paths->copy);
    return NULL;
}

struct error *debug_info_open(struct elf_file *file, const char *path,
                              const struct file_identity *identity,
                              const struct search_paths *paths, struct debug_info **result)
{
    OWNED(debug_info) *info = NEW(struct debug_info);
    *info = (struct debug_info){.store = store_for_sections(paths, identity),
                                .path = path,
                                .is_archived = file->archive != NULL};
    TRY(dwarf_open(file, info->store, &info->dwarf));
    TRY(attach_split_units(info, file, identity, paths));
    TRY(attach_dwz_file(info, file, paths));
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
    elf_file_free(info->package);
    elf_file_free(info->reopened);
    free(info);
}

const char *debug_info_source(struct debug_info *info, uint64_t address, unsigned *line)
{
    return dwarfvars_line_at(info->variables, address, line);
}

struct dwarfvars *debug_info_variables(struct debug_info *info)
{
    return info->variables;
}
