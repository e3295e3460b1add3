#include "record/pages/page_probe.h"

#include "base/clock.h"
#include "base/file.h"
#include "source/pmu.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <inttypes.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define TIME_SHARE 100
#define MOST_DEBT_NS (200 * NS_PER_MS)
/* Reading smaps walks all of a process's page tables, at about 8 ms for each GB. */
#define MOST_SMAPS_RESIDENT_BYTES (UINT64_C(1280) << 20)

/* The kernel's pm_scan_arg and page_region, which the headers that memprof is built with may lack.
 */
struct scan {
    uint64_t size, flags, start, end, walk_end, runs, run_count, most_pages;
    uint64_t inverted, all_of, any_of, returned;
};

struct scanned_run {
    uint64_t start, end, categories;
};

#define SCAN_REQUEST _IOWR('f', 16, struct scan)
#define SCANNED_PRESENT (1U << 3)
#define SCANNED_HUGE (1U << 6)

void page_probe_clear(struct page_probe *probe)
{
    smaps_clear(&probe->smaps);
}

static uint64_t base_page_size(void)
{
    return (uint64_t)getpagesize();
}

/* What one page of page table entries maps. */
static uint64_t transparent_page_size(void)
{
    return base_page_size() / sizeof(uint64_t) * base_page_size();
}

uint64_t huge_page_size_in(const struct region *region)
{
    uint64_t found = region->is_hugetlb ? 0 : transparent_page_size();
    /* The mappings of a hugetlbfs file or a System V segment may be hugetlb without saying so. */
    if (!region->is_hugetlb && region->kind != REGION_FILE)
        return found;
    OWNED_MEMORY char *pattern =
        string_format("%s/kernel/mm/hugepages/hugepages-*/nr_hugepages", sysfs_root());
    glob_t pools;
    if (glob(pattern, 0, NULL, &pools))
        return found;
    bool is_open = false;
    for (size_t i = 0; i < pools.gl_pathc; i++) {
        uint64_t size = strtoull(strrchr(pools.gl_pathv[i], '-') + 1, NULL, 10) << 10;
        if (!size || (region->start | region->end) % size || !file_number(pools.gl_pathv[i], 1))
            continue;
        is_open |= found && found != size;
        found = size;
    }
    globfree(&pools);
    return is_open ? 0 : found;
}

/* The process's own files are empty once its main thread has ended, and the thread may have too. */
static int open_in_proc(const struct sample *sample, const char *name)
{
    OWNED_MEMORY char *of_thread =
        string_format("/proc/%" PRIu32 "/task/%" PRIu32 "/%s", sample->pid, sample->tid, name);
    OWNED_MEMORY char *of_process = string_format("/proc/%" PRIu32 "/%s", sample->pid, name);
    int fd = open(of_thread, O_RDONLY | O_CLOEXEC);
    return fd >= 0 ? fd : open(of_process, O_RDONLY | O_CLOEXEC);
}

static uint64_t scan_page(struct page_probe *probe, const struct sample *sample,
                          const struct region *region)
{
    OWNED_FD int fd = open_in_proc(sample, "pagemap");
    if (fd < 0)
        return 0;
    struct scanned_run run = {0};
    uint64_t page = sample->access.address & -base_page_size();
    struct scan scan = {sizeof scan,
                        .start = page,
                        .end = page + base_page_size(),
                        .runs = (uintptr_t)&run,
                        .run_count = 1,
                        .all_of = SCANNED_PRESENT,
                        .returned = SCANNED_PRESENT | SCANNED_HUGE};
    int runs = ioctl(fd, SCAN_REQUEST, &scan);
    probe->lacks_scan = runs < 0 && errno == ENOTTY;
    if (runs != 1)
        return 0;
    return run.categories & SCANNED_HUGE ? huge_page_size_in(region) : base_page_size();
}

static bool read_in_proc(const struct sample *sample, const char *name, struct buffer *text)
{
    OWNED_FD int fd = open_in_proc(sample, name);
    text->size = 0;
    return fd >= 0 && file_read_rest(fd, text);
}

static void read_smaps(struct page_probe *probe, const struct sample *sample)
{
    probe->smaps.all.count = 0;
    probe->smaps_pid = sample->pid;
    probe->smaps_ns = clock_now_ns();
    SCOPED(buffer) text = {0};
    const char *resident =
        read_in_proc(sample, "statm", &text) ? strchr(buffer_text(&text), ' ') : NULL;
    if (!resident || strtoull(resident, NULL, 10) > MOST_SMAPS_RESIDENT_BYTES / base_page_size() ||
        !read_in_proc(sample, "smaps", &text))
        return;
    buffer_u8(&text, 0);
    smaps_parse(&probe->smaps, (char *)text.bytes);
}

struct sighting page_probe_look(struct page_probe *probe, const struct sample *sample,
                                const struct region *region)
{
    struct sighting sighting = {.from_ns = clock_now_ns()};
    bool has_smaps = probe->smaps_pid == sample->pid && probe->smaps_ns > sample->time;
    if (!has_smaps) {
        if (probe->paid_off_ns > sighting.from_ns + MOST_DEBT_NS)
            return sighting;
        uint64_t cpu_before = clock_thread_cpu_ns();
        if (!probe->lacks_scan)
            sighting.size = scan_page(probe, sample, region);
        if (probe->lacks_scan)
            read_smaps(probe, sample);
        probe->paid_off_ns = MAX(probe->paid_off_ns, sighting.from_ns) +
                             TIME_SHARE * (clock_thread_cpu_ns() - cpu_before);
    }
    if (probe->lacks_scan) {
        sighting.from_ns = probe->smaps_ns;
        sighting.size =
            smaps_page_size(&probe->smaps, sample->access.address, transparent_page_size());
    }
    sighting.to_ns = clock_now_ns();
    return sighting;
}
