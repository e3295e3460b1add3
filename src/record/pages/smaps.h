/* Page sizes from /proc/PID/smaps, which gives only the totals of each mapping. */
#pragma once

#include "base/vec.h"

struct mapping_pages {
    uint64_t start, end;
    uint64_t page_bytes; /* as mapped: more than a base page only in hugetlb */
    uint64_t resident_bytes, transparent_bytes;
};

struct smaps {
    VEC(struct mapping_pages) all; /* by address */
};

void smaps_clear(struct smaps *smaps);
/** Replaces the contents, and cuts the text into lines. */
void smaps_parse(struct smaps *smaps, char *text);
/** For an address that has been touched. 0 unless the totals leave no doubt. */
uint64_t smaps_page_size(const struct smaps *smaps, uint64_t address, uint64_t transparent_size);
