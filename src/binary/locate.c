#include "binary/locate.h"

#include "base/file.h"
#include "base/text.h"
#include "binary/perf_cache.h"

#include <inttypes.h>
#include <linux/fs.h>
#include <sys/auxv.h>
#include <sys/ioctl.h>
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
    /* Whoever gives --symfs vouches for its files, where nothing else can tell. */
    size_t count = identity->kind == IDENTITY_NONE ? 1 : COUNT_OF(places);
    for (size_t i = 0; i < count; i++) {
        OWNED_MEMORY char *full = string_format("%s/%s", symfs, places[i]);
        OWNED(elf_file) *file = elf_file_open(full);
        if (file && (identity->kind == IDENTITY_NONE || elf_file_is(file, identity)))
            return TAKE(file);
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

static char *member_of(const struct mmap_record *mapping)
{
    if (mapping->identity.kind != IDENTITY_NONE)
        return string_format("%s %s", identity_to_text(&mapping->identity).hex, mapping->path);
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

struct elf_file *locate_recorded(const struct mmap_record *mapping,
                                 const struct search_paths *search,
                                 const struct file_times *recorded, enum likeness *likeness)
{
    const struct file_identity *identity = &mapping->identity;
    if (identity_equal(identity, &IDENTITY_OVERWRITTEN)) {
        *likeness = LIKENESS_OVERWRITTEN;
        return NULL;
    }
    OWNED_MEMORY char *path = mapping_plain_path(mapping->path);
    OWNED_MEMORY char *member = member_of(mapping);
    struct elf_file *best = NULL;
    bool is_found =
        (search->symfs && consider(&best, locate_in_symfs(search->symfs, path, identity))) ||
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
    if (best && !is_found)
        warning("%s is corrupt, or cut short at byte %zu, so some names may be missing",
                best->path ? best->path : path, best->contents.size);
    if (best)
        archive_add(search->copy, MEMBER_BINARY, member, best->contents);
    return best;
}
