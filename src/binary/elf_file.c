#include "binary/elf_file.h"

#include "base/file.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

/* Takes over the handle. */
static struct elf_file *elf_file_wrap(Elf *elf, const char *path)
{
    OWNED(elf_file) *file = NEW(struct elf_file);
    file->elf = elf;
    if (!elf || elf_kind(elf) != ELF_K_ELF || !gelf_getehdr(elf, &file->header))
        return NULL;
    file->contents.bytes = (const uint8_t *)elf_rawfile(elf, &file->contents.size);
    file->path = path ? string_copy(path) : NULL;
    return file->contents.bytes ? TAKE(file) : NULL;
}

struct elf_file *elf_file_from_fd(int fd, const char *path)
{
    elf_version(EV_CURRENT);
    struct elf_file *file = elf_file_wrap(elf_begin(fd, ELF_C_READ_MMAP, NULL), path);
    if (!file)
        return NULL;
    elf_cntl(file->elf, ELF_C_FDDONE);
    struct stat status = {0};
    fstat(fd, &status);
    file->device = status.st_dev;
    file->inode = status.st_ino;
    return file;
}

struct elf_file *elf_file_open(const char *path)
{
    OWNED_FD int fd = file_open_regular(path);
    return fd < 0 ? NULL : elf_file_from_fd(fd, path);
}

/* Takes over the bytes. */
static struct elf_file *elf_file_own(void *bytes, size_t size)
{
    elf_version(EV_CURRENT);
    OWNED_MEMORY char *owned = bytes;
    struct elf_file *file = elf_file_wrap(elf_memory(owned, size), NULL);
    if (file)
        file->owned_bytes = TAKE(owned);
    return file;
}

struct elf_file *elf_file_read(int fd)
{
    char magic[SELFMAG];
    SCOPED(buffer) copy = {0};
    if (pread(fd, magic, SELFMAG, 0) != SELFMAG || memcmp(magic, ELFMAG, SELFMAG) != 0 ||
        !file_read_rest(fd, &copy))
        return NULL;
    return elf_file_own(TAKE(copy.bytes), copy.size);
}

struct elf_file *elf_file_from_bytes(struct span bytes)
{
    return elf_file_own(duplicate(bytes.bytes, bytes.size), bytes.size);
}

/* libelf writes to an image in memory as it expands sections, so each user has a mapping. */
struct elf_file *elf_file_from_archive(const struct archive *archive, enum member_kind kind,
                                       const char *name)
{
    const struct member *member = archive_find(archive, kind, name);
    if (!member)
        return NULL;
    size_t skipped = member->offset % (size_t)getpagesize(), size = skipped + member->size;
    char *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_NORESERVE,
                       archive_descriptor(archive), (off_t)(member->offset - skipped));
    if (pages == MAP_FAILED)
        return NULL;
    elf_version(EV_CURRENT);
    struct elf_file *file = elf_file_wrap(elf_memory(pages + skipped, member->size), NULL);
    if (file) {
        file->pages = pages;
        file->pages_size = size;
        file->archive = archive;
        file->member = member;
    } else {
        munmap(pages, size);
    }
    return file;
}

/* Pages from an archive are no longer what it holds once sections are expanded. */
static bool copy_to(const struct elf_file *file, int fd)
{
    if (!file->archive)
        return file_write_all(fd, file->contents.bytes, file->contents.size);
    off_t at = (off_t)file->member->offset, end = at + (off_t)file->member->size;
    while (at < end && sendfile(fd, archive_descriptor(file->archive), &at, (size_t)(end - at)) > 0)
        continue;
    return at == end;
}

int elf_file_descriptor(const struct elf_file *file)
{
    OWNED_FD int fd = file->path ? file_open_regular(file->path) : -1;
    struct stat status;
    if (fd >= 0 && fstat(fd, &status) == 0 && status.st_dev == file->device &&
        status.st_ino == file->inode)
        return descriptor_take(&fd);
    OWNED_FD int copy = memfd_create("elf", MFD_CLOEXEC);
    return copy >= 0 && copy_to(file, copy) ? descriptor_take(&copy) : -1;
}

/* libelf keeps the descriptor's number, and libdw asks /proc where that leads. */
struct elf_file *elf_file_reopen_as(const struct elf_file *file, int stand_in)
{
    OWNED_FD int source = elf_file_descriptor(file);
    OWNED_FD int saved = fcntl(stand_in, F_DUPFD_CLOEXEC, 0);
    if (source < 0 || saved < 0 || dup3(source, stand_in, O_CLOEXEC) < 0)
        return NULL;
    OWNED(elf_file) *again =
        elf_file_wrap(elf_begin(stand_in, ELF_C_READ_MMAP_PRIVATE, NULL), file->path);
    return dup3(saved, stand_in, O_CLOEXEC) < 0 ? NULL : TAKE(again);
}

void elf_file_free(struct elf_file *file)
{
    if (!file)
        return;
    elf_end(file->elf);
    VEC_FOR(section, &file->expanded) {
        if (section->is_mapped)
            munmap(section->bytes, section->size);
        else
            free(section->bytes);
    }
    vec_clear(&file->expanded);
    if (file->pages)
        munmap(file->pages, file->pages_size);
    free(file->owned_bytes);
    free(file->path);
    free(file);
}

struct span elf_file_build_id(const struct elf_file *file)
{
    const void *bytes = NULL;
    ssize_t size = dwelf_elf_gnu_build_id(file->elf, &bytes);
    return size > 0 ? (struct span){bytes, (size_t)size} : (struct span){0};
}

struct file_identity elf_file_identity(const struct elf_file *file)
{
    struct span build_id = elf_file_build_id(file);
    return build_id.size ? identity_from(IDENTITY_BUILD_ID, build_id)
                         : identity_of_contents(file->contents);
}

static bool holds(const struct elf_file *file, uint64_t offset, uint64_t size)
{
    return size <= file->contents.size - MIN(offset, file->contents.size);
}

uint16_t elf_file_code_checksum(const struct elf_file *file)
{
    uint64_t sum = 0;
    GElf_Shdr header;
    for (Elf_Scn *at = NULL; (at = elf_file_next_section(file, at, &header));) {
        if (header.sh_type == SHT_PROGBITS && header.sh_flags & SHF_EXECINSTR && header.sh_size &&
            holds(file, header.sh_offset, header.sh_size))
            sum += XXH3_64bits_withSeed(file->contents.bytes + header.sh_offset, header.sh_size,
                                        header.sh_addr);
    }
    return sum ? (uint16_t)(1 + sum % UINT16_MAX) : 0;
}

bool elf_file_is(const struct elf_file *file, const struct file_identity *identity)
{
    struct file_identity actual = identity->kind == IDENTITY_CONTENT_HASH
                                      ? identity_of_contents(file->contents)
                                      : identity_from(IDENTITY_BUILD_ID, elf_file_build_id(file));
    if (!identity_equal(&actual, identity))
        return false;
    uint16_t checksum = identity->code_checksum ? elf_file_code_checksum(file) : 0;
    return !checksum || checksum == identity->code_checksum;
}

struct elf_file *elf_file_keep_if(struct elf_file *file, const struct file_identity *identity)
{
    if (file && identity->kind != IDENTITY_NONE && elf_file_is(file, identity))
        return file;
    elf_file_free(file);
    return NULL;
}

bool elf_file_is_whole(const struct elf_file *file)
{
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++) {
        if (segment.p_type == PT_LOAD && !holds(file, segment.p_offset, segment.p_filesz))
            return false;
    }
    GElf_Shdr section;
    for (Elf_Scn *at = NULL; (at = elf_file_next_section(file, at, &section));) {
        if (section.sh_type != SHT_NOBITS && !holds(file, section.sh_offset, section.sh_size))
            return false;
    }
    const GElf_Ehdr *header = &file->header;
    return holds(file, header->e_shoff, (uint64_t)header->e_shnum * header->e_shentsize);
}

Elf_Scn *elf_file_next_section(const struct elf_file *file, Elf_Scn *previous, GElf_Shdr *header)
{
    Elf_Scn *section = elf_nextscn(file->elf, previous);
    return section && gelf_getshdr(section, header) ? section : NULL;
}

const char *elf_file_section_name(const struct elf_file *file, const GElf_Shdr *header)
{
    size_t names = 0;
    const char *name = elf_getshdrstrndx(file->elf, &names) == 0
                           ? elf_strptr(file->elf, names, header->sh_name)
                           : NULL;
    return name ? name : "";
}

Elf_Scn *elf_file_section(const struct elf_file *file, const char *name, GElf_Shdr *header)
{
    for (Elf_Scn *section = NULL; (section = elf_file_next_section(file, section, header));) {
        if (header->sh_type != SHT_NOBITS && strcmp(elf_file_section_name(file, header), name) == 0)
            return section;
    }
    return NULL;
}

bool elf_file_replace_section(struct elf_file *file, Elf_Scn *section,
                              struct expanded_section contents)
{
    vec_push(&file->expanded, contents);
    GElf_Shdr header;
    Elf_Data *data = elf_getdata(section, NULL);
    if (!data || !gelf_getshdr(section, &header))
        return false;
    header.sh_flags &= ~(uint64_t)SHF_COMPRESSED;
    if (!gelf_update_shdr(section, &header))
        return false;
    /* Which of the two libdw reads depends on its version. */
    Elf_Data *raw = elf_rawdata(section, NULL);
    data->d_buf = contents.bytes;
    data->d_size = contents.size;
    data->d_type = ELF_T_BYTE;
    if (raw)
        *raw = *data;
    return true;
}

bool elf_file_has_symtab(const struct elf_file *file)
{
    GElf_Shdr header;
    return elf_file_section(file, ".symtab", &header) != NULL;
}

bool elf_file_has_dwarf(const struct elf_file *file)
{
    GElf_Shdr header;
    return elf_file_section(file, ".debug_info", &header) ||
           elf_file_section(file, ".zdebug_info", &header);
}

int elf_file_usefulness(const struct elf_file *file)
{
    return file ? 2 * elf_file_has_dwarf(file) + elf_file_has_symtab(file) : 0;
}
