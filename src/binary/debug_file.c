#include "binary/debug_file.h"

#include "base/text.h"
#include "binary/compressed.h"
#include "binary/perf_cache.h"

#include <dwarfvars.h>
#include <elfutils/libdwelf.h>
#include <elfutils/libdwfl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

struct search {
    const struct elf_file *binary;
    bool is_patched; /* by the kernel, as the vDSO is */
    struct elf_file *best;
};

static bool find_text(const struct elf_file *file, GElf_Shdr *header)
{
    for (Elf_Scn *at = NULL; (at = elf_file_next_section(file, at, header));) {
        if (strcmp(elf_file_section_name(file, header), ".text") == 0)
            return true;
    }
    return false;
}

/* A file with debug information alone has the bounds of the code, but not its bytes. */
static bool has_other_code(const struct elf_file *candidate, const struct search *search)
{
    GElf_Shdr own, other;
    if (!find_text(search->binary, &own) || !find_text(candidate, &other))
        return false;
    if (own.sh_addr != other.sh_addr || own.sh_size != other.sh_size)
        return true;
    if (search->is_patched || other.sh_type == SHT_NOBITS || own.sh_type == SHT_NOBITS)
        return false;
    return elf_file_code_checksum(candidate) != elf_file_code_checksum(search->binary);
}

static bool belongs_to(const struct elf_file *candidate, const struct search *search)
{
    const struct elf_file *binary = search->binary;
    struct file_identity build_id = identity_from(IDENTITY_BUILD_ID, elf_file_build_id(binary));
    if (build_id.size)
        return elf_file_is(candidate, &build_id) && !has_other_code(candidate, search);
    GElf_Word checksum = 0;
    return dwelf_elf_gnu_debuglink(binary->elf, &checksum) &&
           crc32_z(0, candidate->contents.bytes, candidate->contents.size) == checksum;
}

/* Takes over the file. */
static void consider(struct search *search, struct elf_file *file)
{
    OWNED(elf_file) *candidate = file;
    /* Builds that differ only in a symbol's name share a build id, so the binary's own symbols
     * outrank those of a file that adds nothing. */
    int to_beat = elf_file_usefulness(search->best ? search->best : search->binary);
    if (elf_file_usefulness(candidate) > to_beat && belongs_to(candidate, search)) {
        elf_file_free(search->best);
        search->best = TAKE(candidate);
    }
}

/* Takes over the path. */
static void consider_path(struct search *search, char *path)
{
    if (!search->best || !elf_file_has_dwarf(search->best))
        consider(search, elf_file_open(path));
    free(path);
}

static void search_by_link(struct search *search, const char *root, const char *path)
{
    GElf_Word checksum = 0;
    const char *link = dwelf_elf_gnu_debuglink(search->binary->elf, &checksum);
    if (!link)
        return;
    int length = (int)(path_base_name(path) - path);
    consider_path(search, string_format("%s%.*s%s", root, length, path, link));
    consider_path(search, string_format("%s%.*s.debug/%s", root, length, path, link));
}

static char *path_by_build_id(const char *root, const struct file_identity *id)
{
    struct identity_text text = identity_to_text(id);
    return string_format("%s" SYSTEM_DEBUG_ROOT "/.build-id/%.2s/%s.debug", root, text.hex,
                         text.hex + 2);
}

/* libdwfl loads the debuginfod client, which reads the user's settings and keeps a cache. */
static struct elf_file *download(const struct search_paths *paths, struct span build_id)
{
    static const Dwfl_Callbacks callbacks = {.find_debuginfo = dwfl_standard_find_debuginfo};
    const char *servers = getenv("DEBUGINFOD_URLS");
    if (!paths->may_download || !servers || !*servers || !build_id.size)
        return NULL;
    Dwfl *session = dwfl_begin(&callbacks);
    Dwfl_Module *module = session ? dwfl_report_module(session, "", 0, 1) : NULL;
    OWNED_MEMORY char *name = NULL;
    OWNED_FD int fd = -1;
    if (module && dwfl_module_report_build_id(module, build_id.bytes, build_id.size, 0) == 0)
        fd = dwfl_standard_find_debuginfo(module, NULL, "", 0, NULL, NULL, 0, &name);
    dwfl_end(session);
    return fd < 0 ? NULL : elf_file_from_fd(fd, name);
}

static void search_under(struct search *search, const char *root, const char *path)
{
    OWNED_MEMORY char *debug_root = string_format("%s" SYSTEM_DEBUG_ROOT, root);
    struct file_identity id = identity_from(IDENTITY_BUILD_ID, elf_file_build_id(search->binary));
    if (id.size)
        consider_path(search, path_by_build_id(root, &id));
    search_by_link(search, root, path);
    search_by_link(search, debug_root, path);
}

const struct store *store_for_sections(const struct search_paths *paths,
                                       const struct file_identity *identity)
{
    if (paths->section_keeping != KEEPS_SECTIONS_OF_STORED)
        return paths->section_keeping == KEEPS_ALL_SECTIONS ? paths->store : NULL;
    OWNED_MEMORY char *path = store_path(paths->store, identity, STORE_BINARY);
    return path && access(path, F_OK) == 0 ? paths->store : NULL;
}

char *member_name_of(const struct file_identity *identity, const char *path)
{
    struct identity_text text = identity_to_text(identity);
    return identity->code_checksum
               ? string_format("%s.%04x %s", text.hex, identity->code_checksum, path)
               : string_format("%s %s", text.hex, path);
}

struct elf_file *debug_file_find(const struct elf_file *binary, const char *path,
                                 const struct file_identity *identity,
                                 const struct search_paths *paths)
{
    struct search search = {.binary = binary, .is_patched = strcmp(path, VDSO_NAME) == 0};
    OWNED_MEMORY char *member = member_name_of(identity, path);
    if (paths->symfs)
        search_under(&search, paths->symfs, path);
    if (paths->archive)
        consider(&search, elf_file_from_archive(paths->archive, MEMBER_DEBUG_FILE, member));
    else
        search_under(&search, "", path);
    if (paths->store) {
        consider(&search, store_open(paths->store, identity, STORE_DEBUG_FILE));
        consider(&search, store_open(paths->store, identity, STORE_BINARY));
    }
    consider(&search, perf_cache_open(paths->symfs, identity, "debug"));
    consider(&search, perf_cache_open(paths->symfs, identity, "elf"));
    if (!search.best || !elf_file_has_dwarf(search.best))
        consider(&search, download(paths, elf_file_build_id(binary)));
    if (search.best)
        archive_add(paths->copy, MEMBER_DEBUG_FILE, member, search.best->contents);
    else if (!elf_file_has_symtab(binary))
        return mini_debug_info_open(binary, path);
    return search.best;
}

static bool is_same_file(const char *path, const char *other_path)
{
    struct stat one, other;
    return stat(path, &one) == 0 && stat(other_path, &other) == 0 && one.st_dev == other.st_dev &&
           one.st_ino == other.st_ino;
}

struct elf_file *debug_file_find_nearby(const struct elf_file *binary, const char *root,
                                        const char *path)
{
    struct search search = {.binary = binary};
    OWNED_MEMORY char *debug_root = string_format("%s" SYSTEM_DEBUG_ROOT, root);
    if (is_same_file(debug_root, SYSTEM_DEBUG_ROOT))
        search_by_link(&search, root, path);
    else
        search_under(&search, root, path);
    return search.best;
}

/* Takes over the file, which may be NULL. */
static struct elf_file *keep_if_dwz_file(struct elf_file *file, struct span id)
{
    OWNED(elf_file) *candidate = file;
    return file && dwarfvars_dwz_file_has_id(file->elf, id.bytes, id.size) ? TAKE(candidate) : NULL;
}

static struct elf_file *find_dwz_under(const char *root, const char *user, const char *link,
                                       struct span id)
{
    int length = link[0] == '/' ? 0 : (int)(path_base_name(user) - user);
    struct file_identity identity = identity_from(IDENTITY_BUILD_ID, id);
    OWNED_MEMORY char *by_link = string_format("%s%.*s%s", root, length, user, link);
    OWNED_MEMORY char *by_id = path_by_build_id(root, &identity);
    struct elf_file *file = keep_if_dwz_file(elf_file_open(by_link), id);
    return file ? file : keep_if_dwz_file(elf_file_open(by_id), id);
}

struct elf_file *debug_file_find_dwz(const struct elf_file *user, const char *path,
                                     const char *link, struct span id,
                                     const struct search_paths *paths)
{
    struct file_identity identity = identity_from(IDENTITY_BUILD_ID, id);
    struct identity_text member = identity_to_text(&identity);
    struct elf_file *file =
        paths->archive ? keep_if_dwz_file(
                             elf_file_from_archive(paths->archive, MEMBER_DWZ_FILE, member.hex), id)
                       : find_dwz_under("", user->path ? user->path : path, link, id);
    if (!file && paths->symfs)
        file = find_dwz_under(paths->symfs, path, link, id);
    if (!file && !paths->archive)
        file = find_dwz_under("", path, link, id);
    if (!file)
        file = keep_if_dwz_file(download(paths, id), id);
    if (file)
        archive_add(paths->copy, MEMBER_DWZ_FILE, member.hex, file->contents);
    return file;
}
