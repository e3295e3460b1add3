/* A unit's line table: the names of its source files, and the line at a pc.
 *
 * For either, libdw runs the whole line program and sorts its rows, which for a unit of C++ takes
 * tens of milliseconds and megabytes. Here only a sequence that is asked about gets its rows. What
 * is unusual is still left to libdw: a .dwo file's table, rare forms, and broken programs. */
#pragma once

#include "forms.h"
#include "handle.h"

struct named_file {
    const char *name;
    uint64_t directory;
};

typedef VEC(struct named_file) file_list;

struct line_table {
    file_list directories, files;
    struct encoding encoding;
    const uint8_t *program;        /* NULL if libdw must run it */
    const uint8_t *operand_counts; /* of the standard opcodes, from 1 */
    uint8_t instruction_size, line_range, first_special_opcode;
    int8_t line_base;
    range_index *sequences; /* NULL until needed */
};

/* line_tables.c */

struct line_table *dv_line_table(struct dwarfvars *vars, Dwarf_Die *root);
/** As dwarf_filesrc() for the unit with this root. NULL if it has no such file. */
const char *dv_file_numbered(struct dwarfvars *vars, Dwarf_Die *root, uint64_t number);

/* line_programs.c */

/** As dwarf_getsrc_die(): the file, and the line, which is 0 for code that has none. */
const char *dv_line_in_unit(struct dwarfvars *vars, Dwarf_Die *root, uint64_t pc, int *line);
