#include "binary/locate.h"

#include "base/file.h"
#include "base/text.h"
#include "binary/binary.h"
#include "binary/perf_cache.h"

#include <inttypes.h>
#include <limits.h>
#include <linux/fs.h>
#include <sys/auxv.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#define DELETED_SUFFIX " (deleted)"

char *mapping_plain_path(const char *path)
{
    char *plain = string_copy(path);
    if (text_ends_with(plain, DELETED_SUFFIX))
        plain[strlen(plain) - strlen(DELETED_SUFFIX)] = 0;
    return plain;
}

char *link_plain_target(const char *link)
{
    char target[PATH_MAX] = "";
    return readlink(link, target, sizeof target - 1) < 0 ? NULL : mapping_plain_path(target);
}

struct elf_file *own_vdso(void)
{
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel passes it as a number
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
    if (!header)
        return NULL;
    size_t size = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
    return elf_file_from_bytes((struct span){(const uint8_t *)header, size});
}

/* Only a file on the same device can be told apart: overlays and copies have other numbers. */
enum likeness inode_likeness(int fd, const struct file_inode *inode)
{
    struct stat status;
    if (!inode->number || fstat(fd, &status) < 0 ||
        status.st_dev != makedev(inode->major, inode->minor))
        return LIKENESS_UNPROVEN;
    long generation = 0;
    bool is_other = status.st_ino != inode->number ||
                    (inode->generation && ioctl(fd, FS_IOC_GETVERSION, &generation) == 0 &&
                     (uint32_t)generation != (uint32_t)inode->generation);
    return is_other ? LIKENESS_CHANGED : LIKENESS_SAME;
}

/* Every system has a file at such a path, and each has its own. */
static bool may_be_other_systems(const struct stat *status, const struct mmap_record *mapping)
{
    static const char *const folders[] = {"/usr/", "/lib", "/bin/", "/sbin/"};
    bool is_system_file = false;
    for (size_t i = 0; i < COUNT_OF(folders); i++)
        is_system_file |= text_starts_with(mapping->path, folders[i]);
    return is_system_file && mapping->host != HOST_THIS && status->st_ino != mapping->inode.number;
}

/* With no identity to go by, the file must at least show no sign of having been replaced. A copy
 * has the ctime of its copying, so that tells only of the very file that was mapped. */
static enum likeness likeness_by_status(int fd, const struct mmap_record *mapping,
                                        const struct file_times *recorded)
{
    struct stat status;
    enum likeness inode = inode_likeness(fd, &mapping->inode);
    struct file_times times = file_times_of(fd);
    uint64_t written = inode == LIKENESS_SAME ? times.changed : times.modified;
    if (fstat(fd, &status) < 0 || inode == LIKENESS_CHANGED ||
        (recorded->modified && written > recorded->modified))
        return LIKENESS_CHANGED;
    if (recorded->created && written > recorded->created && status.st_ino == mapping->inode.number)
        return LIKENESS_OVERWRITTEN;
    if (!may_be_other_systems(&status, mapping))
        return LIKENESS_SAME;
    return mapping->host == HOST_OTHER ? LIKENESS_FOREIGN : LIKENESS_UNPROVEN;
}

static struct elf_file *open_if_same(const char *path, const struct mmap_record *mapping,
                                     const struct file_times *recorded, enum likeness *likeness)
{
    OWNED_FD int fd = file_open_regular(path);
    if (fd < 0)
        return NULL;
    OWNED(elf_file) *file = elf_file_from_fd(fd, path);
    if (mapping->identity.kind != IDENTITY_NONE)
        *likeness =
            file && elf_file_is(file, &mapping->identity) ? LIKENESS_SAME : LIKENESS_CHANGED;
    else
        *likeness = file ? likeness_by_status(fd, mapping, recorded) : LIKENESS_NOT_ELF;
    return *likeness == LIKENESS_SAME || *likeness == LIKENESS_UNPROVEN ? TAKE(file) : NULL;
}

static struct elf_file *locate_in_symfs(const char *symfs, const char *path,
                                        const struct file_identity *identity)
{
    const char *const places[] = {path, path_base_name(path)};
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        OWNED_MEMORY char *full = string_format("%s/%s", symfs, places[i]);
        struct elf_file *file = elf_file_keep_if(elf_file_open(full), identity);
        if (file)
            return file;
    }
    return NULL;
}

static struct elf_file *locate_at_path(const struct mmap_record *mapping, const char *path,
                                       const struct file_times *recorded, enum likeness *likeness)
{
    if (strcmp(path, VDSO_NAME) == 0)
        return elf_file_keep_if(own_vdso(), &mapping->identity);
    bool was_deleted = strcmp(path, mapping->path) != 0;
    if (was_deleted && mapping->identity.kind == IDENTITY_NONE)
        return NULL;
    return open_if_same(path, mapping, recorded, likeness);
}

/* Whether a segment ends where the mapping does, if that starts at the link-time address. */
static bool ends_with_segment(const struct elf_file *file, uint64_t start,
                              const struct record *record, uint64_t page)
{
    /* Mappings that perf found in /proc have no time, and may have been split since they were made.
     */
    bool may_be_part = !record->time;
    uint64_t end = start + record->mapping.size;
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++) {
        uint64_t file_end = (segment.p_vaddr + segment.p_filesz + page - 1) & -page;
        uint64_t memory_end = (segment.p_vaddr + segment.p_memsz + page - 1) & -page;
        if (segment.p_type == PT_LOAD &&
            (end == file_end || end == memory_end || (may_be_part && end < file_end)))
            return true;
    }
    return false;
}

/* A loader maps code from a segment's first page to the last page of that or a later segment. */
static bool fits_mapping(const struct elf_file *file, const struct record *record)
{
    const struct mmap_record *mapping = &record->mapping;
    const struct arch *arch = arch_of_elf_machine(file->header.e_machine);
    if (!arch || !(mapping->protection & PROT_EXEC))
        return true;
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++) {
        uint64_t start = segment.p_vaddr - segment.p_offset + mapping->file_offset;
        if (segment.p_type != PT_LOAD ||
            (file->header.e_type == ET_EXEC && start != mapping->start) ||
            mapping->file_offset >= segment.p_offset + segment.p_filesz)
            continue;
        /* Where all that is readable is executable, the mapping of the whole image comes first. */
        if (!(segment.p_flags & PF_X) && mapping->size <= LEAST_PAGE_UP(segment.p_memsz))
            continue;
        for (uint64_t page = LEAST_PAGE_BYTES; page <= arch->max_page_bytes; page *= 2) {
            if (mapping->file_offset >= (segment.p_offset & -page) &&
                ends_with_segment(file, start, record, page))
                return true;
        }
    }
    return false;
}

/* With no identity to go by, whoever gives --symfs vouches for a file that fits. But the very file
 * that was mapped gives way only to a copy of its code that has more names. */
static struct elf_file *locate_unidentified_in_symfs(const struct record *record, const char *path,
                                                     const struct search_paths *search,
                                                     const struct file_times *recorded,
                                                     bool *is_misfit)
{
    OWNED_MEMORY char *full = string_format("%s/%s", search->symfs, path);
    OWNED(elf_file) *file = elf_file_open(full);
    *is_misfit = file && !fits_mapping(file, record);
    if (!file || *is_misfit)
        return NULL;
    OWNED_FD int fd = search->archive ? -1 : file_open_regular(path);
    bool is_in_place = fd >= 0 && record->mapping.host != HOST_OTHER &&
                       inode_likeness(fd, &record->mapping.inode) == LIKENESS_SAME;
    enum likeness likeness = LIKENESS_ABSENT;
    OWNED(elf_file) *mapped =
        is_in_place ? locate_at_path(&record->mapping, path, recorded, &likeness) : NULL;
    bool stands_in = !mapped || (elf_file_usefulness(file) > elf_file_usefulness(mapped) &&
                                 elf_file_code_checksum(file) == elf_file_code_checksum(mapped));
    return stands_in ? TAKE(file) : NULL;
}

static char *member_of(const struct mmap_record *mapping)
{
    if (mapping->identity.kind != IDENTITY_NONE)
        return member_name_of(&mapping->identity, mapping->path);
    const struct file_inode *inode = &mapping->inode;
    return string_format("%" PRIu32 ":%" PRIu32 ":%" PRIu64 ":%" PRIu64 " %s", inode->major,
                         inode->minor, inode->number, inode->generation, mapping->path);
}

static struct elf_file *locate_in_archive(const struct archive *archive, const char *member,
                                          const struct file_identity *identity,
                                          enum likeness *likeness)
{
    struct elf_file *file = elf_file_from_archive(archive, MEMBER_BINARY, member);
    *likeness = LIKENESS_NOT_ARCHIVED;
    return identity->kind == IDENTITY_NONE ? file : elf_file_keep_if(file, identity);
}

/* Takes over the candidate. True once a whole file is found: a damaged one is the last resort. */
static bool consider(struct elf_file **best, struct elf_file *candidate)
{
    OWNED(elf_file) *file = candidate;
    bool is_whole = file && elf_file_is_whole(file);
    if (is_whole || !*best) {
        elf_file_free(*best);
        *best = TAKE(file);
    }
    return is_whole;
}

struct elf_file *locate_recorded(const struct record *record, const struct search_paths *search,
                                 const struct file_times *recorded, enum likeness *likeness)
{
    const struct mmap_record *mapping = &record->mapping;
    const struct file_identity *identity = &mapping->identity;
    if (identity_equal(identity, &IDENTITY_OVERWRITTEN)) {
        *likeness = LIKENESS_OVERWRITTEN;
        return NULL;
    }
    OWNED_MEMORY char *path = mapping_plain_path(mapping->path);
    OWNED_MEMORY char *member = member_of(mapping);
    struct elf_file *best = NULL;
    bool is_misfit = false;
    bool is_found =
        (search->symfs && consider(&best, identity->kind == IDENTITY_NONE
                                              ? locate_unidentified_in_symfs(record, path, search,
                                                                             recorded, &is_misfit)
                                              : locate_in_symfs(search->symfs, path, identity))) ||
        consider(&best, search->archive
                            ? locate_in_archive(search->archive, member, identity, likeness)
                            : locate_at_path(mapping, path, recorded, likeness)) ||
        (search->store &&
         consider(&best,
                  elf_file_keep_if(store_open(search->store, identity, STORE_BINARY), identity)));
    /* Before perf 4.8 the link led to the file itself. */
    const char *const cached_names[] = {"elf", "vdso", ""};
    for (size_t i = 0; !is_found && i < COUNT_OF(cached_names); i++)
        is_found = consider(&best, perf_cache_open(search->symfs, identity, cached_names[i]));
    if (!best && is_misfit)
        *likeness = LIKENESS_MISFIT;
    if (best && !is_found)
        warning("%s is corrupt, or cut short at byte %zu, so some names may be missing",
                best->path ? best->path : path, best->contents.size);
    if (best)
        archive_add(search->copy, MEMBER_BINARY, member, best->contents);
    return best;
}
