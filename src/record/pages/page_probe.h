/* Asks the kernel about one page of a running process. That takes the process's mmap lock, so the
 * questions are held to a small share of the time. */
#pragma once

#include "process/address_space.h"
#include "record/pages/smaps.h"

/** Starts as zero. */
struct page_probe {
    bool lacks_scan;      /* the kernel has no PAGEMAP_SCAN, which came with Linux 6.7 */
    uint64_t paid_off_ns; /* when the time spent is back within its share */

    /* What was read last in its place. */
    struct smaps smaps;
    uint32_t smaps_pid;
    uint64_t smaps_ns;
};

/** A page's size, as it was at some moment from `from_ns` to `to_ns`. */
struct sighting {
    uint64_t size; /* 0 if it could not be seen */
    uint64_t from_ns, to_ns;
};

void page_probe_clear(struct page_probe *probe);
/** The page of the sample's address, which is in the region, at some moment after the sample. */
struct sighting page_probe_look(struct page_probe *probe, const struct sample *sample,
                                const struct region *region);

/** The size of a page in the region that is known to be huge; 0 if several sizes fit. */
uint64_t huge_page_size_in(const struct region *region);
