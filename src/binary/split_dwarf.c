#include "binary/split_dwarf.h"

#include "base/file.h"
#include "base/text.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <limits.h>
#include <unistd.h>

#define DEBUG_SUFFIX ".debug"

unsigned elfutils_release(void)
{
    const char *version = dwfl_version(NULL);
    return text_starts_with(version, "0.") ? (unsigned)strtoul(version + 2, NULL, 10) : UINT_MAX;
}

bool next_skeleton(Dwarf *dwarf, struct skeleton *at)
{
    uint8_t kind = 0;
    Dwarf_Die die;
    while (dwarf_get_units(dwarf, at->unit, &at->unit, NULL, &kind, &die, NULL) == 0) {
        if (kind != DW_UT_skeleton || !die.addr ||
            (!dwarf_attr(&die, DW_AT_dwo_name, &at->attribute) &&
             !dwarf_attr(&die, DW_AT_GNU_dwo_name, &at->attribute)))
            continue;
        at->name = dwarf_formstring(&at->attribute);
        if (at->name && dwarf_cu_info(at->unit, NULL, NULL, NULL, NULL, &at->id, NULL, NULL) == 0)
            return true;
    }
    return false;
}

Dwarf *split_dwarf_of(const struct skeleton *skeleton)
{
    Dwarf_Die split = {0};
    dwarf_cu_info(skeleton->unit, NULL, NULL, NULL, &split, NULL, NULL, NULL);
    return split.addr ? dwarf_cu_getdwarf(split.cu) : NULL;
}

static const Elf_Data *unit_index_of(const struct elf_file *package)
{
    GElf_Shdr header;
    Elf_Scn *section = package ? elf_file_section(package, ".debug_cu_index", &header) : NULL;
    if (!section || (header.sh_flags & SHF_COMPRESSED && elf_compress(section, 0, 0) < 0))
        return NULL;
    return elf_getdata(section, NULL);
}

/* Eight bytes of a hash do not turn up by chance. */
bool package_holds(const struct elf_file *package, const struct skeleton *skeleton)
{
    const Elf_Data *index = unit_index_of(package);
    return index && index->d_buf &&
           memmem(index->d_buf, index->d_size, &skeleton->id, sizeof skeleton->id);
}

struct search {
    Dwarf *dwarf;
    struct elf_file *best;
    size_t most_units;
};

/* Takes over the file. A package of another build has the units that have not changed since. */
static void consider(struct search *search, struct elf_file *file)
{
    OWNED(elf_file) *candidate = file;
    size_t units = 0;
    for (struct skeleton skeleton = {0}; candidate && next_skeleton(search->dwarf, &skeleton);)
        units += package_holds(candidate, &skeleton);
    if (units > search->most_units) {
        elf_file_free(search->best);
        search->best = TAKE(candidate);
        search->most_units = units;
    }
}

static void consider_beside(struct search *search, const char *root, const char *path,
                            size_t length)
{
    OWNED_MEMORY char *full = string_format("%s%.*s" PACKAGE_SUFFIX, root, (int)length, path);
    consider(search, elf_file_open(full));
}

static void search_under(struct search *search, const char *root, const char *path)
{
    OWNED_MEMORY char *debug_root = string_format("%s" SYSTEM_DEBUG_ROOT, root);
    consider_beside(search, root, path, strlen(path));
    consider_beside(search, debug_root, path, strlen(path));
}

struct elf_file *package_find(Dwarf *dwarf, const struct elf_file *file, const char *path,
                              const struct file_identity *identity,
                              const struct search_paths *paths)
{
    struct search search = {.dwarf = dwarf};
    OWNED_MEMORY char *member = member_name_of(identity, path);
    if (paths->symfs)
        search_under(&search, paths->symfs, path);
    if (paths->archive)
        consider(&search, elf_file_from_archive(paths->archive, MEMBER_PACKAGE, member));
    else
        search_under(&search, "", path);
    if (file->path && strcmp(file->path, path) != 0)
        consider_beside(&search, "", file->path, strlen(file->path));
    if (file->path && text_ends_with(file->path, DEBUG_SUFFIX))
        consider_beside(&search, "", file->path, strlen(file->path) - strlen(DEBUG_SUFFIX));
    if (paths->store)
        consider(&search, store_open(paths->store, identity, STORE_PACKAGE));
    if (search.best)
        archive_add(paths->copy, MEMBER_PACKAGE, member, search.best->contents);
    return search.best;
}

struct error *package_folder_make(struct package_folder *folder, const struct elf_file *package)
{
    OWNED_MEMORY char *path = string_format("%s/memprof-XXXXXX", temporary_directory());
    if (!mkdtemp(path))
        return error_errno("cannot make a folder in %s for its .dwp file", temporary_directory());
    folder->stand_in = string_format("%s/binary", path);
    folder->link = string_format("%s" PACKAGE_SUFFIX, folder->stand_in);
    folder->package_fd = elf_file_descriptor(package);
    folder->path = TAKE(path);
    OWNED_MEMORY char *target = string_format("/proc/self/fd/%d", folder->package_fd);
    if (folder->package_fd < 0 || !file_replace(folder->stand_in, "", 0) ||
        symlink(target, folder->link) < 0)
        return error_errno("cannot link to its .dwp file in %s", folder->path);
    return NULL;
}

void package_folder_clear(struct package_folder *folder)
{
    if (!folder->path)
        return;
    unlink(folder->link);
    unlink(folder->stand_in);
    rmdir(folder->path);
    descriptor_release(&folder->package_fd);
    free(TAKE(folder->link));
    free(TAKE(folder->stand_in));
    free(TAKE(folder->path));
}
