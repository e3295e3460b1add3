#include "binary/debug_info.h"

#include "base/text.h"
#include "base/vec.h"

#include <elfutils/libdw.h>

struct unit_range {
    uint64_t start, end;
    Dwarf_Die unit;
};

struct debug_info {
    Dwarf *dwarf;
    struct names *names;
    VEC(struct unit_range) units;
};

static int by_start(const void *left, const void *right)
{
    return COMPARE(((const struct unit_range *)left)->start,
                   ((const struct unit_range *)right)->start);
}

/* libdw's own lookup needs .debug_aranges, which clang leaves out. */
static void index_units(struct debug_info *info)
{
    Dwarf_Die unit;
    for (Dwarf_CU *cu = NULL;
         dwarf_get_units(info->dwarf, cu, &cu, NULL, NULL, &unit, NULL) == 0;) {
        Dwarf_Addr base = 0, start = 0, end = 0;
        for (ptrdiff_t at = 0; (at = dwarf_ranges(&unit, at, &base, &start, &end)) > 0;) {
            /* Linkers give discarded code the address 0 or 1. */
            if (start > 1 && start < end)
                vec_push(&info->units, (struct unit_range){start, end, unit});
        }
    }
    vec_sort(&info->units, by_start);
}

struct debug_info *debug_info_open(const struct elf_file *file, struct names *names)
{
    Dwarf *dwarf = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
    if (!dwarf)
        return NULL;
    struct debug_info *info = NEW(struct debug_info);
    *info = (struct debug_info){.dwarf = dwarf, .names = names};
    index_units(info);
    return info;
}

void debug_info_free(struct debug_info *info)
{
    if (!info)
        return;
    dwarf_end(info->dwarf);
    vec_clear(&info->units);
    free(info);
}

const char *debug_info_line(struct debug_info *info, uint64_t address)
{
    size_t count = vec_count_up_to(&info->units, address);
    if (!count || address >= info->units.items[count - 1].end)
        return NULL;
    Dwarf_Line *line = dwarf_getsrc_die(&info->units.items[count - 1].unit, address);
    const char *path = line ? dwarf_linesrc(line, NULL, NULL) : NULL;
    int number = 0;
    if (!path || dwarf_lineno(line, &number) != 0 || number <= 0)
        return NULL;
    return names_format(info->names, "%s:%d", path_base_name(path), number);
}
