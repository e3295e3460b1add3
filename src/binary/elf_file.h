/* One ELF file, mapped into memory. It holds no descriptor, so any number can be open. */
#pragma once

#include "base/memory.h"
#include "base/vec.h"
#include "perfdata/archive.h"
#include "sample/identity.h"

#include <gelf.h>

/** The contents of a compressed section that libelf did not expand itself. */
struct expanded_section {
    void *bytes;
    size_t size;
    bool is_mapped; /* else from malloc */
};

struct elf_file {
    Elf *elf;
    GElf_Ehdr header;
    struct span contents;
    char *path; /* where it can be opened again; NULL for one made from bytes */
    uint64_t device, inode;
    void *owned_bytes;
    void *pages; /* mapped from an archive, private and writable; else NULL */
    size_t pages_size;
    const struct archive *archive; /* with `pages`, where they are from */
    const struct member *member;
    VEC(struct expanded_section) expanded;
};

/** NULL unless the descriptor is an ELF file. The descriptor stays the caller's. */
struct elf_file *elf_file_from_fd(int fd, const char *path);
struct elf_file *elf_file_open(const char *path);
/** Holds a copy of the file, which later writes to it do not reach. */
struct elf_file *elf_file_read(int fd);
/** NULL unless the archive, which may be NULL, has such a member and it is an ELF file. */
struct elf_file *elf_file_from_archive(const struct archive *archive, enum member_kind kind,
                                       const char *name);
/** Copies the bytes. */
struct elf_file *elf_file_from_bytes(struct span bytes);
/** A descriptor of the file, or of a copy; or -1. The caller closes it. */
int elf_file_descriptor(const struct elf_file *file);
/** Opens the file again, private and writable. Until elf_cntl(ELF_C_FDDONE), libdw takes it to lie
 *  at the path of `stand_in`, which must stay open. That descriptor is left as it was. */
struct elf_file *elf_file_reopen_as(const struct elf_file *file, int stand_in);
void elf_file_free(struct elf_file *file);
DEFINE_OWNED(elf_file)

/** The whole build id, or an empty span. */
struct span elf_file_build_id(const struct elf_file *file);
/** The build id if there is one, else the content hash. */
struct file_identity elf_file_identity(const struct elf_file *file);
/** Of the sections of code and their addresses, which stripping does not change; 0 without any. */
uint16_t elf_file_code_checksum(const struct elf_file *file);
/** Checksums of code must agree where both have one. */
bool elf_file_is(const struct elf_file *file, const struct file_identity *identity);
/** Takes over the file, which may be NULL. Returns it if it has the identity, and else NULL. */
struct elf_file *elf_file_keep_if(struct elf_file *file, const struct file_identity *identity);
/** Whether it holds all the segments and sections that its headers promise. */
bool elf_file_is_whole(const struct elf_file *file);

/** The next section after `previous` (NULL for the first) with its header, or NULL. */
Elf_Scn *elf_file_next_section(const struct elf_file *file, Elf_Scn *previous, GElf_Shdr *header);
/** "" if it has none. */
const char *elf_file_section_name(const struct elf_file *file, const GElf_Shdr *header);
/** The section of that name, if it has contents; else NULL. */
Elf_Scn *elf_file_section(const struct elf_file *file, const char *name, GElf_Shdr *header);
/** Takes over the contents, which libelf then gives as those of the section. */
bool elf_file_replace_section(struct elf_file *file, Elf_Scn *section,
                              struct expanded_section contents);
bool elf_file_has_symtab(const struct elf_file *file);
bool elf_file_has_dwarf(const struct elf_file *file);
/** DWARF counts for more than a symtab. 0 for neither, and for NULL. */
int elf_file_usefulness(const struct elf_file *file);
