#include "record/pages/smaps.h"

#include <string.h>

void smaps_clear(struct smaps *smaps)
{
    vec_clear(&smaps->all);
}

static void take_total(struct mapping_pages *mapping, const char *name, uint64_t bytes)
{
    if (strcmp(name, "KernelPageSize") == 0)
        mapping->page_bytes = bytes;
    else if (strcmp(name, "Rss") == 0)
        mapping->resident_bytes = bytes;
    else if (strcmp(name, "AnonHugePages") == 0 || strstr(name, "PmdMapped"))
        mapping->transparent_bytes += bytes;
}

/* A line "start-end ..." is followed by lines "Name:  123 kB". */
void smaps_parse(struct smaps *smaps, char *text)
{
    smaps->all.count = 0;
    while (text) {
        char *line = strsep(&text, "\n"), *rest = NULL;
        uint64_t start = strtoull(line, &rest, 16);
        if (*rest == '-') {
            vec_push(&smaps->all,
                     (struct mapping_pages){start, .end = strtoull(rest + 1, NULL, 16)});
            continue;
        }
        const char *name = strsep(&line, ":");
        if (line && smaps->all.count)
            take_total(vec_last(&smaps->all), name, strtoull(line, NULL, 10) << 10);
    }
}

uint64_t smaps_page_size(const struct smaps *smaps, uint64_t address, uint64_t transparent_size)
{
    const struct mapping_pages *mapping = vec_range_at(&smaps->all, address);
    if (!mapping)
        return 0;
    /* A transparent huge page is aligned, and lies wholly in the mapping. */
    uint64_t first = (mapping->start + transparent_size - 1) & -transparent_size;
    uint64_t end = mapping->end & -transparent_size, huge = mapping->transparent_bytes;
    if (!huge || address < first || address >= end)
        return mapping->page_bytes;
    return huge == end - first || huge == mapping->resident_bytes ? transparent_size : 0;
}
