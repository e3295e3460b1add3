#include "binary/archived_dwarf.h"

#include "base/file.h"
#include "binary/split_dwarf.h"

#include <dwarf.h>
#include <inttypes.h>
#include <sys/mman.h>

static char *member_of(const struct skeleton *skeleton)
{
    return string_format("%016" PRIx64, skeleton->id);
}

void dwo_files_copy(Dwarf *dwarf, const struct elf_file *package, const char *binary_path,
                    struct archive_writer *copy)
{
    const char *first_missing = NULL;
    size_t missing = 0;
    for (struct skeleton skeleton = {0}; next_skeleton(dwarf, &skeleton);) {
        bool is_packaged = package_holds(package, &skeleton);
        if (is_packaged && elfutils_release() >= ELFUTILS_WITH_PACKAGES)
            continue;
        Dwarf *split = split_dwarf_of(&skeleton);
        struct span contents = {0};
        if (split)
            contents.bytes = (const uint8_t *)elf_rawfile(dwarf_getelf(split), &contents.size);
        OWNED_MEMORY char *member = member_of(&skeleton);
        if (contents.bytes)
            archive_add(copy, MEMBER_DWO_FILE, member, contents);
        else if (!is_packaged && !missing++)
            first_missing = skeleton.name;
    }
    if (missing)
        warning("%s lacks %zu of its .dwo files, first %s, so some variables and types have no "
                "names",
                binary_path, missing, first_missing);
}

static Elf_Scn *section_holding(const struct elf_file *file, const char *text)
{
    GElf_Shdr header;
    for (Elf_Scn *at = NULL; (at = elf_file_next_section(file, at, &header));) {
        Elf_Data *data = header.sh_flags & SHF_ALLOC ? NULL : elf_getdata(at, NULL);
        if (data && data->d_buf && (uintptr_t)text - (uintptr_t)data->d_buf < data->d_size)
            return at;
    }
    return NULL;
}

/* libdw reads the cooked data in older releases, and the raw in newer. */
static void point_section_at(Elf_Scn *section, void *bytes)
{
    Elf_Data *both[] = {elf_getdata(section, NULL), elf_rawdata(section, NULL)};
    const void *before = both[0]->d_buf;
    for (size_t i = 0; i < COUNT_OF(both); i++) {
        if (both[i] && both[i]->d_buf == before)
            both[i]->d_buf = bytes;
    }
}

/* The path runs over the strings that follow the name. At the section's end there are none, so the
 * section is replaced by a longer copy. */
static void open_as(const struct skeleton *skeleton, Elf_Scn *section, const char *path)
{
    const Elf_Data *data = elf_getdata(section, NULL);
    char *original = data->d_buf;
    size_t offset = (size_t)(skeleton->name - original), size = strlen(path) + 1;
    OWNED_MEMORY char *longer = NULL;
    if (size > data->d_size - offset) {
        longer = allocate(data->d_size + size, 1);
        point_section_at(section, memcpy(longer, original, data->d_size));
    }
    char *name = (char *)data->d_buf + offset;
    OWNED_MEMORY char *saved = duplicate(name, size);
    memcpy(name, path, size);
    further_links_disable(split_dwarf_of(skeleton));
    memcpy(name, saved, size);
    point_section_at(section, original);
}

/* A name inside the unit's entry must keep its length. Slashes alone lead to no file. */
static char *path_for(const struct skeleton *skeleton, int fd)
{
    OWNED_MEMORY char *path = fd < 0 ? string_copy("/") : string_format("/proc/self/fd/%d", fd);
    if (skeleton->attribute.form != DW_FORM_string)
        return TAKE(path);
    size_t length = strlen(skeleton->name), needed = strlen(path);
    char *padded = memset(allocate(length + 1, 1), '/', length);
    if (needed <= length)
        memcpy(padded + length - needed, path, needed + 1);
    return padded;
}

struct error *dwo_files_attach(Dwarf *dwarf, const struct elf_file *file,
                               const struct archive *archive)
{
    SCOPED(buffer) contents = {0};
    for (struct skeleton skeleton = {0}; next_skeleton(dwarf, &skeleton);) {
        Elf_Scn *section = section_holding(file, skeleton.name);
        if (!section)
            return error_new("the name of a .dwo file is in none of its debug sections");
        OWNED_MEMORY char *member = member_of(&skeleton);
        OWNED_FD int fd = -1;
        if (archive_read(archive, MEMBER_DWO_FILE, member, &contents)) {
            fd = memfd_create("dwo", MFD_CLOEXEC);
            if (fd < 0 || !file_write_all(fd, contents.bytes, contents.size))
                return error_errno("cannot unpack %s", skeleton.name);
        }
        OWNED_MEMORY char *path = path_for(&skeleton, fd);
        open_as(&skeleton, section, path);
    }
    return NULL;
}

/* libdw looks once, and remembers that it found nothing. */
void dwz_link_disable(Dwarf *dwarf, const char *link)
{
    OWNED_MEMORY char *saved = string_copy(link);
    size_t length = strlen(saved);
    memset((char *)link, '/', length);
    dwarf_getalt(dwarf);
    memcpy((char *)link, saved, length + 1);
}

void further_links_disable(Dwarf *dwarf)
{
    if (dwarf)
        dwarf_setalt(dwarf, dwarf);
}
