/* Split DWARF: the skeleton units of a binary, and the package (.dwp) that may hold their rest. */
#pragma once

#include "base/error.h"
#include "binary/debug_file.h"

#include <elfutils/libdw.h>

/* Releases of elfutils, by their minor number. */
#define ELFUTILS_WITH_ZSTD 189
#define ELFUTILS_WITH_PACKAGES 191

/** That of the libdw that is loaded, which may be newer than the one memprof was built with. */
unsigned elfutils_release(void);

struct skeleton {
    Dwarf_CU *unit;
    Dwarf_Attribute attribute;
    const char *name; /* of its .dwo file */
    uint64_t id;
};

/** Starts from zeros. It opens no file. */
bool next_skeleton(Dwarf *dwarf, struct skeleton *at);
/** NULL if the unit is not found. The first call for a unit opens its file. */
Dwarf *split_dwarf_of(const struct skeleton *skeleton);

/** A package with units of `dwarf`, or NULL. `file` is that of `dwarf`; `path` and `identity` are
 *  the binary's. */
struct elf_file *package_find(Dwarf *dwarf, const struct elf_file *file, const char *path,
                              const struct file_identity *identity,
                              const struct search_paths *paths);
/** False without a package. */
bool package_holds(const struct elf_file *package, const struct skeleton *skeleton);

/** libdw looks for a package only at NAME.dwp, where NAME is the path of the skeletons' file. This
 *  is a temporary folder with such a pair: an empty file, and a link to the package. */
struct package_folder {
    char *path, *stand_in, *link;
    int package_fd; /* if `path` is set */
};

/** `folder` starts as zeros. */
struct error *package_folder_make(struct package_folder *folder, const struct elf_file *package)
    MUST_CHECK;
/** Removes it. */
void package_folder_clear(struct package_folder *folder);
