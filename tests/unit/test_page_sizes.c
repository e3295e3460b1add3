#include "base/clock.h"
#include "record/pages/page_sizes.h"
#include "support.h"

#include <sys/mman.h>

#define MB (UINT64_C(1) << 20)
#define GB (UINT64_C(1) << 30)

TEST(smaps_gives_a_size_only_where_its_totals_leave_no_doubt)
{
    char text[] = "100000-900000 rw-p 00000000 00:00 0   /a: b\n"
                  "KernelPageSize: 4 kB\nRss: 8192 kB\nAnonHugePages: 6144 kB\n"
                  "a00000-e00000 rw-p 00000000 00:00 0\n"
                  "KernelPageSize: 4 kB\nRss: 4096 kB\nAnonHugePages: 2048 kB\n"
                  "1000000-2000000 rw-s 00000000 00:01 7\n"
                  "KernelPageSize: 4 kB\nRss: 2048 kB\nShmemPmdMapped: 2048 kB\n"
                  "2000000-3000000 rw-p 00000000 00:00 0\n"
                  "KernelPageSize: 4 kB\nRss: 2048 kB\nAnonHugePages: 0 kB\nVmFlags: rd\n"
                  "40000000-80000000 rw-p 00000000 00:0f 9 /anon_hugepage (deleted)\n"
                  "KernelPageSize: 1048576 kB\nRss: 0 kB\n";
    const uint64_t sizes[][2] = {
        {0x100000, 4096}, {0x200000, 2 * MB},  {0x800000, 4096},  {0x900000, 0},
        {0xa00000, 0},    {0x1000000, 2 * MB}, {0x2000000, 4096}, {GB, GB}};
    SCOPED(smaps) smaps = {0};
    smaps_parse(&smaps, text);
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        assert_int_equal(smaps_page_size(&smaps, sizes[i][0], 2 * MB), sizes[i][1]);
}

static void set_pool(const char *size, const char *pages)
{
    OWNED_MEMORY char *folder = string_format("kernel/mm/hugepages/hugepages-%s", size);
    OWNED_MEMORY char *path = string_format("%s/nr_hugepages", folder);
    assert_true(directory_create(folder));
    write_file(path, pages, strlen(pages));
}

TEST(a_hugetlb_page_has_the_size_of_the_one_pool_that_fits)
{
    setenv("SYSFS_PATH", ".", 1);
    struct region aligned = {GB, 2 * GB, .is_hugetlb = true}, small = aligned;
    small.end = GB + 4 * MB;
    set_pool("2048kB", "0");
    set_pool("1048576kB", "1");
    assert_int_equal(huge_page_size_in(&aligned), GB);
    assert_int_equal(huge_page_size_in(&(struct region){GB, 2 * GB, .kind = REGION_FILE}), 0);
    set_pool("2048kB", "512");
    assert_int_equal(huge_page_size_in(&aligned), 0);
    assert_int_equal(huge_page_size_in(&small), 2 * MB);
}

static uint64_t size_at(struct page_sizes *sizes, struct region *region, uint64_t time)
{
    struct sample sample = {.time = time,
                            .pid = (uint32_t)getpid(),
                            .tid = (uint32_t)getpid(),
                            .access = {.method = ADDRESS_COMPUTED, .address = region->start}};
    sizes->probe.paid_off_ns = 0;
    page_sizes_fill(sizes, &(struct address_space){.regions = {region, 1, 1}}, &sample);
    return sample.data_page_size;
}

TEST(a_size_holds_from_its_first_sighting_until_a_second_after_its_last)
{
    uint64_t page = (uint64_t)getpagesize();
    for (int lacks_scan = 0; lacks_scan < 2; lacks_scan++) {
        SCOPED(page_sizes) sizes = page_sizes_new();
        sizes.probe.lacks_scan = lacks_scan;
        /* Low, so that nothing else is mapped there once it is gone. */
        char *memory = mmap((void *)0x30000000, page, PROT_READ | PROT_WRITE,
                            MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
        struct region region = {(uintptr_t)memory, .end = (uintptr_t)memory + page};
        assert_int_equal(size_at(&sizes, &region, clock_now_ns()), 0);
        uint64_t last = clock_now_ns();
        assert_int_equal(size_at(&sizes, &region, last), page);
        munmap(memory, page);
        assert_int_equal(size_at(&sizes, &region, last + 900 * NS_PER_MS), page);
        assert_int_equal(size_at(&sizes, &region, clock_now_ns() + NS_PER_SECOND), 0);
        region.mapped_ns = last;
        assert_int_equal(size_at(&sizes, &region, clock_now_ns()), 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(smaps_gives_a_size_only_where_its_totals_leave_no_doubt),
        SCRATCH_TEST(a_hugetlb_page_has_the_size_of_the_one_pool_that_fits),
        cmocka_unit_test(a_size_holds_from_its_first_sighting_until_a_second_after_its_last),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
