/* The files that DWARF refers to, on their way into and out of an archive.
 *
 * libdw opens such a file by itself, at the path that the DWARF gives, and for a .dwo file has no
 * call to give it another. So that path is overwritten for the moment in which libdw reads it. */
#pragma once

#include "binary/elf_file.h"
#include "perfdata/archive_writer.h"

#include <elfutils/libdw.h>

/** Adds the .dwo file of each split unit that libdw does not read from the package, which may be
 *  NULL. Warns of the units that are in neither. */
void dwo_files_copy(Dwarf *dwarf, const struct elf_file *package, const char *binary_path,
                    struct archive_writer *copy);
/** Gives each split unit its .dwo file from the archive, or none. `file` is that of `dwarf`, and is
 *  from the archive. */
struct error *dwo_files_attach(Dwarf *dwarf, const struct elf_file *file,
                               const struct archive *archive) MUST_CHECK;
/** Keeps libdw from following the link to a dwz file, which is in a file from an archive. */
void dwz_link_disable(Dwarf *dwarf, const char *link);
/** Likewise for a dwz or .dwo file, which may be NULL. No sound one has such a link. */
void further_links_disable(Dwarf *dwarf);
